#include "device/digest.h"

#include "device/pass.h"

/* The position in the whole matrix of this rank's first stored value. */
static int64_t first_position(cv_pass *pass) {
    const cv_team *team = pass->team;
    if (!team || !pass->matrix.lazy->is_sparse)
        return pass->begin * pass->matrix.columns;
    const int64_t own = cv_count_stored(pass);
    int64_t position = 0;
    for (int rank = 0; rank < team->size; rank++) {
        int64_t count = own;
        cv_broadcast(pass, &count, sizeof count, rank);
        position += rank < team->rank ? count : 0;
    }
    return position;
}

static uint64_t digest_lazy(cv_backend *backend, const cv_matrix *matrix) {
    enum {
        VALUES,
        OFFSETS,
        COLUMNS,
        STORED,
        TOTALS
    };
    CV_SCRATCH_SCOPE(backend);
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
        cv_fetch_offsets(&pass, start, offsets);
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
    return cv_fold_digest(matrix->rows, matrix->columns, totals);
}

uint64_t cv_matrix_digest(cv_backend *backend, const cv_matrix *matrix) {
    if (matrix->lazy)
        return digest_lazy(backend, matrix);
    CV_SCRATCH_SCOPE(backend);
    uint64_t parts[3] = {0};
    uint64_t *sums = cv_scratch_filled(backend, 3, sizeof *sums, 0);
    CV_RUN(backend, digest, matrix->values, 0, matrix->stored, cv_type_size(matrix->type), sums);
    if (matrix->row_offsets) {
        CV_RUN(backend, digest, matrix->row_offsets, 0, matrix->rows + 1, sizeof(int64_t),
               sums + 1);
        CV_RUN(backend, digest, matrix->column_indices, 0, matrix->stored, sizeof(int32_t),
               sums + 2);
    }
    CV_RUN(backend, download, parts, sums, sizeof parts);
    return cv_fold_digest(matrix->rows, matrix->columns, parts);
}

uint64_t cv_fold_digest(int64_t rows, int64_t columns, const uint64_t parts[3]) {
    uint64_t digest = cv_random((uint64_t)rows, (uint64_t)columns);
    for (int part = 0; part < 3; part++)
        digest = cv_random(digest, parts[part]);
    return digest;
}

CV_VECTORISED static uint64_t sum_terms(const char *words, int64_t first, int64_t count,
                                        size_t size) {
    uint64_t sum = 0;
    for (int64_t position = 0; position < count; position++) {
        uint64_t wide = 0;
        uint32_t narrow = 0;
        if (size == sizeof wide)
            memcpy(&wide, words + position * sizeof wide, sizeof wide);
        else
            memcpy(&narrow, words + position * sizeof narrow, sizeof narrow);
        sum += cv_digest_term(wide | narrow, first + position);
    }
    return sum;
}

uint64_t cv_sum_digest_terms(const void *words, int64_t first, int64_t count, size_t size) {
    const int64_t run = 1 << 14;
    uint64_t sum = 0;
#pragma omp parallel for reduction(+ : sum) if (count > run)
    for (int64_t start = 0; start < count; start += run)
        sum += sum_terms((const char *)words + start * size, first + start,
                         cv_min(run, count - start), size);
    return sum;
}
