// The operations that read each stored value of a dense or sparse matrix once.
#include "kernels/device/context.cuh"

extern "C" {
#include "device/half.h"
}

template <typename Word>
static __device__ uint64_t digest_word(Word word) {
    return sizeof word == sizeof(uint16_t) ? cv_half_digest_word(static_cast<uint16_t>(word))
                                           : word;
}

// Threads stride over the words; integer addition makes the order irrelevant.
template <typename Word>
static __global__ void digest_kernel(cv_words run, uint64_t *total) {
    const auto *words = static_cast<const Word *>(run.words);
    uint64_t sum = 0;
#pragma unroll 4
    EACH_THREAD (at, run.count)
        sum += cv_digest_term(digest_word(words[at]) + static_cast<uint64_t>(run.addend),
                              run.first + at);
    sum = warp_sum(sum);
    if (lane_index() == 0)
        atomicAdd(atomic_word(total), sum);
}

static void digest(cv_backend *backend, cv_words words, uint64_t *total) {
    auto kernel =
        words.size == sizeof(uint64_t) ? digest_kernel<uint64_t> : digest_kernel<uint32_t>;
    if (words.size == sizeof(uint16_t))
        kernel = digest_kernel<uint16_t>;
    launch(backend, kernel, thread_each(words.count), words, total);
}

// Threads stride over the values; a warp reports only the fields that lower the total.
template <bool IS_HALF>
static __global__ void summary_kernel(cv_matrix matrix, cv_value_summary *total) {
    cv_value_summary part = cv_empty_summary();
#pragma unroll 4
    EACH_THREAD (position, matrix.stored)
        cv_add_to_summary(&part, position,
                          IS_HALF ? cv_stored_at(&matrix, position)
                                  : cv_value_at(&matrix, position));
    for (int field = 0; field < CV_SUMMARY_FIELDS; field++) {
        uint64_t least = warp_min(part.found[field]);
        if (lane_index() == 0 && least < __ldcg(&total->found[field]))
            atomicMin(atomic_word(&total->found[field]), least);
    }
}

static void summarize(cv_backend *backend, const cv_matrix *matrix, cv_value_summary *total) {
    launch(backend, matrix->type == CV_FLOAT16 ? summary_kernel<true> : summary_kernel<false>,
           thread_each(matrix->stored), *matrix, total);
}

// Threads stride backwards, since the end of a fresh result is still in cache.
template <typename T>
static __global__ void non_finite_kernel(const T *values, int64_t count, uint64_t *position) {
    uint64_t first = CV_NOT_FOUND;
#pragma unroll 8
    EACH_THREAD (item, count)
        first = isfinite(values[count - 1 - item]) ? first : count - 1 - item;
    if (first != CV_NOT_FOUND)
        atomicMin(atomic_word(position), first);
}

static void find_non_finite(cv_backend *backend, const cv_matrix *matrix, uint64_t *position) {
    launch_shape shape = thread_each(cv_divide_up(matrix->stored, 8));
    if (matrix->type == CV_FLOAT64)
        launch(backend, non_finite_kernel<double>, shape,
               static_cast<const double *>(matrix->values), matrix->stored, position);
    else
        launch(backend, non_finite_kernel<float>, shape, static_cast<const float *>(matrix->values),
               matrix->stored, position);
}

// A warp owns a row.
static __global__ void row_sums_kernel(cv_matrix matrix, double *sums) {
    EACH_WARP (row, matrix.rows) {
        double sum = 0;
        int64_t end = cv_row_start(&matrix, row + 1);
        for (int64_t at = cv_row_start(&matrix, row) + lane_index(); at < end; at += WARP)
            sum += cv_value_at(&matrix, at);
        sum = warp_sum(sum);
        if (lane_index() == 0)
            sums[row] = sum;
    }
}

static void row_sums(cv_backend *backend, const cv_matrix *matrix, double *sums) {
    launch(backend, row_sums_kernel, warp_each(matrix->rows), *matrix, sums);
}

