// What the tensor-core loops hand to the kernels that use them.
//
// A loop (a `Tiles` type) scores a block of packed queries against tiles of packed references.
// Scores never reach memory: they go to consume(patch, first_reference), in patches of at most
// PATCH references. A walk names the tiles: next(rows) gives the first reference of the next one,
// or a negative number when there is none, and from `end` on references do not matter.
#pragma once

#include "kernels/device/context.cuh"
#include "kernels/shared/screen/tensor_core.cuh"
#include "methods/shared/screen/operations.h"

constexpr int STEP = 16; // queries and columns in one step of a warp's tensor core

constexpr int WIDE_REFERENCES = 256; // in a tile of the loops for any width

// A warp's queries come in strips of 16, and a thread sees two of each strip.
__device__ inline int query_offset(int query) {
    return query * 8 + lane_index() / 4;
}

// A thread's scores from some of its warp's strips and GROUPS x 8 references.
template <int STRIPS, int GROUPS, int FIRST_STRIP = 0>
struct score_patch {
    static constexpr int FIRST_QUERY = 2 * FIRST_STRIP;
    static constexpr int END_QUERY = 2 * (FIRST_STRIP + STRIPS);
    static constexpr int REFERENCES = 2 * GROUPS;
    float sums[STRIPS][GROUPS][4];

    __device__ float score(int query, int reference) const {
        return sums[query / 2 - FIRST_STRIP][reference / 2][query % 2 * 2 + reference % 2];
    }
    __device__ float least(int query) const {
        float chains[4];
#pragma unroll
        for (int reference = 0; reference < REFERENCES; reference++)
            chains[reference % 4] = reference < 4
                                        ? score(query, reference)
                                        : fminf(chains[reference % 4], score(query, reference));
        return fminf(fminf(chains[0], chains[1]), fminf(chains[2], chains[3]));
    }
    // A bit for each of the thread's references that scores within the limit, among the patch's
    // first `count`.
    __device__ uint32_t within(int query, float limit, int count) const {
        uint32_t bits = 0;
#pragma unroll
        for (int reference = 0; reference < REFERENCES; reference++)
            bits |= score(query, reference) <= limit ? 1U << reference : 0;
        return bits & among_first(count);
    }
    static __device__ uint32_t among_first(int count) {
        int left = min(max(count - reference_offset(0), 0), 4 * REFERENCES);
        return (1U << (left / 8 * 2 + min(left % 8, 2))) - 1;
    }
    __device__ void subtract(int reference, float amount) {
#pragma unroll
        for (int query = 0; query < 2 * STRIPS; query++)
            sums[query / 2][reference / 2][query % 2 * 2 + reference % 2] -= amount;
    }
    // `score` for a reference that is not known at compile time, without indexing registers.
    __device__ float pick(int query, int reference) const {
        float chosen = score(query, 0);
#pragma unroll
        for (int other = 1; other < REFERENCES; other++)
            chosen = other == reference ? score(query, other) : chosen;
        return chosen;
    }
    static __device__ int reference_offset(int reference) {
        return reference / 2 * 8 + lane_index() % 4 * 2 + reference % 2;
    }
};

// Where a query's column is stored for load_queries: the four of each step that one lane needs
// lie together.
__device__ inline int register_order(int column) {
    return column / STEP * STEP + column / 2 % 4 * 4 + column / 8 % 2 * 2 + column % 2;
}

extern __shared__ __align__(16) __half tile_memory[];

// A walk over one run of references.
struct whole_walk {
    int end;
    int covered;

    __device__ int next(int rows) {
        int first = covered < end ? covered : -1;
        covered += first < 0 ? 0 : rows;
        return first;
    }
};

// What a loop reads. A kernel takes it as a __grid_constant__, since the maps must stay in place.
template <typename Tiles>
struct tile_sources {
    cv_packed queries;
    cv_packed references;
    typename Tiles::maps maps;

