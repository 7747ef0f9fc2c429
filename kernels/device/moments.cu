// The moments of each column, summed in an order that follows from the shape alone.
#include "kernels/device/context.cuh"

namespace {

// A thread owns one column of one part of the rows.
__global__ void dense_moments_kernel(cv_matrix matrix, cv_measure measure, int64_t parts,
                                     cv_moments *partial) {
    EACH_THREAD (item, parts * matrix.columns) {
        int64_t column = item % matrix.columns;
        cv_moments moments = cv_no_moments();
#pragma unroll 4
        for (int64_t row = item / matrix.columns; row < matrix.rows; row += parts)
            cv_add_moment(&moments,
                          cv_measured(measure, row, column, cv_dense_at(&matrix, row, column)));
        partial[item] = moments;
    }
}

constexpr int MOMENT_ROWS = 8;
constexpr int FEWEST_IN_WINDOW = 16; // with fewer entries, a row's barrier costs more than it saves

// Ranges of columns whose moments fit in shared memory.
struct column_windows {
    int count;
    int64_t width;
    bool in_shared;
    int32_t *skips; // count + 1 places within each row; NULL for one window

    __device__ int64_t start(const cv_matrix &matrix, int64_t row, int window) const {
        return skips ? matrix.row_offsets[row] + skips[window * matrix.rows + row]
                     : matrix.row_offsets[row + window];
    }
};

__global__ void window_skips_kernel(cv_matrix matrix, column_windows windows) {
    EACH_THREAD (item, matrix.rows * (windows.count + 1)) {
        int64_t row = item / (windows.count + 1);
        int64_t window = item % (windows.count + 1);
        int64_t start = matrix.row_offsets[row];
        windows.skips[window * matrix.rows + row] = static_cast<int32_t>(
            cv_lower_bound(matrix.column_indices, start, matrix.row_offsets[row + 1],
                           window * windows.width) -
            start);
    }
}

// A block owns one window of one part of the rows and takes those in turn, fetching the start of
// several at once. A row's columns are distinct, so its threads never meet; a barrier keeps the
// next row's from overtaking them.
__global__ void __launch_bounds__(1024)
    sparse_moments_kernel(cv_matrix matrix, cv_measure measure, column_windows windows,
                          cv_moments *partial) {
    extern __shared__ cv_moments shared_moments[];
    int window = static_cast<int>(blockIdx.y);
    int64_t first_column = window * windows.width;
    int64_t width = cv_min(windows.width, matrix.columns - first_column);
    cv_moments *out = partial + blockIdx.x * matrix.columns + first_column;
    cv_moments *moments = windows.in_shared ? shared_moments : out;
    auto add = [&](int64_t row, int32_t column, double value) {
        cv_moments updated = moments[column - first_column];
        cv_add_moment(&updated, cv_measured(measure, row, column, value));
        moments[column - first_column] = updated;
    };
    for (int64_t column = threadIdx.x; column < width; column += blockDim.x)
        moments[column] = cv_no_moments();
    int64_t end_row = matrix.rows * (blockIdx.x + 1) / gridDim.x;
    for (int64_t row = matrix.rows * blockIdx.x / gridDim.x; row < end_row; row += MOMENT_ROWS) {
        int64_t own_row = cv_min(row + lane_index() % MOMENT_ROWS, end_row - 1);
        int64_t own_start = windows.start(matrix, own_row, window);
        int own_count =
            row + lane_index() % MOMENT_ROWS < end_row
                ? static_cast<int>(windows.start(matrix, own_row, window + 1) - own_start)
                : 0;
        int32_t columns[MOMENT_ROWS];
        double values[MOMENT_ROWS];
#pragma unroll
        for (int line = 0; line < MOMENT_ROWS; line++) {
            int64_t at = __shfl_sync(ALL_LANES, own_start, line) + threadIdx.x;
            bool inside = static_cast<int>(threadIdx.x) < __shfl_sync(ALL_LANES, own_count, line);
            columns[line] = inside ? matrix.column_indices[at] : -1;
            values[line] = inside ? cv_value_at(&matrix, at) : 0;
        }
#pragma unroll
        for (int line = 0; line < MOMENT_ROWS; line++) {
            int64_t start = __shfl_sync(ALL_LANES, own_start, line);
            int64_t end = start + __shfl_sync(ALL_LANES, own_count, line);
            __syncthreads();
            if (columns[line] >= 0)
                add(row + line, columns[line], values[line]);
            for (int64_t at = start + threadIdx.x + blockDim.x; at < end; at += blockDim.x)
                add(row + line, matrix.column_indices[at], cv_value_at(&matrix, at));
        }
    }
    __syncthreads();
    for (int64_t column = threadIdx.x; windows.in_shared && column < width; column += blockDim.x)
        out[column] = moments[column];
}

// The windows and the block's size change the speed, and never the order of a column's sum.
void sparse_moments(cv_backend *backend, const cv_matrix *matrix, int64_t per_row,
                    cv_measure measure, int64_t parts, cv_moments *partial) {
    // Two blocks share a multiprocessor, which reserves a kilobyte for each.
    size_t shared_bytes = gpu_of(backend)->most_shared_bytes / 2 - 1024;
    auto widest = static_cast<int64_t>(shared_bytes / sizeof(cv_moments));
    int64_t count = cv_divide_up(matrix->columns, widest);
    bool in_shared = count == 1 || (per_row >= count * FEWEST_IN_WINDOW && count <= UINT16_MAX);
    count = in_shared ? count : 1;
    column_windows windows = {static_cast<int>(count), cv_divide_up(matrix->columns, count),
                              in_shared, nullptr};
    CV_SCRATCH_SCOPE(backend);
    if (count > 1) {
        windows.skips = take_scratch<int32_t>(backend, matrix->rows * (count + 1));
        launch(backend, window_skips_kernel, thread_each(matrix->rows * (count + 1)), *matrix,
               windows);
    }
    int threads = static_cast<int>(cv_min(cv_round_up(2 * per_row / count + 64, WARP), 1024));
    launch(backend, sparse_moments_kernel,
           {parts, threads, in_shared ? windows.width * sizeof(cv_moments) : 0, windows.count},
           *matrix, measure, windows, partial);
}

// A warp owns a column and merges its parts.
__global__ void merge_moments_kernel(const cv_moments *partial, int64_t parts, int64_t columns,
                                     bool merges, cv_moments *moments) {
    EACH_WARP (column, columns) {
        cv_moments own = cv_no_moments();
        for (int64_t part = lane_index(); part < parts; part += WARP)
            cv_merge_moments(&own, partial[part * columns + column]);
        own = {warp_sum(own.count), warp_sum(own.sum), warp_sum(own.squares), warp_min(own.low),
               warp_max(own.high)};
        if (lane_index() > 0)
            continue;
        if (merges)
            cv_merge_moments(&own, moments[column]);
        moments[column] = own;
    }
}

void column_moments(cv_backend *backend, const cv_matrix *matrix, int64_t per_row,
                    cv_measure measure, bool merges, cv_moments *moments) {
    int64_t columns = matrix->columns;
    int64_t entries = matrix->row_offsets ? 1 << 20 : 1 << 18;
    int64_t fewest = matrix->row_offsets && columns <= 1 << 16 ? 128 : 1;
    // Each part is written out and merged, so beyond those that fill the GPU, parts are long.
    int64_t most = cv_max(matrix->rows / 256, (1 << 19) / columns + 1);
    int64_t parts = cv_min(cv_min(cv_max(cv_min(entries / columns, 2048), fewest), most),
                           cv_divide_up(matrix->rows, 4 * MOMENT_ROWS));
    CV_SCRATCH_SCOPE(backend);
    auto *partial = take_scratch<cv_moments>(backend, parts * columns);
    if (matrix->row_offsets)
        sparse_moments(backend, matrix, per_row, measure, parts, partial);
    else
        launch(backend, dense_moments_kernel, thread_each(parts * columns), *matrix, measure, parts,
               partial);
    launch(backend, merge_moments_kernel, warp_each(columns), partial, parts, columns, merges,
           moments);
}

} // namespace

void moment_operations(cv_operations *operations) {
    operations->column_moments = column_moments;
}
