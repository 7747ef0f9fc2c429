// The score loops on warpgroup products, for sm_90. For other targets they compile to nothing.
#pragma once

#include "kernels/shared/screen/tile_ring.cuh"
#include "kernels/shared/screen/warpgroup.cuh"

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
constexpr bool HAS_WARPGROUPS = true;
#else
constexpr bool HAS_WARPGROUPS = false;
#endif

// Hands a strip's sums over in patches.
template <int STRIP, int PATCH, typename Sum, int COUNT, typename Consumer>
__device__ void consume_sums(Sum (&sums)[COUNT], int first, int end, Consumer &consume) {
    constexpr int SIZE = PATCH / 2 < COUNT ? PATCH / 2 : COUNT; // sums for each thread
#pragma unroll
    for (Sum &sum : sums)
        pin_sum(sum);
#pragma unroll
    for (int part = 0; part < COUNT / SIZE; part++) {
        score_patch<1, SIZE / 4, STRIP> scores;
#pragma unroll
        for (int at = 0; at < SIZE; at++)
            scores.sums[0][at / 4][at % 4] = static_cast<float>(sums[part * SIZE + at]);
        if (first + part * 2 * SIZE < end)
            consume(scores, first + part * 2 * SIZE);
    }
}

// For short rows: warpgroups hold their queries in registers. Each waits for its own product; the
// tensor cores stay busy because four warpgroups share a multiprocessor. A block has 256 queries:
// with 128, a search of 128 columns waited for the cache, and took a tenth longer.
template <int STEP_COUNT>
struct narrow_hopper_tiles {
    static constexpr int STEPS = STEP_COUNT;
    static constexpr int STRIPS = STEPS <= 6 ? 2 : 1; // as registers allow
    static constexpr int THREADS = 512 / STRIPS;
    static constexpr int QUERIES = THREADS / WARP * STRIPS * STEP;
    static constexpr int RESIDENT_BLOCKS = 512 / THREADS;
    static constexpr int REFERENCE_WARPS = 1;
    static constexpr int REFERENCES = 128;
    static constexpr int TOGETHER = STEPS * STRIPS <= 9 ? 128 : 64; // references whose sums fit
    static constexpr int PANELS = (STEPS * STEP + PANEL - 1) / PANEL;
    static constexpr int STAGES = PANELS == 1 || RESIDENT_BLOCKS == 1 ? 4 : 2;
    using ring = tile_ring<STAGES, PANELS * PANEL * REFERENCES, THREADS / WARP>;

    struct maps {
        CUtensorMap references;

        maps(cv_backend *backend, const cv_packed &, const cv_packed &others)
            : references(map_rows(backend, others, others.width, REFERENCES)) {
        }
    };

    static size_t shared_bytes(int) {
        return ring::BYTES;
    }
    static __device__ int warp_first_query() {
        return static_cast<int>(threadIdx.x) / WARP * STRIPS * STEP;
    }

    template <int STRIP>
    static __device__ void multiply(float (&sums)[TOGETHER / 2],
                                    const uint32_t (&own)[STEPS][STRIPS][4], uint64_t tile) {
        constexpr int PANEL_STEPS = PANEL / STEP;
        open_products();
#pragma unroll
        for (int step = 0; step < STEPS; step++)
            start_product(
                sums, own[step][STRIP],
                tile + (step / PANEL_STEPS * REFERENCES * PANEL + step % PANEL_STEPS * STEP) / 8,
                step > 0);
        commit_products();
        await_products<0>();
    }

    template <int PATCH, typename Queries, typename Walk, typename Consumer>
    static __device__ void run(const tile_sources<narrow_hopper_tiles> &sources, Queries queries,
                               Walk &walk, Consumer consume) {
        if constexpr (HAS_WARPGROUPS) {
            auto fill = [&](unsigned turn, bool is_filler) {
                int first = walk.next(REFERENCES);
                if (!is_filler)
                    return;
                ring::expect(turn, first, PANELS * PANEL * REFERENCES);
#pragma unroll
                for (int panel = 0; panel < PANELS && first >= 0; panel++)
                    ring::copy(turn, panel * PANEL * REFERENCES, sources.maps.references, first,
                               panel * PANEL);
            };
            ring::open();
#pragma unroll 1
            for (unsigned turn = 0; turn < STAGES; turn++)
                fill(turn, threadIdx.x == 0);
            uint32_t own[STEPS][STRIPS][4];
            load_queries<narrow_hopper_tiles>(own, sources.queries, queries);
            int first = 0;
            for (unsigned turn = 0; (first = ring::await(turn)) >= 0; turn++) {
                if constexpr (Queries::COME_IN_ROUNDS)
                    if (turn > 0 && first == walk.begin)
                        queries.next_round([&] {
                            load_queries<narrow_hopper_tiles>(own, sources.queries, queries);
                        });
#pragma unroll 1
                for (int row = 0; row < REFERENCES; row += TOGETHER) {
                    const uint64_t part = describe_tile(ring::stage(turn) + row * PANEL);
                    float sums[TOGETHER / 2];
                    if constexpr (STRIPS == 2) {
                        multiply<1>(sums, own, part);
                        consume_sums<1, PATCH>(sums, first + row, walk.end, consume);
                    }
                    multiply<0>(sums, own, part);
                    if (row + TOGETHER == REFERENCES)
                        fill(turn, ring::leave(turn));
                    consume_sums<0, PATCH>(sums, first + row, walk.end, consume);
                }
            }
        }
    }
};