// A warp owns a row.
static __global__ void operate_kernel(cv_matrix matrix, cv_operator kind, cv_matrix operand,
                                      double *values) {
    EACH_WARP (row, matrix.rows) {
        int64_t end = matrix.row_offsets[row + 1];
        for (int64_t at = matrix.row_offsets[row] + lane_index(); at < end; at += WARP)
            values[at] = cv_operate(kind, cv_value_at(&matrix, at),
                                    cv_broadcast_at(&operand, row, matrix.column_indices[at]));
    }
}

static __global__ void operate_dense_kernel(cv_matrix matrix, cv_operator kind, cv_matrix operand,
                                            double *values) {
    EACH_THREAD (at, matrix.stored)
        values[at] =
            cv_operate(kind, cv_value_at(&matrix, at),
                       cv_broadcast_at(&operand, at / matrix.columns, at % matrix.columns));
}

static void operate(cv_backend *backend, const cv_matrix *matrix, cv_operator kind,
                    const cv_matrix *operand, double *values) {
    if (matrix->row_offsets)
        launch(backend, operate_kernel, warp_each(matrix->rows), *matrix, kind, *operand, values);
    else
        launch(backend, operate_dense_kernel, thread_each(matrix->stored), *matrix, kind, *operand,
               values);
}

static __global__ void expand_dense_kernel(cv_matrix matrix, int64_t first_column,
                                           cv_standardization how, cv_matrix block) {
    EACH_THREAD (at, block.rows * block.columns) {
        int64_t row = at / block.columns;
        int64_t column = first_column + at % block.columns;
        cv_store(block.values, block.type, at,
                 cv_standardize(how, row, column, cv_dense_at(&matrix, row, column)));
    }
}

static __global__ void expand_half_kernel(cv_matrix matrix, int64_t first_column,
                                          cv_standardization how, cv_matrix block) {
    EACH_THREAD (at, block.rows * block.columns)
        cv_expand_half(&matrix, first_column, how, &block, at / block.columns, at % block.columns);
}

// A block owns a row: it writes the zeros and, after the barrier, the stored values over them
// while the row is still in cache.
static __global__ void expand_sparse_kernel(cv_matrix matrix, int64_t first_column,
                                            cv_standardization how, cv_matrix block) {
    int64_t row = blockIdx.x;
    int64_t out = row * block.columns - first_column;
    int64_t end_column = first_column + block.columns;
    const int32_t *columns = matrix.column_indices;
    int64_t start = matrix.row_offsets[row];
    int64_t end = matrix.row_offsets[row + 1];
    for (int64_t column = first_column + threadIdx.x; column < end_column; column += blockDim.x)
        cv_store(block.values, block.type, out + column, cv_standardize(how, row, column, 0));
    if (first_column > 0)
        start = cv_lower_bound(columns, start, end, first_column);
    __syncthreads();
    for (int64_t at = start + threadIdx.x; at < end && columns[at] < end_column; at += blockDim.x)
        cv_store(block.values, block.type, out + columns[at],
                 cv_standardize(how, row, columns[at], cv_value_at(&matrix, at)));
}

static void expand(cv_backend *backend, const cv_matrix *matrix, int64_t first_column,
                   cv_standardization how, const cv_matrix *block) {
    int threads = static_cast<int>(cv_min(cv_round_up(block->columns / 4 + 1, WARP), BLOCK));
    if (matrix->row_offsets)
        launch(backend, expand_sparse_kernel, {matrix->rows, threads}, *matrix, first_column, how,
               *block);
    else
        launch(backend, matrix->type == CV_FLOAT16 ? expand_half_kernel : expand_dense_kernel,
               thread_each(block->rows * block->columns), *matrix, first_column, how, *block);
}

void matrix_operations(cv_operations *operations) {
    operations->digest = digest;
    operations->summarize = summarize;
    operations->row_sums = row_sums;
    operations->find_non_finite = find_non_finite;
    operations->operate = operate;
    operations->expand = expand;
}
