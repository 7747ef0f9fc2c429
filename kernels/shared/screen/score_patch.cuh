// What the tensor-core loops hand to the kernels that use them.
//
// A loop (a `Tiles` type) scores a block of packed queries against tiles of packed references.
// Scores never reach memory: they go to consume(patch, first_reference). A walk names the tiles:
// next(rows) gives the first reference of the next one, or a negative number when there is none,
// and from `end` on references do not matter.
#pragma once

#include "kernels/device/context.cuh"
#include "kernels/shared/screen/tensor_core.cuh"
#include "methods/shared/screen/operations.h"

constexpr int STEP = 16; // queries and columns in one step of a warp's tensor core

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
        float even = score(query, 0);
        float odd = score(query, 1);
#pragma unroll
        for (int reference = 2; reference < REFERENCES; reference += 2) {
            even = fminf(even, score(query, reference));
            odd = fminf(odd, score(query, reference + 1));
        }
        return fminf(even, odd);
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

// A warp's queries as the tensor cores want them, read straight from global memory.
template <int STEPS, int STRIPS>
__device__ void load_queries(uint32_t (&own)[STEPS][STRIPS][4], const cv_packed &queries,
                             int64_t first_query) {
    const uint2 *fours = static_cast<const uint2 *>(queries.values) +
                         (first_query + lane_index() / 4) * STEPS * 4 + lane_index() % 4;
#pragma unroll
    for (int query = 0; query < 2 * STRIPS; query++)
#pragma unroll
        for (int step = 0; step < STEPS; step++) {
            uint2 four = __ldg(fours + (query * 8 * STEPS + step) * 4);
            own[step][query / 2][query % 2] = four.x;
            own[step][query / 2][query % 2 + 2] = four.y;
        }
}

// Starts copying a tile to shared memory; Layout::place says where eight halves of a row go.
template <typename Layout, int ROWS, int COLUMNS, int THREADS>
__device__ void copy_tile(__half *shared, const __half *global, int width) {
    constexpr unsigned CHUNKS = COLUMNS / 8;
    constexpr unsigned TOGETHER = THREADS / CHUNKS / 8 * 8; // rows; each layout repeats after 8
    unsigned row = threadIdx.x / CHUNKS;
    unsigned chunk = threadIdx.x % CHUNKS;
    __half *to = shared + Layout::place(row, chunk);
    const __half *from = global + row * width + chunk * 8;
#pragma unroll
    for (int first = 0; first < ROWS; first += TOGETHER)
        if ((TOGETHER * CHUNKS == THREADS || row < TOGETHER) &&
            (first + TOGETHER <= ROWS || first + row < ROWS))
            start_copy(to + Layout::place(first, 0), from + first * width);
}

// Walks two stages of shared memory through the tiles, for loops that hold their queries in
// registers. The one barrier per tile says both that this tile has arrived and that the one before
// it is used up.
template <typename Tiles, typename Walk, typename Score>
__device__ void stream_tiles(const cv_packed &queries, const cv_packed &references, __half *shared,
                             Walk &walk, Score score_tile) {
    constexpr int WIDTH = Tiles::STEPS * STEP;
    auto copy = [&](int first, int stage) {
        if (first >= 0)
            copy_tile<typename Tiles::layout, Tiles::REFERENCES, WIDTH, Tiles::THREADS>(
                shared + stage * Tiles::STAGE,
                static_cast<const __half *>(references.values) + int64_t{first} * WIDTH, WIDTH);
        commit_copies();
    };
    int first = walk.next(Tiles::REFERENCES);
    copy(first, 0);
    uint32_t own[Tiles::STEPS][Tiles::STRIPS][4];
    load_queries(own, queries, int64_t{blockIdx.x} * Tiles::QUERIES + Tiles::warp_first_query());
    // With few references, a block mostly waits for its queries, so prefetch a later block's.
    constexpr int BLOCKS_AHEAD = 256;
    int64_t later = (int64_t{blockIdx.x} + BLOCKS_AHEAD) * Tiles::QUERIES;
    for (int line = threadIdx.x * 64;
         later + Tiles::QUERIES <= queries.rows && line < Tiles::QUERIES * WIDTH;
         line += Tiles::THREADS * 64)
        prefetch(static_cast<const __half *>(queries.values) + later * WIDTH + line);
    for (int stage = 0; first >= 0; stage ^= 1) {
        int following = walk.next(Tiles::REFERENCES);
        await_copies<0>();
        __syncthreads();
        copy(following, stage ^ 1);
        score_tile(own, shared + stage * Tiles::STAGE, first);
        first = following;
    }
}

// Loads slices of columns, of the queries and then the references, for loops that keep neither in
// registers. It runs ahead into the next tile but never two, since a row has more slices than that.
template <typename Tiles, typename Walk>
struct slice_loader {
    const __half *queries;
    const __half *references;
    int width;
    Walk &walk;
    int tile; // the first reference of the tile being copied; negative at the end
    int column = 0;

    __device__ slice_loader(const cv_packed &own, const cv_packed &others, Walk &tiles)
        : queries(static_cast<const __half *>(own.values) +
                  int64_t{blockIdx.x} * Tiles::QUERIES * own.width),
          references(static_cast<const __half *>(others.values)),
          width(static_cast<int>(own.width)), walk(tiles), tile(tiles.next(Tiles::REFERENCES)) {
    }

    __device__ void copy_next(__half *stage) {
        using layout = typename Tiles::layout;
        if (tile >= 0) {
            copy_tile<layout, Tiles::QUERIES, Tiles::SLICE, Tiles::THREADS>(stage, queries + column,
                                                                            width);
            copy_tile<layout, Tiles::REFERENCES, Tiles::SLICE, Tiles::THREADS>(
                stage + layout::place(Tiles::QUERIES, 0),
                references + int64_t{tile} * width + column, width);
            column += Tiles::SLICE;
            if (column == width) {
                column = 0;
                tile = walk.next(Tiles::REFERENCES);
            }
        }
        commit_copies();
    }
};
