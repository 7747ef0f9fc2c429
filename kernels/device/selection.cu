// Selecting rows and columns.
#include "kernels/device/context.cuh"

extern "C" {
#include "device/half.h"
}

namespace {

// The stored entries of a selected row.
struct source_row {
    const cv_matrix &matrix;
    const int32_t *column_map;
    int64_t start;
    int64_t end;

    __device__ source_row(const cv_matrix &matrix, const cv_selection &selection, int64_t entry)
        : matrix(matrix), column_map(selection.column_map) {
        int64_t row = cv_index_at(selection.row_subset, entry);
        start = matrix.row_offsets[row];
        end = matrix.row_offsets[row + 1];
    }
    // Negative for a dropped entry, and past the row's end.
    __device__ int32_t new_column(int64_t at) const {
        return at < end ? static_cast<int32_t>(cv_index_at(column_map, matrix.column_indices[at]))
                        : -1;
    }
    __device__ void move(int64_t at, int32_t column, const cv_matrix &selected, int64_t to) const {
        selected.column_indices[to] = column;
        cv_store(selected.values, selected.type, to, cv_value_at(&matrix, at));
    }
};

// A warp owns a row.
__global__ void measure_kernel(cv_matrix matrix, cv_selection selection, int64_t *offsets) {
    EACH_WARP (entry, selection.rows) {
        source_row row(matrix, selection, entry);
        int count = 0;
#pragma unroll 4
        for (int64_t at = row.start + lane_index(); row.column_map && at < row.end; at += WARP)
            count += row.new_column(at) >= 0;
        count = warp_sum(count);
        if (lane_index() == 0)
            offsets[entry + 1] = row.column_map ? count : row.end - row.start;
    }
}

// A warp owns a row; a ballot tells each lane how many kept entries come before its own.
__global__ void compact_kernel(cv_matrix matrix, cv_selection selection, cv_matrix selected) {
    constexpr int TOGETHER = 4;
    EACH_WARP (entry, selection.rows) {
        source_row row(matrix, selection, entry);
        int64_t to = selected.row_offsets[entry];
        for (int64_t first = row.start; first < row.end; first += TOGETHER * WARP) {
            int32_t columns[TOGETHER];
#pragma unroll
            for (int turn = 0; turn < TOGETHER; turn++)
                columns[turn] = row.new_column(first + turn * WARP + lane_index());
#pragma unroll
            for (int turn = 0; turn < TOGETHER; turn++) {
                unsigned kept = __ballot_sync(ALL_LANES, columns[turn] >= 0);
                if (columns[turn] >= 0)
                    row.move(first + turn * WARP + lane_index(), columns[turn], selected,
                             to + __popc(kept & ((1U << lane_index()) - 1)));
                to += __popc(kept);
            }
        }
    }
}

constexpr int WINDOW_WORDS = 512;

// One bit for each new column of a window, and the number of set bits before each word.
struct column_window {
    uint32_t bits[WINDOW_WORDS];
    int before[WINDOW_WORDS];

    // Returns the number of set bits.
    __device__ int rank_words(int words) {
        int total = 0;
        for (int word = lane_index(); word < words; word += WARP) {
            int own = __popc(bits[word]);
            int running = own;
            for (int distance = 1; distance < WARP; distance *= 2) {
                int earlier = __shfl_up_sync(ALL_LANES, running, distance);
                running += lane_index() >= distance ? earlier : 0;
            }
            before[word] = total + running - own;
            total += __shfl_sync(ALL_LANES, running, WARP - 1);
        }
        return total;
    }
};

// A warp owns a row and sorts it by ranking its new columns, one window of them at a time. Warp
// barriers part the clearing, marking, ranking and reading of the window.
__global__ void __launch_bounds__(BLOCK)
    reorder_kernel(cv_matrix matrix, cv_selection selection, cv_matrix selected) {
    __shared__ column_window windows[BLOCK / WARP];
    column_window &window = windows[threadIdx.x / WARP];
    int words = static_cast<int>(
        cv_min(cv_round_up(cv_divide_up(selection.columns, WARP), WARP), WINDOW_WORDS));
    EACH_WARP (entry, selection.rows) {
        source_row row(matrix, selection, entry);
        int64_t to = selected.row_offsets[entry];
        for (int32_t base = 0; to < selected.row_offsets[entry + 1];) {
            for (int word = lane_index(); word < words; word += WARP)
                window.bits[word] = 0;
            __syncwarp();
            int32_t next_base = INT32_MAX;
            for (int64_t at = row.start + lane_index(); at < row.end; at += WARP) {
                int32_t bit = row.new_column(at) - base;
                if (bit >= words * WARP)
                    next_base = min(next_base, base + bit);
                else if (bit >= 0)
                    atomicOr(&window.bits[bit / WARP], 1U << bit % WARP);
            }
            __syncwarp();
            int marked = window.rank_words(words);
            __syncwarp();
            for (int64_t at = row.start + lane_index(); at < row.end; at += WARP) {
                int32_t bit = row.new_column(at) - base;
                if (bit >= 0 && bit < words * WARP)
                    row.move(at, base + bit, selected,
                             to + window.before[bit / WARP] +
                                 __popc(window.bits[bit / WARP] & ((1U << bit % WARP) - 1)));
            }
            __syncwarp();
            to += marked;
            base = warp_min(next_base);
        }
    }
}

__global__ void select_dense_kernel(cv_matrix matrix, cv_selection selection, cv_matrix selected) {
    EACH_THREAD (at, selected.stored)
        cv_select_dense(&matrix, selection, at / selection.columns, at % selection.columns,
                        &selected);
}

__global__ void select_half_kernel(cv_matrix matrix, cv_selection selection, cv_matrix selected) {
    EACH_THREAD (at, selected.stored)
        cv_select_half(&matrix, selection, at / selection.columns, at % selection.columns,
                       &selected);
}

void select_entries(cv_backend *backend, const cv_matrix *matrix, cv_selection selection,
                    const cv_matrix *selected) {
    launch_shape rows = warp_each(selection.rows);
    if (!matrix->row_offsets) {
        launch(backend, matrix->type == CV_FLOAT16 ? select_half_kernel : select_dense_kernel,
               thread_each(selected->stored), *matrix, selection, *selected);
    } else if (selected->values) {
        launch(backend, selection.reorders_columns ? reorder_kernel : compact_kernel, rows, *matrix,
               selection, *selected);
    } else {
        launch(backend, measure_kernel, rows, *matrix, selection, selected->row_offsets);
        CV_RUN(backend, accumulate, selected->row_offsets, selected->rows);
    }
}

} // namespace

void selection_operations(cv_operations *operations) {
    operations->select = select_entries;
}
