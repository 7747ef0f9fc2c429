// Ranking pairs of rows in float64: 32 sums at once in the CPU's order, and a block-wide sort.
#pragma once

#include "kernels/device/context.cuh"
#include "methods/shared/ranking/operations.h"

using pair_tile = double[WARP][WARP + 1];

// The correctly rounded quotient (Brisebarre, Muller and Raina, 2004), without a division's branch,
// which would keep rows from overlapping. Underflow spoils only quotients too small to change a
// sum.
__device__ inline double quotient(double dividend, double divisor, double inverse) {
    const double guess = dividend * inverse;
    return fma(fma(-guess, divisor, dividend), inverse, guess);
}

// The coordinate for a stored value, or the height past the stored columns.
__device__ inline double placed_value(double value, const cv_placing &placing, bool is_stored) {
    const double coordinate = quotient(value * placing.scale, placing.divisor, placing.inverse);
    return is_stored ? coordinate : placing.height;
}

// One column of the rows that some lanes name. Loading and decoding are apart, so that the loads
// of both sides of the pairs are in flight together.
template <int ROWS>
struct column_values {
    int rows[ROWS];
    double values[ROWS]; // until decoded, the stored bits

    template <typename Word>
    __device__ void load_words(const cv_matrix &stored, int column) {
        const Word *words = static_cast<const Word *>(stored.values) + column;
#pragma unroll
        for (int at = 0; at < ROWS; at++)
            values[at] = cv_from_bits(__ldg(words + int64_t{rows[at]} * stored.columns));
    }

    __device__ void load(const cv_points &points, int row, int first_lane, int column) {
#pragma unroll
        for (int at = 0; at < ROWS; at++)
            rows[at] = __shfl_sync(ALL_LANES, row, first_lane + at);
        column = min(column, static_cast<int>(points.stored.columns) - 1);
        if (points.stored.type == CV_FLOAT64)
            load_words<uint64_t>(points.stored, column);
        else if (points.stored.type == CV_FLOAT32)
            load_words<uint32_t>(points.stored, column);
        else
            load_words<uint16_t>(points.stored, column);
    }

    // Gives what cv_coordinate would, or without `placed` the stored values.
    __device__ void decode(const cv_points &points, bool placed, int column) {
        if (points.stored.type == CV_FLOAT32)
#pragma unroll
            for (double &value : values)
                value = cv_float_from_bits(static_cast<uint32_t>(cv_bits(value)));
        else if (points.stored.type == CV_FLOAT16)
#pragma unroll
            for (double &value : values)
                value = cv_half_value(static_cast<uint16_t>(cv_bits(value)));
        if (!placed || !points.placings)
            return;
#pragma unroll
        for (int at = 0; at < ROWS; at++) {
            const auto *placing = reinterpret_cast<const double2 *>(points.placings + rows[at]);
            const auto [scale, divisor] = __ldg(placing);
            const auto [inverse, height] = __ldg(placing + 1);
            values[at] = placed_value(values[at], {scale, divisor, inverse, height},
                                      column < points.stored.columns);
        }
    }
};

constexpr int PAIR_GROUP = 8; // pairs whose loads are in flight together

__device__ inline int summed_columns(const cv_search &search) {
    const cv_points &points = search.queries;
    return static_cast<int>(search.metric == CV_DOT ? points.stored.columns : points.columns);
}

__device__ inline cv_neighbour ranked_pair(const cv_search &search, int query, int row, int pairs,
                                           double sum) {
    const bool counts = lane_index() < pairs && !(search.skip_self && row == query);
    return counts ? cv_rank_pair(&search, query, row, sum) : cv_no_neighbour();
}

// The first `pairs` lanes each bring a pair and get it ranked; the others must name valid rows.
// A lane first owns a column, so that rows are read in whole cache lines, and then a pair, so that
// each sum runs in column order. The terms pass through `tile`, between two warp barriers.
__device__ inline cv_neighbour rank_pairs(const cv_search &search, int query, int row, int pairs,
                                          pair_tile &tile) {
    const bool placed = search.metric != CV_DOT;
    const int columns = summed_columns(search);
    const int lane = lane_index();
    double sum = 0;
    for (int first = 0; first < columns; first += WARP) {
#pragma unroll 1
        for (int group = 0; group < pairs; group += PAIR_GROUP) {
            column_values<PAIR_GROUP> own;
            column_values<PAIR_GROUP> other;
            own.load(search.queries, query, group, first + lane);
            other.load(search.references, row, group, first + lane);
            own.decode(search.queries, placed, first + lane);
            other.decode(search.references, placed, first + lane);
#pragma unroll
            for (int pair = 0; pair < PAIR_GROUP; pair++)
                tile[group + pair][lane] =
                    cv_pair_term(search.metric, own.values[pair], other.values[pair]);
        }
        __syncwarp();
        const int width = lane < pairs ? min(WARP, columns - first) : 0;
#pragma unroll 8
        for (int at = 0; at < width; at++)
            sum += tile[lane][at];
        __syncwarp();
    }
    return ranked_pair(search, query, row, pairs, sum);
}

// The same where all lanes bring one query, which is then read only once, into the tile's spare
// column. The rows pass through the tile as stored, so that a lane reads just one row's placing.
__device__ inline cv_neighbour rank_candidates(const cv_search &search, int query, int row,
                                               int pairs, pair_tile &tile) {
    const bool placed = search.metric != CV_DOT && search.references.placings;
    const cv_placing placing = placed ? search.references.placings[row] : cv_placing{};
    const int columns = summed_columns(search);
    const int lane = lane_index();
    double sum = 0;
    for (int first = 0; first < columns; first += WARP) {
        column_values<1> own;
        own.load(search.queries, query, 0, first + lane);
#pragma unroll 1
        for (int group = 0; group < pairs; group += PAIR_GROUP) {
            column_values<PAIR_GROUP> other;
            other.load(search.references, row, group, first + lane);
            other.decode(search.references, false, first + lane);
#pragma unroll
            for (int pair = 0; pair < PAIR_GROUP; pair++)
                tile[group + pair][lane] = other.values[pair];
        }
        own.decode(search.queries, search.metric != CV_DOT, first + lane);
        tile[lane][WARP] = own.values[0];
        __syncwarp();
        const int width = lane < pairs ? min(WARP, columns - first) : 0;
        const int stored = static_cast<int>(search.references.stored.columns) - first;
        if (placed) {
#pragma unroll 8
            for (int at = 0; at < width; at++)
                sum += cv_squared_difference(tile[at][WARP],
                                             placed_value(tile[lane][at], placing, at < stored));
        } else {
#pragma unroll 8
            for (int at = 0; at < width; at++)
                sum += cv_pair_term(search.metric, tile[at][WARP], tile[lane][at]);
        }
        __syncwarp();
    }
    return ranked_pair(search, query, row, pairs, sum);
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