template <int STEPS>
constexpr bool TAKES_ROUNDS<narrow_hopper_tiles<STEPS>> = true;

// For any width: two warpgroups each sum 64 x 256 scores from slices of one panel. A stage holds
// a slice of the queries and then of the references. Integer sums are for rows of bytes.
template <typename Sum>
struct wide_hopper_tiles {
    static constexpr int STRIPS = 1;
    static constexpr int THREADS = 2 * WARPGROUP;
    static constexpr int QUERIES = THREADS / WARP * STEP;
    static constexpr int RESIDENT_BLOCKS = 1;
    static constexpr int REFERENCE_WARPS = 1;
    static constexpr int REFERENCES = WIDE_REFERENCES;
    static constexpr int STAGES = 4;
    using ring = tile_ring<STAGES, (QUERIES + REFERENCES) * PANEL, THREADS / WARP>;
    using sources_type = tile_sources<wide_hopper_tiles>;

    struct maps {
        CUtensorMap queries;
        CUtensorMap references;

        maps(cv_backend *backend, const cv_packed &own, const cv_packed &others)
            : queries(map_rows(backend, own, used_columns(own, STEP), QUERIES)),
              references(map_rows(backend, others, used_columns(others, STEP), REFERENCES)) {
        }
    };

    static size_t shared_bytes(int) {
        return ring::BYTES;
    }
    static __device__ int warp_first_query() {
        return static_cast<int>(threadIdx.x) / WARP * STEP;
    }

    // The engine cannot gather listed queries, so each warp copies its own, as the swizzle would.
    template <typename Queries>
    static __device__ void gather_slice(const cv_packed &packed, Queries queries, unsigned turn,
                                        int column) {
        const int chunk = lane_index() % 8;
#pragma unroll
        for (int part = 0; part < STEP / 4; part++) {
            int row = warp_first_query() + part * 4 + lane_index() / 8;
            start_copy(ring::stage(turn) + row * PANEL + (chunk ^ row) % 8 * 8,
                       queries.row(packed, row, static_cast<int>(packed.width)) + column +
                           chunk * 8);
        }
        commit_copies();
    }

    template <int PATCH, typename Queries, typename Walk, typename Consumer>
    static __device__ void run(const sources_type &sources, Queries queries, Walk &walk,
                               Consumer consume) {
        if constexpr (HAS_WARPGROUPS) {
            const int used = used_columns(sources.references, STEP);
            int tile = walk.next(REFERENCES);
            int copied = 0;
            auto fill = [&](unsigned turn, bool is_filler) {
                if (is_filler)
                    ring::expect(turn, tile,
                                 (Queries::ARE_LISTED ? REFERENCES : QUERIES + REFERENCES) * PANEL);
                if (is_filler && tile >= 0) {
                    if constexpr (!Queries::ARE_LISTED)
                        ring::copy(turn, 0, sources.maps.queries, blockIdx.x * QUERIES, copied);
                    ring::copy(turn, QUERIES * PANEL, sources.maps.references, tile, copied);
                }
                copied = copied + PANEL < used ? copied + PANEL : 0;
                tile = copied ? tile : walk.next(REFERENCES);
            };
            ring::open();
#pragma unroll 1
            for (unsigned turn = 0; turn < STAGES; turn++)
                fill(turn, threadIdx.x == 0);
            if constexpr (Queries::ARE_LISTED) {
                gather_slice(sources.queries, queries, 0, 0);
                gather_slice(sources.queries, queries, 1, PANEL);
            }

            // The warpgroup's barrier says that all its queries have arrived, and that its products
            // are done with the stage two back.
            auto enter = [&](unsigned turn, int column) {
                if constexpr (Queries::ARE_LISTED) {
                    await_copies<1>();
                    sync_warpgroup();
                    int later = column + PANEL < used ? column + 2 * PANEL : PANEL;
                    gather_slice(sources.queries, queries, turn + 2, later < used ? later : 0);
                }
                ring::await(turn);
                return describe_tile(ring::stage(turn));
            };
            const int own = threadIdx.x / WARPGROUP * 64 * PANEL / 8; // in a descriptor's units
            constexpr int OTHERS = QUERIES * PANEL / 8;
            unsigned turn = 0;
            for (int first; (first = ring::await(turn)) >= 0;) {
                Sum sums[REFERENCES / 2];
                int column = 0;
#pragma unroll 1
                for (; column + PANEL <= used; column += PANEL, turn++) {
                    const uint64_t slice = enter(turn, column);
                    open_products();
#pragma unroll
                    for (int step = 0; step < PANEL / STEP; step++)
                        start_product(sums, slice + own + 2 * step, slice + OTHERS + 2 * step,
                                      column + step > 0);
                    commit_products();
                    await_products<1>();
                    if (column > 0)
                        fill(turn - 1, ring::leave(turn - 1));
                }
                const unsigned unreleased = turn - 1;
                if (column < used) {
#pragma unroll 1
                    for (uint64_t slice = enter(turn++, column); column < used;
                         column += STEP, slice += 2) {
                        open_products();
                        start_product(sums, slice + own, slice + OTHERS, true);
                        commit_products();
                    }
                }
                await_products<0>();
#pragma unroll 1
                for (unsigned done = unreleased; done < turn; done++)
                    fill(done, ring::leave(done));
                consume_sums<0, PATCH>(sums, first, walk.end, consume);
            }
            if constexpr (Queries::ARE_LISTED)
                await_copies<0>();
        }
    }
};
