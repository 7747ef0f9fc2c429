// The score loops on warpgroup products, for sm_90. For other targets they compile to nothing.
#pragma once

#include "kernels/shared/screen/score_patch.cuh"
#include "kernels/shared/screen/warpgroup.cuh"

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
constexpr bool HAS_WARPGROUPS = true;
#else
constexpr bool HAS_WARPGROUPS = false;
#endif

constexpr int PANEL = 64;                // columns
constexpr unsigned SWIZZLE_BYTES = 1024; // a tile starts at a multiple of this

// Panels of ROWS x 64 halves, in which each row's 16-byte chunks are permuted by its low bits.
template <int ROWS>
struct swizzled_layout {
    static __device__ unsigned place(unsigned row, unsigned chunk) {
        return (chunk / 8 * ROWS + row) * PANEL + (chunk ^ row) % 8 * 8;
    }
};

__device__ inline __half *align_for_swizzle(__half *shared) {
    return shared + (0 - shared_address(shared)) % SWIZZLE_BYTES / sizeof(__half);
}

// Hands a strip's sums over, 32 references at a time.
template <int STRIP, int COUNT, typename Consumer>
__device__ void consume_sums(float (&sums)[COUNT], int first, int end, Consumer &consume) {
    pin_sums(sums);
#pragma unroll
    for (int part = 0; part < COUNT / 16; part++) {
        score_patch<1, 4, STRIP> scores;
#pragma unroll
        for (int at = 0; at < 16; at++)
            scores.sums[0][at / 4][at % 4] = sums[part * 16 + at];
        if (part == 0 || first + part * 32 < end)
            consume(scores, first + part * 32);
    }
}

// For short rows: two warpgroups own 256 queries, in registers. Each waits for its own product;
// the tensor cores stay busy because four warpgroups share a multiprocessor.
template <int STEP_COUNT>
struct narrow_hopper_tiles {
    static constexpr int STEPS = STEP_COUNT;
    static constexpr int STRIPS = 2;
    static constexpr int QUERIES = 256;
    static constexpr int THREADS = 256;
    static constexpr int RESIDENT_BLOCKS = 2;
    static constexpr int REFERENCE_WARPS = 1;
    static constexpr int REFERENCES = 128;
    static constexpr int TOGETHER = STEPS <= 4 ? 128 : 64; // references whose sums fit in registers
    using layout = swizzled_layout<REFERENCES>;
    static constexpr int STAGE = (STEPS * STEP + PANEL - 1) / PANEL * PANEL * REFERENCES;

    static size_t shared_bytes(int) {
        return 2 * STAGE * sizeof(__half) + SWIZZLE_BYTES;
    }
    static __device__ int warp_first_query() {
        return static_cast<int>(threadIdx.x) / WARP * STRIPS * STEP;
    }

    template <int STRIP, typename Consumer>
    static __device__ void score_strip(const uint32_t (&own)[STEPS][STRIPS][4], uint64_t tile,
                                       int first, int end, Consumer &consume) {
        float sums[TOGETHER / 2];
        open_products();
#pragma unroll
        for (int step = 0; step < STEPS; step++)
            start_product(sums, own[step][STRIP], tile + layout::place(0, 2 * step) / 8, step > 0);
        commit_products();
        await_products<0>();
        consume_sums<STRIP>(sums, first, end, consume);
    }

    template <typename Walk, typename Consumer>
    static __device__ void run(const cv_packed &queries, const cv_packed &references,
                               __half *shared, Walk &walk, Consumer consume) {
        if constexpr (HAS_WARPGROUPS) {
            auto score_tile = [&](const auto &own, const __half *tile, int first) {
#pragma unroll 1
                for (int row = 0; row < REFERENCES; row += TOGETHER) {
                    if (row > 0 && first + row >= walk.end)
                        break;
                    uint64_t part = describe_tile(tile + row * PANEL);
                    score_strip<0>(own, part, first + row, walk.end, consume);
                    score_strip<1>(own, part, first + row, walk.end, consume);
                }
            };
            stream_tiles<narrow_hopper_tiles>(queries, references, align_for_swizzle(shared), walk,
                                              score_tile);
        }
    }
};

// For any width: two warpgroups each sum 64 x 256 scores from slices of 64 columns. While one
// slice is multiplied the one before may still be in use, and two more are on their way. The
// barrier says that this slice has arrived and that the one two back is used up.
struct wide_hopper_tiles {
    static constexpr int STRIPS = 1;
    static constexpr int QUERIES = 128;
    static constexpr int THREADS = 256;
    static constexpr int RESIDENT_BLOCKS = 1;
    static constexpr int REFERENCE_WARPS = 1;
    static constexpr int REFERENCES = 256;
    static constexpr int SLICE = PANEL;
    static constexpr int STAGES = 4;
    using layout = swizzled_layout<QUERIES + REFERENCES>;
    static constexpr int STAGE = (QUERIES + REFERENCES) * PANEL;

    static size_t shared_bytes(int) {
        return STAGES * STAGE * sizeof(__half) + SWIZZLE_BYTES;
    }
    static __device__ int warp_first_query() {
        return static_cast<int>(threadIdx.x) / WARP * STEP;
    }

    template <typename Walk, typename Consumer>
    static __device__ void run(const cv_packed &queries, const cv_packed &references,
                               __half *shared, Walk &walk, Consumer consume) {
        if constexpr (HAS_WARPGROUPS) {
            shared = align_for_swizzle(shared);
            slice_loader<wide_hopper_tiles, Walk> loader(queries, references, walk);
            loader.copy_next(shared);
            loader.copy_next(shared + STAGE);
            for (unsigned slice = 0; loader.tile >= 0;) {
                int first = loader.tile;
                float sums[REFERENCES / 2];
#pragma unroll 1
                for (int column = 0; column < loader.width; column += SLICE, slice++) {
                    const __half *stage = shared + slice % STAGES * STAGE;
                    uint64_t own = describe_tile(stage + threadIdx.x / 128 * 64 * PANEL);
                    uint64_t others = describe_tile(stage + QUERIES * PANEL);
                    await_copies<1>();
                    __syncthreads();
                    open_products();
#pragma unroll
                    for (int step = 0; step < SLICE / STEP; step++)
                        start_product(sums, own + 2 * step, others + 2 * step, column + step > 0);
                    commit_products();
                    loader.copy_next(shared + (slice + 2) % STAGES * STAGE);
                    await_products<1>();
                }
                await_products<0>();
                consume_sums<0>(sums, first, walk.end, consume);
            }
        }
    }
};
