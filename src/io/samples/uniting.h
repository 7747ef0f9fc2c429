/* Joins columns of annotations end to end, in the narrowest type that holds them all. */
#pragma once

#include "base/annotation.h"

typedef struct {
    const cv_annotation *column; /* NULL for entries that are all missing */
    int64_t count;
} cv_column_piece;

/* Categories keep their order, and later pieces add theirs behind. Numbers that meet text become
 * text. Free `united` even after a failure. */
cv_status cv_unite_annotations(const char *name, const cv_column_piece *pieces, int count,
                               cv_annotation *united, cv_error *error);

/* Whether two entries are both missing, or have the same value. */
bool cv_same_value(const cv_annotation *a, int64_t a_entry, const cv_annotation *b,
                   int64_t b_entry);
