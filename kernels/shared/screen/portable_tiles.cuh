// The score loops on mma.sync, for sm_75 and later.
#pragma once

#include "kernels/shared/screen/score_patch.cuh"

// Rows with eight spare halves, which spread them over the banks.
template <int COLUMNS>
struct skewed_layout {
    static constexpr int PITCH = COLUMNS + 8;

    static __device__ unsigned place(unsigned row, unsigned chunk) {
        return row * PITCH + chunk * 8;
    }
    // Where a lane points load_fragments in 16 rows of references, or of queries.
    static __device__ unsigned reference_fragment() {
        return place(lane_index() / 16 * 8 + lane_index() % 8, lane_index() / 8 % 2);
    }
    static __device__ unsigned query_fragment() {
        return place(lane_index() % 16, lane_index() / 16);
    }
};

// Starts copying a tile to shared memory, from the rows that `row_at` gives.
template <int ROWS, int COLUMNS, int THREADS, typename RowAt>
__device__ void copy_tile(__half *shared, RowAt row_at) {
    constexpr int CHUNKS = COLUMNS / 8;
    constexpr int TOGETHER = THREADS / CHUNKS; // rows
    int row = static_cast<int>(threadIdx.x / CHUNKS);
    unsigned chunk = threadIdx.x % CHUNKS;
#pragma unroll
    for (int first = 0; first < ROWS; first += TOGETHER)
        if ((TOGETHER * CHUNKS == THREADS || row < TOGETHER) &&
            (first + TOGETHER <= ROWS || first + row < ROWS))
            start_copy(shared + skewed_layout<COLUMNS>::place(first + row, chunk),
                       row_at(first + row) + chunk * 8);
}

// These loops copy with their own threads, so they need no maps.
struct no_maps {
    no_maps(cv_backend *, const cv_packed &, const cv_packed &) {
    }
};

template <int STRIPS>
__device__ void add_step(score_patch<STRIPS, 2> &scores, const uint32_t (&queries)[STRIPS][4],
                         const uint32_t (&references)[4]) {
#pragma unroll
    for (int strip = 0; strip < STRIPS; strip++) {
        multiply_step(scores.sums[strip][0], queries[strip], references);
        multiply_step(scores.sums[strip][1], queries[strip], references + 2);
    }
}

// For short rows: a block owns 256 queries, which stay in its warps' registers.
template <int STEP_COUNT>
struct narrow_tiles {
    static constexpr int STEPS = STEP_COUNT;
    static constexpr int STRIPS = STEPS <= 4 ? 4 : 2;
    static constexpr int QUERIES = 256;
    static constexpr int THREADS = QUERIES / (STRIPS * STEP) * WARP;
    static constexpr int RESIDENT_BLOCKS = STEPS <= 4 ? 3 : 2;
    static constexpr int REFERENCE_WARPS = 1;
    static constexpr int REFERENCES = STEPS <= 4 ? 128 : 64;
    using maps = no_maps;
    using layout = skewed_layout<STEPS * STEP>;
    static constexpr int STAGE = REFERENCES * layout::PITCH;

    static size_t shared_bytes(int) {
        return 2 * STAGE * sizeof(__half);
    }
    static __device__ int warp_first_query() {
        return static_cast<int>(threadIdx.x) / WARP * STRIPS * STEP;
    }

    // The tiles pass through two stages of shared memory. The one barrier per tile says both that
    // this tile has arrived and that the one before it is used up.
    template <int PATCH, typename Queries, typename Walk, typename Consumer>
    static __device__ void run(const tile_sources<narrow_tiles> &sources, Queries queries,
                               Walk &walk, Consumer consume) {
        constexpr int WIDTH = STEPS * STEP;
        auto copy = [&](int first, int stage) {
            const __half *rows =
                static_cast<const __half *>(sources.references.values) + int64_t{first} * WIDTH;
            if (first >= 0)
                copy_tile<REFERENCES, WIDTH, THREADS>(tile_memory + stage * STAGE,
                                                      [&](int row) { return rows + row * WIDTH; });
            commit_copies();
        };
        int first = walk.next(REFERENCES);
        copy(first, 0);
        uint32_t own[STEPS][STRIPS][4];
        load_queries<narrow_tiles>(own, sources.queries, queries);
        for (int stage = 0; first >= 0; stage ^= 1) {
            int following = walk.next(REFERENCES);
            await_copies<0>();
            __syncthreads();
            copy(following, stage ^ 1);
            const __half *tile = tile_memory + stage * STAGE + layout::reference_fragment();
#pragma unroll 1
            for (int end = min(first + REFERENCES, walk.end); first < end;
                 first += STEP, tile += STEP * layout::PITCH) {
                uint32_t fragments[STEPS][4];
                score_patch<STRIPS, 2> scores = {};
#pragma unroll
                for (int step = 0; step < STEPS; step++)
                    load_fragments(fragments[step], tile + step * STEP);
#pragma unroll
                for (int step = 0; step < STEPS; step++)
                    add_step(scores, own[step], fragments[step]);
                consume(scores, first);
            }
            first = following;
        }
    }
};

