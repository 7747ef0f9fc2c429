// The operations of filter on the GPU.
#include "kernels/device/context.cuh"
#include "methods/filter/operations.h"

// A warp owns a row.
static __global__ void tally_kernel(cv_matrix matrix, cv_row_tally tally) {
    EACH_WARP (row, matrix.rows) {
        cv_tally own = {};
        int64_t start = cv_row_start(&matrix, row);
        int64_t end = cv_row_start(&matrix, row + 1);
#pragma unroll 4
        for (int64_t at = start + lane_index(); at < end; at += WARP)
            cv_tally_value(&own, &matrix, tally.marked, start, at);
        own = {warp_sum(own.sum), warp_sum(own.marked_sum), warp_sum(own.detected)};
        if (lane_index() == 0)
            cv_store_tally(tally, row, own);
    }
}

static void tally_rows(cv_backend *backend, const cv_matrix *matrix, cv_row_tally tally) {
    launch(backend, tally_kernel, warp_each(matrix->rows), *matrix, tally);
}

// A warp owns a row. A block counts the first `shared_columns` in shared memory, between a barrier
// that clears them and one before they are added to the totals.
static __global__ void __launch_bounds__(1024)
    count_detected_kernel(cv_matrix matrix, int shared_columns, int32_t *counts) {
    extern __shared__ int32_t shared_counts[];
    for (int column = threadIdx.x; column < shared_columns; column += blockDim.x)
        shared_counts[column] = 0;
    __syncthreads();
    EACH_WARP (row, matrix.rows) {
        int64_t start = cv_row_start(&matrix, row);
        int64_t end = cv_row_start(&matrix, row + 1);
#pragma unroll 4
        for (int64_t at = start + lane_index(); at < end; at += WARP) {
            int64_t column = cv_column_at(&matrix, start, at);
            if (cv_value_at(&matrix, at) > 0)
                atomicAdd(column < shared_columns ? &shared_counts[column] : &counts[column], 1);
        }
    }
    __syncthreads();
    for (int column = threadIdx.x; column < shared_columns; column += blockDim.x)
        if (shared_counts[column])
            atomicAdd(&counts[column], shared_counts[column]);
}

static void count_detected(cv_backend *backend, const cv_matrix *matrix, int32_t *counts) {
    const gpu_backend *gpu = gpu_of(backend);
    int64_t shared_columns =
        cv_min(matrix->columns, static_cast<int64_t>(gpu->most_shared_bytes / sizeof *counts));
    int64_t blocks = cv_min(cv_divide_up(matrix->rows, WARP), 2 * gpu->multiprocessors);
    launch(backend, count_detected_kernel, {blocks, 1024, shared_columns * sizeof *counts}, *matrix,
           static_cast<int>(shared_columns), counts);
}

const cv_filter_operations cv_filter_cuda = {tally_rows, count_detected};
