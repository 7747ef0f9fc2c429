// Ranking pairs of rows in float64: 32 sums at once in the CPU's order, and a block-wide sort.
#pragma once

#include "kernels/device/context.cuh"
#include "methods/shared/ranking/operations.h"

using pair_tile = double[WARP][WARP + 1];

// A lane first owns a column, so that rows are read in whole cache lines, and then a pair, so that
// each sum runs in column order. The squares pass through `tile`, between two warp barriers.
template <typename Query, typename Reference>
__device__ double typed_pair_sums(const cv_search &search, int query, int row, int pairs,
                                  pair_tile &tile) {
    constexpr int TOGETHER = 8;
    const auto *queries = static_cast<const Query *>(search.queries.values);
    const auto *references = static_cast<const Reference *>(search.references.values);
    int columns = static_cast<int>(search.queries.columns);
    int lane = lane_index();
    double sum = 0;
    for (int first = 0; first < columns; first += WARP) {
        int column = min(first + lane, columns - 1);
        for (int group = 0; group < pairs; group += TOGETHER) {
            Query own[TOGETHER];
            Reference other[TOGETHER];
#pragma unroll
            for (int pair = 0; pair < TOGETHER; pair++) {
                int64_t from = __shfl_sync(ALL_LANES, query, group + pair);
                int64_t to = __shfl_sync(ALL_LANES, row, group + pair);
                own[pair] = __ldg(queries + from * columns + column);
                other[pair] = __ldg(references + to * columns + column);
            }
#pragma unroll
            for (int pair = 0; pair < TOGETHER; pair++)
                tile[group + pair][lane] = cv_squared_difference(own[pair], other[pair]);
        }
        __syncwarp();
        int width = lane < pairs ? min(WARP, columns - first) : 0;
#pragma unroll 8
        for (int at = 0; at < width; at++)
            sum += tile[lane][at];
        __syncwarp();
    }
    return sum;
}

// The first `pairs` lanes each bring a pair and get it ranked; the others must name valid rows.
// References are float64 unless they are the queries.
__device__ inline cv_neighbour rank_pairs(const cv_search &search, int query, int row, int pairs,
                                          pair_tile &tile) {
    double sum = search.queries.type == CV_FLOAT64
                     ? typed_pair_sums<double, double>(search, query, row, pairs, tile)
                 : search.references.type == CV_FLOAT64
                     ? typed_pair_sums<float, double>(search, query, row, pairs, tile)
                     : typed_pair_sums<float, float>(search, query, row, pairs, tile);
    bool counts = lane_index() < pairs && !(search.skip_self && row == query);
    return counts ? cv_rank_pair(&search, query, row, sum) : cv_no_neighbour();
}

constexpr int PAIR_WARPS = 4; // in a block whose lanes each own a pair

inline launch_shape pair_each(int64_t pairs) {
    return {cv_divide_up(pairs, PAIR_WARPS * WARP), PAIR_WARPS * WARP, 0, 1, true};
}

// A bitonic network whose comparisons all point one way, so that any count works without padding.
// The whole block takes part, with a barrier before each step and after the last.
static __device__ inline void sort_neighbours(cv_neighbour *pairs, uint32_t count) {
    for (uint32_t half = 1; half < count; half *= 2)
        for (uint32_t stride = half; stride > 0; stride /= 2) {
            __syncthreads();
            for (uint32_t link = threadIdx.x;; link += blockDim.x) {
                uint32_t low = 2 * link - (link & (stride - 1));
                uint32_t high = stride == half ? low ^ (2 * half - 1) : low + stride;
                if (low >= count)
                    break;
                if (high >= count)
                    continue;
                cv_neighbour first = pairs[low];
                cv_neighbour second = pairs[high];
                if (cv_nearer(second, first)) {
                    pairs[low] = second;
                    pairs[high] = first;
                }
            }
        }
    __syncthreads();
}

static __device__ inline void report(const cv_search &search, int64_t query,
                                     const cv_neighbour *sorted) {
    for (int64_t rank = threadIdx.x; rank < search.k; rank += blockDim.x)
        cv_report_neighbour(&search, query, rank, sorted[rank]);
}
