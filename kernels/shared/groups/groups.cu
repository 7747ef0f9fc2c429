// Sums over groups of rows on the GPU.
#include "kernels/device/items.cuh"
#include "methods/shared/groups/operations.h"

namespace {

constexpr int THREADS = 1024;
constexpr int LONGEST_RUN = 512; // of rows in a block
constexpr int TOGETHER = 4;      // loads that a thread has in flight

// The rows of a block, and where each has its entries of the block's columns.
struct run_of_rows {
    int64_t starts[LONGEST_RUN];
    int32_t lengths[LONGEST_RUN];
    int32_t groups[LONGEST_RUN];
};

// Shared memory has no 64-bit atomic addition, only a loop that emulates one. So a total is two
// words, and the thread whose addition wraps the low word carries into the high one.
__device__ void add_in_words(uint32_t *low, uint32_t *high, int64_t part) {
    const auto low_part = static_cast<uint32_t>(part);
    auto high_part = static_cast<uint32_t>(static_cast<uint64_t>(part) >> 32);
    if (low_part)
        high_part += atomicAdd(low, low_part) > UINT32_MAX - low_part;
    if (high_part)
        atomicAdd(high, high_part);
}

// A warp adds `length` entries from `start` on to the totals of a window of `width` columns.
template <typename T, int LIMBS>
__device__ void add_entries(const cv_group_totals &job, int64_t start, int length, int first_column,
                            int width, uint32_t *words) {
    const T *values = static_cast<const T *>(job.block.values) + start;
    const int32_t *columns = job.block.row_offsets ? job.block.column_indices + start : nullptr;
    for (int first = lane_index(); first < length; first += TOGETHER * WARP) {
        T fetched[TOGETHER];
        int places[TOGETHER];
#pragma unroll
        for (int turn = 0; turn < TOGETHER; turn++) {
            const int at = first + turn * WARP;
            fetched[turn] = at < length ? values[at] : 0;
            places[turn] = columns && at < length ? columns[at] - first_column : at;
        }
#pragma unroll
        for (int turn = 0; turn < TOGETHER; turn++) {
            if (fetched[turn] == 0)
                continue;
#pragma unroll
            for (int limb = 0; limb < LIMBS; limb++) {
                uint32_t *low = words + 2 * limb * width + places[turn];
                add_in_words(low, low + width, cv_limb_of(&job, fetched[turn], limb));
            }
        }
    }
}

// A block owns a run of the sorted rows in one window of columns, whose totals sit in shared
// memory: for each limb, the low words and then the high ones. First a thread finds each row's
// entries in the window. Then, for each group in the run, a warp takes a row at a time; after a
// barrier the threads move the totals to the group's, and a second barrier keeps the next group
// from starting before they are cleared.
template <typename T, int LIMBS>
__global__ void __launch_bounds__(THREADS)
    add_rows_kernel(cv_group_totals job, int run_length, int windows, int widest) {
    extern __shared__ uint32_t words[];
    __shared__ run_of_rows run;
    const cv_matrix &matrix = job.block;
    const int thread = static_cast<int>(threadIdx.x);
    const int first_column = static_cast<int>(blockIdx.x % windows) * widest;
    const int width = static_cast<int>(cv_min(widest, matrix.columns - first_column));
    const int64_t first_entry = int64_t{blockIdx.x / windows} * run_length;
    const int count = static_cast<int>(cv_min(run_length, job.count - first_entry));
    if (thread < count) {
        const int64_t row = job.rows[first_entry + thread];
        int64_t start = cv_row_start(&matrix, row);
        int64_t end = cv_row_start(&matrix, row + 1);
        if (!matrix.row_offsets) {
            start += first_column;
            end = start + width;
        } else {
            if (first_column > 0)
                start = cv_lower_bound(matrix.column_indices, start, end, first_column);
            if (first_column + width < matrix.columns)
                end = cv_lower_bound(matrix.column_indices, start, end, first_column + width);
        }
        run.starts[thread] = start;
        run.lengths[thread] = static_cast<int32_t>(end - start);
        run.groups[thread] = job.groups[first_entry + thread];
    }
    for (int word = thread; word < 2 * LIMBS * width; word += THREADS)
        words[word] = 0;
    __syncthreads();
    for (int first = 0, end = 0; first < count; first = end) {
        const int64_t group = run.groups[first];
        end = static_cast<int>(cv_lower_bound(run.groups, first, count, group + 1));
        for (int entry = first + thread / WARP; entry < end; entry += THREADS / WARP)
            add_entries<T, LIMBS>(job, run.starts[entry], run.lengths[entry], first_column, width,
                                  words);
        __syncthreads();
        for (int limb = 0; limb < LIMBS; limb++) {
            int64_t *totals = job.totals + limb * job.cells + group * matrix.columns + first_column;
            for (int column = thread; column < width; column += THREADS) {
                uint32_t *low = words + 2 * limb * width + column;
                const uint64_t total = uint64_t{low[width]} << 32 | low[0];
                low[0] = low[width] = 0;
                if (total)
                    atomicAdd(atomic_word(totals + column), total);
            }
        }
        __syncthreads();
    }
}

template <typename T>
auto kernel_for(int limbs) {
    static_assert(CV_MOST_LIMBS == 3);
    return limbs == 1   ? add_rows_kernel<T, 1>
           : limbs == 2 ? add_rows_kernel<T, 2>
                        : add_rows_kernel<T, 3>;
}

// Runs are as long as leaves every multiprocessor several blocks, since each ends by adding a whole
// window of totals in global memory.
void add_rows(cv_backend *backend, const cv_group_totals *job) {
    const gpu_backend *gpu = gpu_of(backend);
    const size_t column_bytes = job->limbs * sizeof(int64_t);
    const auto fitting =
        static_cast<int64_t>((gpu->most_shared_bytes - sizeof(run_of_rows)) / column_bytes);
    const int64_t widest =
        cv_divide_up(job->block.columns, cv_divide_up(job->block.columns, fitting));
    const int64_t windows = cv_divide_up(job->block.columns, widest);
    const int64_t share = cv_divide_up(job->count * windows, 4 * gpu->multiprocessors);
    const int64_t run_length = cv_min(cv_round_up(share, THREADS / WARP), LONGEST_RUN);
    launch(backend,
           job->block.type == CV_FLOAT64 ? kernel_for<double>(job->limbs)
                                         : kernel_for<float>(job->limbs),
           {cv_divide_up(job->count, run_length) * windows, THREADS, widest * column_bytes}, *job,
           static_cast<int>(run_length), static_cast<int>(windows), static_cast<int>(widest));
}

CV_ITEM_KERNEL(add_limb, cv_limb_totals)

} // namespace

const cv_groups_operations cv_groups_cuda = {add_rows, add_limb};
