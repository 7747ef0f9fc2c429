// A float64 tile product whose every entry is accumulated in the order of the inner index, which
// no library promises.
#pragma once

#include "kernels/device/context.cuh"

constexpr int ORDERED_TILE = 64;

inline launch_shape ordered_tiles(int64_t rows, int64_t columns) {
    return {cv_divide_up(rows, ORDERED_TILE) * cv_divide_up(columns, ORDERED_TILE)};
}

// A block of 256 threads owns 64 x 64 entries and a thread 4 x 4 of them, 16 apart. Shared memory
// holds 16 inner indices of both operands, zero past the edges; one barrier waits until they are
// written and the other until they are used up.
template <typename Left, typename Right, typename Step, typename Store>
__device__ void ordered_tile(int64_t rows, int64_t columns, int64_t inner, Left left, Right right,
                             Step step, Store store) {
    constexpr int SIDE = 16;
    constexpr int OWNED = ORDERED_TILE / SIDE;
    __shared__ double lefts[SIDE][ORDERED_TILE + 1];
    __shared__ double rights[SIDE][ORDERED_TILE + 1];
    int64_t across = cv_divide_up(columns, ORDERED_TILE);
    int64_t first_row = blockIdx.x / across * ORDERED_TILE;
    int64_t first_column = blockIdx.x % across * ORDERED_TILE;
    int x = threadIdx.x % SIDE;
    int y = threadIdx.x / SIDE;
    double sums[OWNED][OWNED] = {};
    for (int64_t first = 0; first < inner; first += SIDE) {
        int64_t index = first + x;
#pragma unroll
        for (int line = y; line < ORDERED_TILE; line += SIDE) {
            bool inside = index < inner;
            lefts[x][line] = inside && first_row + line < rows ? left(first_row + line, index) : 0;
            rights[x][line] =
                inside && first_column + line < columns ? right(first_column + line, index) : 0;
        }
        __syncthreads();
        int depth = static_cast<int>(cv_min(SIDE, inner - first));
#pragma unroll 4
        for (int at = 0; at < depth; at++)
#pragma unroll
            for (int entry = 0; entry < OWNED * OWNED; entry++) {
                double &sum = sums[entry / OWNED][entry % OWNED];
                sum = step(sum, lefts[at][y + entry / OWNED * SIDE],
                           rights[at][x + entry % OWNED * SIDE]);
            }
        __syncthreads();
    }
#pragma unroll
    for (int entry = 0; entry < OWNED * OWNED; entry++) {
        int64_t row = first_row + y + entry / OWNED * SIDE;
        int64_t column = first_column + x + entry % OWNED * SIDE;
        if (row < rows && column < columns)
            store(row, column, sums[entry / OWNED][entry % OWNED]);
    }
}
