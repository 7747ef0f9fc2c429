#include "methods/shared/screen/workspace.h"

/* A batch this large keeps a GPU's last, partly filled wave of blocks a small share of the work.
 * The CPU gains nothing from size. */
static const int64_t device_batch_bytes = INT64_C(2560) << 20;
static const int64_t host_batch_bytes = INT64_C(128) << 20;

cv_scaling cv_fit_scaling(cv_backend *backend, const cv_points *points) {
    cv_scaling scaling;
    scaling.center = cv_scratch(backend, points->columns, sizeof *scaling.center);
    scaling.exponent = cv_scratch(backend, 1, sizeof *scaling.exponent);
    CV_RUN_IN(backend, screen, fit_scaling, points, scaling);
    return scaling;
}

int64_t cv_packed_row_bytes(const cv_backend *backend, int64_t columns) {
    const cv_screen_operations *screen = CV_TABLE(backend, screen);
    return screen->packed_width(columns) * (int64_t)screen->packed_size;
}

static cv_packed packed_space(cv_backend *backend, int64_t rows, int64_t columns) {
    cv_packed packed = {.rows = rows,
                        .columns = columns,
                        .width = CV_TABLE(backend, screen)->packed_width(columns),
                        .unit = CV_TABLE(backend, screen)->packed_unit};
    const int64_t padding = backend->operations->shares_host_memory ? 0 : CV_PACKED_PADDING;
    packed.values = cv_scratch(backend, rows + padding, cv_packed_row_bytes(backend, columns));
    return packed;
}

cv_packed cv_query_space(cv_backend *backend, int64_t rows, int64_t columns) {
    cv_packed packed = packed_space(backend, rows, columns);
    packed.roundings = cv_scratch(backend, rows, sizeof *packed.roundings);
    return packed;
}

cv_packed cv_reference_space(cv_backend *backend, int64_t rows, int64_t columns) {
    cv_packed packed = packed_space(backend, rows, columns);
    packed.extent = cv_scratch(backend, 1, sizeof *packed.extent);
    return packed;
}

cv_lists cv_new_lists(cv_backend *backend, int64_t queries, int64_t capacity) {
    return (cv_lists){capacity, cv_scratch(backend, queries, sizeof(int32_t)),
                      cv_scratch(backend, queries, sizeof(double)),
                      cv_scratch(backend, queries * capacity, sizeof(cv_candidate))};
}

cv_packed cv_some_queries(const cv_backend *backend, const cv_packed *all, int64_t first,
                          int64_t count) {
    cv_packed view = *all;
    view.rows = count;
    view.values = (char *)all->values + first * cv_packed_row_bytes(backend, all->columns);
    view.roundings += first;
    return view;
}

static int64_t query_bytes(const cv_backend *backend, int64_t columns, int64_t capacity) {
    return capacity * (int64_t)sizeof(cv_candidate) + cv_packed_row_bytes(backend, columns) +
           (int64_t)(sizeof(cv_rounding) + sizeof(double) + sizeof(int32_t));
}

bool cv_fits_one_batch(cv_backend *backend, int64_t queries, int64_t columns, int64_t capacity) {
    const int64_t bytes = queries * query_bytes(backend, columns, capacity);
    return !backend->operations->shares_host_memory && cv_tile_budget(backend, bytes) >= bytes;
}

cv_batch cv_new_batch_beside(cv_backend *backend, int64_t most, int64_t columns, int64_t capacity,
                             int64_t other_bytes) {
    const int64_t per_query = other_bytes + query_bytes(backend, columns, capacity);
    const int64_t wanted =
        backend->operations->shares_host_memory ? host_batch_bytes : device_batch_bytes;
    const int64_t fitting = cv_max(cv_tile_budget(backend, wanted) / per_query, 1);
    return cv_batch_sized(backend, cv_divide_up(most, cv_divide_up(most, fitting)), columns,
                          capacity);
}

cv_batch cv_batch_sized(cv_backend *backend, int64_t size, int64_t columns, int64_t capacity) {
    cv_batch batch = {.size = size};
    batch.queries = cv_query_space(backend, batch.size, columns);
    batch.lists = cv_new_lists(backend, size, capacity);
    return batch;
}

void cv_set_batch_rows(cv_batch *batch, const int32_t *ids, int64_t remaining) {
    batch->queries.ids = ids;
    batch->queries.rows = cv_min(batch->size, remaining);
}
