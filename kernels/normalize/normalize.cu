// The operations of normalize on the GPU.
#include "kernels/device/context.cuh"
#include "methods/normalize/operations.h"

static_assert(CV_SMALL_COUNTS == WARP, "each lane holds the result for one count");

// All lanes go through the loops together, since each reads the others' results.
static __device__ void look_up_row(const cv_matrix &matrix, cv_normalization how, int64_t row,
                                   int64_t start, int64_t end, double *values) {
    constexpr int TOGETHER = 4;
    const double own_result = cv_normalize(how, row, 0, lane_index());
    for (int64_t first = start; first < end; first += TOGETHER * WARP) {
        double loaded[TOGETHER];
#pragma unroll
        for (int turn = 0; turn < TOGETHER; turn++) {
            const int64_t at = first + turn * WARP + lane_index();
            loaded[turn] = at < end ? cv_value_at(&matrix, at) : 0;
        }
#pragma unroll
        for (int turn = 0; turn < TOGETHER; turn++) {
            const int64_t at = first + turn * WARP + lane_index();
            const int count = cv_small_count(loaded[turn]);
            const double result = __shfl_sync(ALL_LANES, own_result, max(count, 0));
            if (at < end)
                values[at] = count >= 0 ? result : cv_normalize(how, row, 0, loaded[turn]);
        }
    }
}

// A warp owns a row.
static __global__ void normalize_kernel(cv_matrix matrix, cv_normalization how, double *values) {
    EACH_WARP (row, matrix.rows) {
        int64_t start = cv_row_start(&matrix, row);
        int64_t end = cv_row_start(&matrix, row + 1);
        if (cv_looks_up_counts(how, end - start))
            look_up_row(matrix, how, row, start, end, values);
        else
            for (int64_t at = start + lane_index(); at < end; at += WARP)
                values[at] = cv_normalize(how, row, cv_column_at(&matrix, start, at),
                                          cv_value_at(&matrix, at));
    }
}

static void normalize(cv_backend *backend, const cv_matrix *matrix, cv_normalization how,
                      double *values) {
    launch(backend, normalize_kernel, warp_each(matrix->rows), *matrix, how, values);
}

const cv_normalize_operations cv_normalize_cuda = {normalize};
