/* Memory for the screen: its scaling, its packed rows and its lists of candidates. */
#pragma once

#include "methods/shared/screen/operations.h"

static inline bool cv_can_screen(const cv_points *points) {
    return points->columns <= CV_MAX_SCREEN_COLUMNS;
}

int64_t cv_packed_row_bytes(const cv_backend *backend, int64_t columns);

/* Everything that these return is scratch. */
cv_scaling cv_fit_scaling(cv_backend *backend, const cv_points *points);
cv_packed cv_query_space(cv_backend *backend, int64_t rows, int64_t columns);
cv_packed cv_reference_space(cv_backend *backend, int64_t rows, int64_t columns);
cv_lists cv_new_lists(cv_backend *backend, int64_t queries, int64_t capacity);

/* A view of some of the queries, which must be packed in the order of their rows. */
cv_packed cv_some_queries(const cv_backend *backend, const cv_packed *all, int64_t first,
                          int64_t count);

/* Room for as many queries at a time as memory allows. */
typedef struct {
    int64_t size;
    cv_packed queries;
    cv_lists lists;
} cv_batch;

/* It leaves room for `other_bytes` for each query. */
cv_batch cv_new_batch_beside(cv_backend *backend, int64_t most, int64_t columns, int64_t capacity,
                             int64_t other_bytes);

static inline cv_batch cv_new_batch(cv_backend *backend, int64_t most, int64_t columns,
                                    int64_t capacity) {
    return cv_new_batch_beside(backend, most, columns, capacity, 0);
}

/* A batch of just this size, and whether a GPU can spare the room for it. */
cv_batch cv_batch_sized(cv_backend *backend, int64_t size, int64_t columns, int64_t capacity);
bool cv_fits_one_batch(cv_backend *backend, int64_t queries, int64_t columns, int64_t capacity);

/* Points the batch at the next of the `remaining` rows in `ids`; they are yet to be packed. */
void cv_set_batch_rows(cv_batch *batch, const int32_t *ids, int64_t remaining);
