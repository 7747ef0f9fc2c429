// Widening compact rows.
#include "kernels/device/context.cuh"

namespace {

// A lane loads several entries before it stores any, since narrow loads leave few bytes in flight.
template <typename From, typename To>
__device__ void widen_run(const void *from, int count, To *to) {
    constexpr int TOGETHER = 8;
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
__global__ void widen_kernel(const cv_compact_row *rows, cv_matrix block) {
    EACH_WARP (row, block.rows) {
        const cv_compact_row from = rows[row];
        const int64_t start = block.row_offsets[row];
        const auto count = static_cast<int>(block.row_offsets[row + 1] - start);
        Value *values = static_cast<Value *>(block.values) + start;
        if (cv_is_wide_row(from))
            widen_run<Value>(cv_compact_values(from), count, values);
        else
            widen_run<uint16_t>(cv_compact_values(from), count, values);
        const void *columns = cv_compact_columns(from, count, sizeof(Value));
        if (cv_has_short_columns(&block))
            widen_run<uint16_t>(columns, count, block.column_indices + start);
        else
            widen_run<int32_t>(columns, count, block.column_indices + start);
    }
}

void widen(cv_backend *backend, const cv_compact_row *rows, const cv_matrix *block) {
    launch(backend, block->type == CV_FLOAT64 ? widen_kernel<double> : widen_kernel<float>,
           warp_each(block->rows), rows, *block);
}

} // namespace

void compact_operations(cv_operations *operations) {
    operations->widen = widen;
}
