#include "methods/shared/search/candidates.h"

/* A batch this large keeps a GPU's last, partly filled wave of blocks a small share of the work.
 * The CPU gains nothing from size. */
static const int64_t device_batch_bytes = INT64_C(2560) << 20;
static const int64_t host_batch_bytes = INT64_C(128) << 20;

cv_frame cv_fit_frame(cv_backend *backend, const cv_matrix *matrix) {
    cv_frame frame;
    frame.center = cv_scratch(backend, matrix->columns, sizeof *frame.center);
    frame.exponent = cv_scratch(backend, 1, sizeof *frame.exponent);
    CV_RUN(backend, fit_frame, matrix, frame);
    return frame;
}

static cv_packed packed_space(cv_backend *backend, int64_t rows, int64_t columns) {
    const cv_operations *operations = backend->operations;
    cv_packed packed = {.rows = rows,
                        .columns = columns,
                        .width = operations->packed_width(columns),
                        .unit = operations->packed_unit};
    const int64_t padding = operations->shares_host_memory ? 0 : CV_PACKED_PADDING;
    packed.values = cv_scratch(backend, rows + padding, packed.width * operations->packed_size);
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

cv_batch cv_new_batch(cv_backend *backend, int64_t most, int64_t columns, int64_t capacity) {
    const cv_operations *operations = backend->operations;
    int64_t per_query = capacity * (int64_t)sizeof(cv_candidate) +
                        operations->packed_width(columns) * (int64_t)operations->packed_size +
                        (int64_t)(sizeof(cv_rounding) + sizeof(double) + sizeof(int32_t));
    int64_t wanted = operations->shares_host_memory ? host_batch_bytes : device_batch_bytes;
    int64_t fitting = cv_max(cv_tile_budget(backend, wanted) / per_query, 1);
    cv_batch batch = {.size = cv_divide_up(most, cv_divide_up(most, fitting))};
    batch.queries = cv_query_space(backend, batch.size, columns);
    batch.lists.capacity = capacity;
    batch.lists.counts = cv_scratch(backend, batch.size, sizeof(int32_t));
    batch.lists.radii = cv_scratch(backend, batch.size, sizeof(double));
    batch.lists.entries = cv_scratch(backend, batch.size * capacity, sizeof(cv_candidate));
    return batch;
}

void cv_aim_batch(cv_batch *batch, const int32_t *ids, int64_t remaining) {
    batch->queries.ids = ids;
    batch->queries.rows = cv_min(batch->size, remaining);
}
