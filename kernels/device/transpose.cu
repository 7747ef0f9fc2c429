// Transposing: a dense matrix by tiles, and a sparse one with cuSPARSE.
#include "kernels/device/libraries.cuh"

// A block transposes one 32 x 32 tile in shared memory, so that reads and writes run along rows.
static __global__ void transpose_dense_kernel(cv_matrix matrix, cv_matrix transposed) {
    __shared__ double tile[WARP][WARP + 1];
    int64_t across = cv_divide_up(matrix.columns, WARP);
    int64_t first_row = blockIdx.x / across * WARP;
    int64_t first_column = blockIdx.x % across * WARP;
    int lane = lane_index();
    for (int line = threadIdx.x / WARP; line < WARP; line += BLOCK / WARP)
        if (first_row + line < matrix.rows && first_column + lane < matrix.columns)
            tile[line][lane] = cv_dense_at(&matrix, first_row + line, first_column + lane);
    __syncthreads();
    for (int line = threadIdx.x / WARP; line < WARP; line += BLOCK / WARP)
        if (first_column + line < matrix.columns && first_row + lane < matrix.rows)
            cv_store(transposed.values, transposed.type,
                     (first_column + line) * matrix.rows + first_row + lane, tile[lane][line]);
}

template <typename From, typename To>
static __global__ void rebase_offsets_kernel(const From *from, int64_t count, To *to) {
    EACH_THREAD (at, count)
        to[at] = static_cast<To>(from[at] - from[0]);
}

// cuSPARSE counts in 32 bits, from zero.
static void transpose_sparse(cv_backend *backend, const cv_matrix *matrix, int64_t start,
                             const cv_matrix *transposed) {
    int rows = static_cast<int>(matrix->rows);
    int columns = static_cast<int>(matrix->columns);
    int stored = static_cast<int>(transposed->stored);
    CV_SCRATCH_SCOPE(backend);
    auto *row_offsets = take_scratch<int>(backend, rows + 1);
    auto *column_offsets = take_scratch<int>(backend, columns + 1);
    launch(backend, rebase_offsets_kernel<int64_t, int>, thread_each(rows + 1), matrix->row_offsets,
           rows + 1, row_offsets);
    CV_RUN(backend, fill, column_offsets, 0, (columns + 1) * sizeof(int));
    vendor_libraries *with = use_library(backend, CUSPARSE);
    auto call = [&](auto function, auto last) {
        return library_ok(
            backend,
            function(with->sparse, rows, columns, stored,
                     static_cast<char *>(matrix->values) + start * cv_type_size(matrix->type),
                     row_offsets, matrix->column_indices + start, transposed->values,
                     column_offsets, transposed->column_indices,
                     matrix->type == CV_FLOAT64 ? CUDA_R_64F : CUDA_R_32F, CUSPARSE_ACTION_NUMERIC,
                     CUSPARSE_INDEX_BASE_ZERO, CUSPARSE_CSR2CSC_ALG1, last));
    };
    size_t bytes = 0;
    if (with && stored > 0 && call(with->cusparseCsr2cscEx2_bufferSize, &bytes))
        if (char *workspace = take_scratch<char>(backend, static_cast<int64_t>(bytes)))
            call(with->cusparseCsr2cscEx2, workspace);
    launch(backend, rebase_offsets_kernel<int, int64_t>, thread_each(columns + 1), column_offsets,
           columns + 1, transposed->row_offsets);
}

static void transpose(cv_backend *backend, const cv_matrix *matrix, cv_matrix *transposed) {
    int64_t start = 0;
    int64_t end = matrix->stored;
    if (matrix->row_offsets) {
        CV_RUN(backend, download, &start, matrix->row_offsets, sizeof start);
        CV_RUN(backend, download, &end, matrix->row_offsets + matrix->rows, sizeof end);
    }
    *transposed = {matrix->columns, matrix->rows, end - start, matrix->type,
                   nullptr,         nullptr,      nullptr,     nullptr};
    transposed->values = cv_alloc(backend, end - start, cv_type_size(matrix->type));
    if (!matrix->row_offsets) {
        int64_t tiles = cv_divide_up(matrix->rows, WARP) * cv_divide_up(matrix->columns, WARP);
        launch(backend, transpose_dense_kernel, {tiles}, *matrix, *transposed);
        return;
    }
    transposed->row_offsets =
        static_cast<int64_t *>(cv_alloc(backend, matrix->columns + 1, sizeof(int64_t)));
    transposed->column_indices =
        static_cast<int32_t *>(cv_alloc(backend, end - start, sizeof(int32_t)));
    transpose_sparse(backend, matrix, start, transposed);
}

void transpose_operations(cv_operations *operations) {
    operations->transpose = transpose;
}