// For any width: 128 queries and 256 references pass through shared memory 32 columns at a time,
// and each of eight warps sums 64 x 64 scores. The barrier says that a slice has arrived and that
// the one before it is used up.
struct wide_tiles {
    static constexpr int STRIPS = 4;
    static constexpr int QUERIES = 128;
    static constexpr int THREADS = 256;
    static constexpr int RESIDENT_BLOCKS = 1;
    static constexpr int REFERENCE_WARPS = 4;
    static constexpr int REFERENCES = WIDE_REFERENCES;
    static constexpr int PATCHES = REFERENCES / REFERENCE_WARPS / STEP;
    static constexpr int SLICE = 32;
    using maps = no_maps;
    using layout = skewed_layout<SLICE>;
    using patch = score_patch<STRIPS, 2>;
    static constexpr int STAGE = (QUERIES + REFERENCES) * layout::PITCH;

    static constexpr __host__ __device__ int stages(int major) {
        return major >= 8 ? 3 : 2; // sm_75 has 64 KB of shared memory
    }
    static size_t shared_bytes(int major) {
        return stages(major) * STAGE * sizeof(__half);
    }
    static __device__ int warp_first_query() {
        return static_cast<int>(threadIdx.x) / WARP / REFERENCE_WARPS * STRIPS * STEP;
    }
    static __device__ int warp_first_reference() {
        return static_cast<int>(threadIdx.x) / WARP % REFERENCE_WARPS * PATCHES * STEP;
    }

    static __device__ void multiply_slice(const __half *stage, patch (&scores)[PATCHES]) {
        const __half *own = stage + layout::place(warp_first_query(), 0) + layout::query_fragment();
        const __half *others = stage + layout::place(QUERIES + warp_first_reference(), 0) +
                               layout::reference_fragment();
#pragma unroll
        for (int column = 0; column < SLICE; column += STEP) {
            uint32_t queries[STRIPS][4];
            uint32_t references[PATCHES][4];
#pragma unroll
            for (int strip = 0; strip < STRIPS; strip++)
                load_fragments(queries[strip], own + strip * STEP * layout::PITCH + column);
#pragma unroll
            for (int part = 0; part < PATCHES; part++)
                load_fragments(references[part], others + part * STEP * layout::PITCH + column);
#pragma unroll
            for (int part = 0; part < PATCHES; part++)
                add_step(scores[part], queries, references[part]);
        }
    }

    template <int PATCH, typename Queries, typename Walk, typename Consumer>
    static __device__ void run(const tile_sources<wide_tiles> &sources, Queries queries, Walk &walk,
                               Consumer consume) {
#ifdef __CUDA_ARCH__
        constexpr int STAGES = stages(__CUDA_ARCH__ / 100);
#else
        constexpr int STAGES = 2;
#endif
        const int width = static_cast<int>(sources.references.width);
        const int used = used_columns(sources.references, SLICE);
        // The copies run ahead into the next tile but never two, since a row has more slices.
        int tile = walk.next(REFERENCES);
        int copied = 0;
        auto copy_next = [&](int stage) {
            __half *to = tile_memory + stage * STAGE;
            const __half *rows =
                static_cast<const __half *>(sources.references.values) + int64_t{tile} * width;
            if (tile >= 0) {
                copy_tile<QUERIES, SLICE, THREADS>(
                    to, [&](int row) { return queries.row(sources.queries, row, width) + copied; });
                copy_tile<REFERENCES, SLICE, THREADS>(to + layout::place(QUERIES, 0), [&](int row) {
                    return rows + row * width + copied;
                });
                copied = copied + SLICE < used ? copied + SLICE : 0;
                tile = copied ? tile : walk.next(REFERENCES);
            }
            commit_copies();
        };
        for (int ahead = 0; ahead < STAGES - 1; ahead++)
            copy_next(ahead);
        for (int stage = 0; tile >= 0;) {
            int first = tile + warp_first_reference();
            patch scores[PATCHES] = {};
#pragma unroll 1
            for (int column = 0; column < used; column += SLICE) {
                await_copies<STAGES - 2>();
                __syncthreads();
                copy_next(stage == 0 ? STAGES - 1 : stage - 1);
                if (first < walk.end)
                    multiply_slice(tile_memory + stage * STAGE, scores);
                stage = stage == STAGES - 1 ? 0 : stage + 1;
            }
#pragma unroll
            for (int part = 0; part < PATCHES; part++)
                if (first + part * STEP < walk.end)
                    consume(scores[part], first + part * STEP);
        }
    }
};
