// Rows times a narrow basis. Sums run in column order, so equal rows get equal scores.
#include "kernels/device/ordered_tile.cuh"

namespace {

struct projection {
    cv_matrix matrix;
    cv_standardization how;
    const double *basis;
    int64_t width;
    const double *offset;
    double *out;

    __device__ void store(int64_t row, int64_t column, double sum) const {
        out[row * width + column] = offset ? sum - offset[column] : sum;
    }
};

__global__ void __launch_bounds__(BLOCK) project_dense_kernel(projection job) {
    ordered_tile(
        job.matrix.rows, job.width, job.matrix.columns,
        [&](int64_t row, int64_t column) {
            return cv_standardize(job.how, row, column, cv_dense_at(&job.matrix, row, column));
        },
        [&](int64_t lane, int64_t column) { return job.basis[column * job.width + lane]; },
        [](double sum, double value, double weight) { return fma(value, weight, sum); },
        [&](int64_t row, int64_t lane, double sum) { job.store(row, lane, sum); });
}

// A warp owns 64 outputs of a row. Its lanes fetch 32 entries at once and pass them round; eight
// rows of the basis are in flight at a time.
__global__ void project_sparse_kernel(projection job) {
    const cv_matrix &matrix = job.matrix;
    int64_t slices = cv_divide_up(job.width, 2 * WARP);
    EACH_WARP (item, matrix.rows * slices) {
        int64_t row = item / slices;
        int64_t low = item % slices * 2 * WARP + lane_index();
        int64_t high = low + WARP;
        const double *lows = job.basis + cv_min(low, job.width - 1);
        const double *highs = job.basis + cv_min(high, job.width - 1);
        double low_sum = 0;
        double high_sum = 0;
        int64_t end = matrix.row_offsets[row + 1];
        for (int64_t first = matrix.row_offsets[row]; first < end; first += WARP) {
            int64_t at = first + lane_index();
            int32_t column = at < end ? matrix.column_indices[at] : 0;
            double value =
                at < end ? cv_standardize(job.how, row, column, cv_value_at(&matrix, at)) : 0;
            for (int group = 0; group < WARP && first + group < end; group += 8)
#pragma unroll
                for (int entry = 0; entry < 8; entry++) {
                    int64_t line = __shfl_sync(ALL_LANES, column, group + entry) * job.width;
                    double factor = __shfl_sync(ALL_LANES, value, group + entry);
                    low_sum = fma(factor, __ldg(lows + line), low_sum);
                    high_sum = fma(factor, __ldg(highs + line), high_sum);
                }
        }
        if (low < job.width)
            job.store(row, low, low_sum);
        if (high < job.width)
            job.store(row, high, high_sum);
    }
}

void project(cv_backend *backend, const cv_matrix *matrix, cv_standardization how,
             const double *basis, int64_t width, const double *offset, double *out) {
    projection job = {*matrix, how, basis, width, offset, out};
    if (matrix->row_offsets)
        launch(backend, project_sparse_kernel,
               warp_each(matrix->rows * cv_divide_up(width, 2 * WARP)), job);
    else
        launch(backend, project_dense_kernel, ordered_tiles(matrix->rows, width), job);
}

} // namespace

void projection_operations(cv_operations *operations) {
    operations->project = project;
}
