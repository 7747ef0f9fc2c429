// Widening compact rows.
#include "kernels/device/context.cuh"

namespace {

// A lane loads several entries before it stores any, since narrow loads leave few bytes in flight.
constexpr int TOGETHER = 8;

template <typename From, typename To>
__device__ void widen_run(const void *from, int count, To *to) {
    for (int first = lane_index(); first < count; first += TOGETHER * WARP) {
        From loaded[TOGETHER];
#pragma unroll
        for (int turn = 0; turn < TOGETHER; turn++)
            if (first + turn * WARP < count)
                loaded[turn] = __ldcs(static_cast<const From *>(from) + first + turn * WARP);
#pragma unroll
        for (int turn = 0; turn < TOGETHER; turn++)
            if (first + turn * WARP < count)
                to[first + turn * WARP] = loaded[turn];
    }
}

// A warp owns a row.
template <typename Value>
__global__ void widen_kernel(cv_compact_rows rows, cv_matrix block) {
    EACH_WARP (row, block.rows) {
        const cv_compact_row from = rows.rows[row].row;
        const auto count = static_cast<int>(rows.rows[row].length);
        const int64_t start = block.row_offsets[row];
        Value *values = static_cast<Value *>(block.values) + start;
        if (cv_is_wide_row(from))
            widen_run<Value>(cv_compact_values(from), count, values);
        else
            widen_run<uint16_t>(cv_compact_values(from), count, values);
        const void *columns = cv_compact_columns(from, count, sizeof(Value));
        if (cv_has_short_columns(&rows.shape))
            widen_run<uint16_t>(columns, count, block.column_indices + start);
        else
            widen_run<int32_t>(columns, count, block.column_indices + start);
    }
}

// A ballot tells each lane how many kept entries come before its own.
template <typename From, typename Column, typename To>
__device__ void select_run(cv_listed_row from, const int32_t *map, To *values, int32_t *columns) {
    const auto count = static_cast<int>(from.length);
    const auto *old_values = static_cast<const From *>(cv_compact_values(from.row));
    const auto *old_columns =
        static_cast<const Column *>(cv_compact_columns(from.row, count, sizeof(To)));
    for (int first = 0, to = 0; first < count; first += TOGETHER * WARP) {
        From loaded[TOGETHER];
        int32_t places[TOGETHER];
#pragma unroll
        for (int turn = 0; turn < TOGETHER; turn++) {
            const int at = min(first + turn * WARP + lane_index(), count - 1);
            loaded[turn] = __ldcs(old_values + at);
            places[turn] = __ldg(map + __ldcs(old_columns + at));
        }
#pragma unroll
        for (int turn = 0; turn < TOGETHER; turn++) {
            const bool keeps = first + turn * WARP + lane_index() < count && places[turn] >= 0;
            const unsigned kept = __ballot_sync(ALL_LANES, keeps);
            const int own = to + __popc(kept & ((1U << lane_index()) - 1));
            if (keeps) {
                values[own] = loaded[turn];
                columns[own] = places[turn];
            }
            to += __popc(kept);
        }
    }
}

// A warp owns a row.
template <typename Value, typename Column>
__global__ void widen_selected_kernel(cv_compact_rows rows, cv_matrix block) {
    EACH_WARP (row, block.rows) {
        const cv_listed_row from = rows.rows[row];
        Value *values = static_cast<Value *>(block.values) + block.row_offsets[row];
        int32_t *columns = block.column_indices + block.row_offsets[row];
        if (cv_is_wide_row(from.row))
            select_run<Value, Column>(from, rows.column_map, values, columns);
        else
            select_run<uint16_t, Column>(from, rows.column_map, values, columns);
    }
}

template <typename Value>
auto kernel_for(const cv_compact_rows &rows) {
    if (!rows.column_map)
        return widen_kernel<Value>;
    return cv_has_short_columns(&rows.shape) ? widen_selected_kernel<Value, uint16_t>
                                             : widen_selected_kernel<Value, int32_t>;
}

void widen(cv_backend *backend, cv_compact_rows rows, const cv_matrix *block) {
    launch(backend, block->type == CV_FLOAT64 ? kernel_for<double>(rows) : kernel_for<float>(rows),
           warp_each(block->rows), rows, *block);
}

// A warp owns a row.
__global__ void count_kept_kernel(cv_compact_rows rows, const uint32_t *bits, int32_t *lengths) {
    EACH_WARP (row, rows.shape.rows) {
        const cv_listed_row from = rows.rows[row];
        int32_t length = 0;
#pragma unroll TOGETHER
        for (int64_t at = lane_index(); at < from.length; at += WARP)
            length += cv_bit_at(bits, cv_compact_column(&rows, from, at));
        length = warp_sum(length);
        if (lane_index() == 0)
            lengths[row] = length;
    }
}

void count_kept(cv_backend *backend, cv_compact_rows rows, const uint32_t *bits, int32_t *lengths) {
    launch(backend, count_kept_kernel, warp_each(rows.shape.rows), rows, bits, lengths);
}

} // namespace

void compact_operations(cv_operations *operations) {
    operations->widen = widen;
    operations->count_kept = count_kept;
}