    // The grid's layers divide the references among them, in whole tiles.
    __device__ whole_walk part_of(int begin, int end) const {
        const int tiles = (end - begin + Tiles::REFERENCES - 1) / Tiles::REFERENCES;
        const int64_t each = (tiles + gridDim.y - 1) / gridDim.y * Tiles::REFERENCES;
        return {static_cast<int>(cv_min(begin + (blockIdx.y + 1) * each, end)),
                static_cast<int>(cv_min(begin + blockIdx.y * each, end))};
    }
    __device__ int64_t first_query() const {
        return int64_t{blockIdx.x} * Tiles::QUERIES;
    }
    // The position of one of a thread's queries, if they are the block's own.
    __device__ int64_t position(int query) const {
        return first_query() + Tiles::warp_first_query() + query_offset(query);
    }
};

// Which queries a block has: a run of them, by the block's number.
template <typename Tiles>
struct own_queries {
    static constexpr bool ARE_LISTED = false;
    static constexpr bool COME_IN_ROUNDS = false;
    int64_t block = blockIdx.x;

    __device__ const __half *row(const cv_packed &packed, int own, int width) const {
        return static_cast<const __half *>(packed.values) + block * Tiles::QUERIES * width +
               own * width;
    }
    // With few references, a block mostly waits for its queries, so it prefetches a later block's.
    __device__ void prefetch_later(const cv_packed &packed, int width) const {
        constexpr int AHEAD = 256 * Tiles::QUERIES;
        if ((block + 1) * Tiles::QUERIES + AHEAD > packed.rows)
            return;
        for (int line = threadIdx.x * 64; line < Tiles::QUERIES * width;
             line += Tiles::THREADS * 64)
            prefetch(row(packed, AHEAD, width) + line);
        if (threadIdx.x < Tiles::QUERIES / 4)
            prefetch(packed.roundings + block * Tiles::QUERIES + AHEAD + 4 * threadIdx.x);
    }
};

// Or one run in each round, for a grid of only as many blocks as are resident. With few references,
// starting a block would take as long as its products. `changed` comes after a round's loads are
// started, and before its first scores.
template <typename Tiles, typename Changed>
struct rounds_of_queries : own_queries<Tiles> {
    static constexpr bool COME_IN_ROUNDS = true;
    Changed changed;

    template <typename Load>
    __device__ void next_round(Load load) {
        this->block += gridDim.x;
        load();
        changed();
    }
};

// The walk that goes with them.
struct repeated_walk : whole_walk {
    int begin;
    int rounds;

    __device__ int next(int rows) {
        if (covered >= end && rounds > 1) {
            covered = begin;
            rounds--;
        }
        return whole_walk::next(rows);
    }
};

// Whether a loop can make more than one round.
template <typename Tiles>
constexpr bool TAKES_ROUNDS = false;

// Or those at the listed positions.
struct listed_queries {
    static constexpr bool ARE_LISTED = true;
    static constexpr bool COME_IN_ROUNDS = false;
    const int32_t *positions;

    __device__ const __half *row(const cv_packed &packed, int own, int width) const {
        return static_cast<const __half *>(packed.values) + int64_t{positions[own]} * width;
    }
    __device__ void prefetch_later(const cv_packed &, int) const {
    }
};

// A warp's queries as the tensor cores want them, read straight from global memory.
template <typename Tiles, typename Queries>
__device__ void load_queries(uint32_t (&own)[Tiles::STEPS][Tiles::STRIPS][4],
                             const cv_packed &packed, Queries queries) {
    constexpr int WIDTH = Tiles::STEPS * STEP;
#pragma unroll
    for (int query = 0; query < 2 * Tiles::STRIPS; query++) {
        const __half *row =
            queries.row(packed, Tiles::warp_first_query() + query_offset(query), WIDTH);
#pragma unroll
        for (int step = 0; step < Tiles::STEPS; step++) {
            uint2 four = __ldg(reinterpret_cast<const uint2 *>(row) + lane_index() % 4 + step * 4);
            own[step][query / 2][query % 2] = four.x;
            own[step][query / 2][query % 2 + 2] = four.y;
        }
    }
    queries.prefetch_later(packed, WIDTH);
}

// The columns that hold anything, in whole multiples of `grain`.
__host__ __device__ inline int used_columns(const cv_packed &packed, int grain) {
    return (static_cast<int>(packed.columns) + 2 + grain - 1) / grain * grain;
}
