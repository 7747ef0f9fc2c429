/* A lazy matrix as a whole: its copy in one piece, and its digest. */
#include "device/pass.h"

static int64_t count_stored(cv_pass *pass) {
    int64_t stored = 0;
    while (cv_next_block(pass))
        stored += pass->block.stored;
    return stored;
}

/* Fetches a sparse block's offsets, as they stand in the whole. */
static void fetch_offsets(const cv_pass *pass, int64_t start, int64_t *offsets) {
    CV_RUN(pass->backend, download, offsets, pass->block.row_offsets,
           (pass->block.rows + 1) * sizeof *offsets);
    for (int64_t row = 0; row <= pass->block.rows && cv_ok(pass->backend); row++)
        offsets[row] += start;
}

static void *take_memory(cv_backend *backend, bool on_host, int64_t count, size_t size) {
    if (!on_host)
        return cv_alloc(backend, count, size);
    return cv_ok(backend) ? cv_host_alloc(count, size, &backend->error) : NULL;
}

static void move(cv_backend *backend, bool to_host, void *to, const void *from, size_t bytes) {
    if (to_host)
        CV_RUN(backend, download, to, from, bytes);
    else
        CV_RUN(backend, copy, to, from, bytes);
}

static cv_matrix collect(cv_backend *backend, const cv_matrix *matrix, bool on_host) {
    const size_t size = cv_type_size(matrix->type);
    cv_lazy *lazy = matrix->lazy;
    cv_span span = cv_span_begin(backend);
    if (lazy->is_sparse && lazy->stored < 0) {
        cv_pass pass = cv_plan_pass(backend, matrix, (cv_pass_plan){0});
        lazy->stored = count_stored(&pass);
        cv_span_end(backend, span);
    }
    cv_matrix whole = {matrix->rows, matrix->columns,
                       lazy->is_sparse ? lazy->stored : matrix->rows * matrix->columns,
                       .type = matrix->type};
    int64_t *offsets = NULL;
    whole.values = take_memory(backend, on_host, whole.stored, size);
    if (lazy->is_sparse) {
        whole.column_indices = take_memory(backend, on_host, whole.stored, sizeof(int32_t));
        whole.row_offsets = take_memory(backend, on_host, whole.rows + 1, sizeof *offsets);
        offsets =
            on_host ? whole.row_offsets : cv_host_scratch(backend, whole.rows + 1, sizeof *offsets);
    }
    cv_pass pass = cv_plan_pass(backend, matrix, (cv_pass_plan){0});
    for (int64_t start = 0; cv_next_block(&pass); start += pass.block.stored) {
        const cv_matrix *block = &pass.block;
        move(backend, on_host, (char *)whole.values + start * size, block->values,
             block->stored * size);
        if (!offsets)
            continue;
        move(backend, on_host, whole.column_indices + start, block->column_indices,
             block->stored * sizeof(int32_t));
        fetch_offsets(&pass, start, offsets + pass.first);
    }
    if (offsets && !on_host)
        CV_RUN(backend, upload, whole.row_offsets, offsets, (whole.rows + 1) * sizeof *offsets);
    cv_span_end(backend, span);
    return whole;
}

cv_matrix cv_download_lazy(cv_backend *backend, const cv_matrix *matrix) {
    return collect(backend, matrix, true);
}

void cv_make_resident(cv_backend *backend, cv_matrix *matrix) {
    if (!matrix->lazy)
        return;
    const cv_matrix resident = collect(backend, matrix, false);
    cv_matrix_release(backend, matrix);
    *matrix = resident;
}

void cv_make_streamed(cv_backend *backend, cv_matrix *matrix) {
    cv_matrix host = {0};
    if (matrix->lazy || cv_matrix_download(backend, matrix, &host))
        return;
    cv_matrix_release(backend, matrix);
    *matrix = cv_lazy_from_host(backend, &host, true);
}

/* The place of the rank's first stored value. */
static int64_t first_position(cv_pass *pass) {
    const cv_team *team = pass->team;
    if (!team || !pass->matrix.lazy->is_sparse)
        return pass->begin * pass->matrix.columns;
    const int64_t own = count_stored(pass);
    int64_t position = 0;
    for (int rank = 0; rank < team->size; rank++) {
        int64_t count = own;
        cv_broadcast(pass, &count, sizeof count, rank);
        position += rank < team->rank ? count : 0;
    }
    return position;
}

uint64_t cv_digest_lazy(cv_backend *backend, const cv_matrix *matrix) {
    enum {
        VALUES,
        OFFSETS,
        COLUMNS,
        STORED,
        TOTALS
    };
    cv_span span = cv_span_begin(backend);
    uint64_t *sums = cv_scratch_filled(backend, TOTALS, sizeof *sums, 0);
    cv_pass pass = cv_plan_pass(backend, matrix, (cv_pass_plan){.is_shared = true});
    int64_t *offsets = cv_host_scratch(backend, pass.step + 1, sizeof *offsets);
    const int64_t first = first_position(&pass);
    int64_t start = first;
    uint64_t offset_sum = 0;
    for (; cv_next_block(&pass); start += pass.block.stored) {
        const cv_matrix *block = &pass.block;
        CV_RUN(backend, digest, block->values, start, block->stored, cv_type_size(block->type),
               sums + VALUES);
        if (!block->row_offsets)
            continue;
        CV_RUN(backend, digest, block->column_indices, start, block->stored, sizeof(int32_t),
               sums + COLUMNS);
        fetch_offsets(&pass, start, offsets);
        for (int64_t row = 1; row <= block->rows; row++)
            offset_sum += cv_digest_term((uint64_t)offsets[row], pass.first + row);
    }
    uint64_t totals[TOTALS] = {0};
    CV_RUN(backend, download, totals, sums, sizeof totals);
    totals[OFFSETS] = offset_sum;
    totals[STORED] = (uint64_t)(start - first);
    cv_add_across(&pass, (int64_t *)totals, TOTALS);
    totals[OFFSETS] += matrix->lazy->is_sparse ? cv_digest_term(0, 0) : 0;
    matrix->lazy->stored = (int64_t)totals[STORED];
    cv_span_end(backend, span);
    return cv_fold_digest(matrix->rows, matrix->columns, totals);
}
