/* Copies a sample's rows into the stack, whose columns, type and layout may all be others. */
#pragma once

#include "base/matrix.h"

/* Where a sample's columns go. */
typedef struct {
    int32_t *places; /* -1 for a column that is dropped */
    bool drops;
    bool ascends;     /* those that are kept stay in order */
    bool is_identity; /* every column keeps its number */
} cv_column_map;

/* Takes `places` over. */
cv_column_map cv_map_columns(int32_t *places, int64_t count);

/* How many entries a row takes in a sparse stack. A dense row's zeros take none. */
int64_t cv_placed_entries(const cv_matrix *from, int64_t row, const cv_column_map *map);

/* Writes all rows of `from` to `to`, from `row` on. A sparse `to` gets their entries from
 * `position` on, and the offsets of their ends. Returns the position after them. */
int64_t cv_place_rows(const cv_matrix *from, const cv_column_map *map, const cv_matrix *to,
                      int64_t row, int64_t position, cv_error *error);
