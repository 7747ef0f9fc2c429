// Each row against a set of centres: which scores best, and how far apart their cells lie.
#include "kernels/shared/screen/score_tiles.cuh"
#include "kernels/shared/screen/winners.cuh"

namespace screen {

constexpr int LEADER_PATCH = 128; // references, of which a thread has a word's worth

// Comparisons run at half the rate of multiplications, and would take longer than the products. So
// a thread compares only the least score of each patch. Where that leads, it notes by saturating
// multiplications which of the patch's scores lie within `slack` of it.
struct patch_leader {
    static constexpr float STEEP = 0x1p60F; // turns any difference of scores into 1 or more
    float slack;
    float best = INFINITY;
    float second = INFINITY; // of the other patches
    int first = 0;
    uint32_t close = 1; // a bit for each of those scores

    __device__ float ceiling() const {
        return ceiling_of(best, slack);
    }

    template <typename Patch>
    __device__ void admit(const Patch &scores, int query, int patch_first) {
        const float least = scores.least(query);
        second = fminf(second, fmaxf(best, least));
        if (!(least < best))
            return;
        best = least;
        first = patch_first;
        const float top = ceiling() * STEEP;
        float halves[2] = {0x1p23F, 0x1p23F}; // of the word, each in a float's lowest bits
#pragma unroll
        for (int reference = 0; reference < Patch::REFERENCES; reference++)
            halves[reference / 16] =
                __fmaf_rn(__saturatef(__fmaf_rn(scores.score(query, reference), -STEEP, top)),
                          static_cast<float>(1 << reference % 16), halves[reference / 16]);
        close = __byte_perm(__float_as_uint(halves[0]), __float_as_uint(halves[1]), 0x5410);
    }

    // With several close scores the winner is any of them, and the second as good as the best.
    __device__ best_two result() const {
        return {best, fminf(second, close & (close - 1) ? best : ceiling()),
                first + score_patch<1, 1>::reference_offset(__ffs(static_cast<int>(close)) - 1)};
    }
};

struct nearest_results : winners {
    bool has_earlier;  // `scores` holds the best scores against nearly the same references
    int planes;        // the warps and parts that see each query
    best_two *partial; // for each plane and query, if there are several

    // The margin that the best score is expected to need: a little over the earlier one's, or else
    // that of a poor score. Too little or too much only leaves doubt.
    __device__ float slack_for(const cv_packed &queries, int64_t query,
                               const cv_packed &references) const {
        constexpr int AHEAD = 1 << 16; // queries, about those of the resident blocks
        if (!doubtful.ids)
            return 0x1p-30F;
        query = cv_min(query, queries.rows - 1);
        const cv_rough_bound bound = cv_rough_bound_for(&queries, query, &references);
        if (has_earlier)
            prefetch(scores + cv_min(query + AHEAD, queries.rows - 1));
        const float expected = has_earlier ? scores[query] : bound.square + 2048;
        return fminf(1.06F * cv_winning_margin(&bound, expected), 0x1p30F);
    }
};

// A thread's leaders for one run of queries. Four lanes share some queries, and each does the work
// at the start and the end for one of them.
template <typename Tiles>
struct own_leaders {
    static constexpr int OWN = 2 * Tiles::STRIPS;
    const tile_sources<Tiles> &sources;
    const nearest_results &results;
    int passed; // the queries of all blocks in earlier rounds
    patch_leader leaders[OWN];

    __device__ void start() {
#pragma unroll
        for (int turn = 0; turn < OWN; turn += 4) {
            const int64_t position = passed + sources.position(turn + lane_index() % 4 % OWN);
            const float slack = results.slack_for(sources.queries, position, sources.references);
#pragma unroll
            for (int query = turn; query < turn + 4 && query < OWN; query++)
                leaders[query] = {__shfl_sync(ALL_LANES, slack, query, 4)};
        }
    }

    __device__ void finish() const {
        const cv_packed &queries = sources.queries;
        const unsigned plane =
            blockIdx.y * Tiles::REFERENCE_WARPS + threadIdx.x / WARP % Tiles::REFERENCE_WARPS;
#pragma unroll
        for (int turn = 0; turn < OWN; turn += 4) {
            const int taken = turn + lane_index() % 4;
            best_two result;
#pragma unroll
            for (int query = turn; query < turn + 4 && query < OWN; query++) {
                best_two own = leaders[query].result();
                for (int distance = 1; distance < 4; distance *= 2)
                    own.merge({__shfl_xor_sync(ALL_LANES, own.best, distance),
                               __shfl_xor_sync(ALL_LANES, own.second, distance),
                               __shfl_xor_sync(ALL_LANES, own.winner, distance)});
                result = query == taken ? own : result;
            }
            const int64_t position = passed + sources.position(taken);
            if (taken >= OWN || position >= queries.rows)
                continue;
            if (results.planes == 1)
                results.settle(queries, position, sources.references, result);
            else
                results.partial[plane * queries.rows + position] = result;
        }
    }
};

template <typename Tiles>
__global__ void __launch_bounds__(Tiles::THREADS, Tiles::RESIDENT_BLOCKS)
    nearest_kernel(const __grid_constant__ tile_sources<Tiles> sources,
                   const __grid_constant__ nearest_results results) {
    const int64_t each_round = int64_t{gridDim.x} * Tiles::QUERIES;
    const whole_walk part = sources.part_of(0, static_cast<int>(sources.references.rows));
    const unsigned later_blocks =
        cv_divide_up(sources.queries.rows, Tiles::QUERIES) - 1 - blockIdx.x;
    repeated_walk walk = {part, part.covered, static_cast<int>(1 + later_blocks / gridDim.x)};
    own_leaders<Tiles> own = {sources, results, 0, {}};
    auto changed = [&] {
        own.finish();
        own.passed += each_round;
        own.start();
    };
    own.start();
    Tiles::template run<LEADER_PATCH>(
        sources, rounds_of_queries<Tiles, decltype(changed)>{{}, changed}, walk,
        [&](auto scores, int first) {
            using patch = decltype(scores);
#pragma unroll
            for (int query = patch::FIRST_QUERY; query < patch::END_QUERY; query++)
                own.leaders[query].admit(scores, query, first);
        });
    own.finish();
}

__global__ void merge_planes_kernel(cv_packed queries, cv_packed references,
                                    nearest_results results) {
    EACH_THREAD (query, queries.rows) {
        best_two result = results.partial[query];
        for (int plane = 1; plane < results.planes; plane++)
            result.merge(results.partial[plane * queries.rows + query]);
        results.settle(queries, query, references, result);
    }
}

static void find_winners(cv_backend *backend, const cv_packed *queries, const cv_packed *references,
                         winners found, bool has_earlier) {
    with_tiles(backend, queries->width, [&](auto tiles) {
        using Tiles = decltype(tiles);
        const int parts = parts_for<Tiles>(backend, *queries, references->rows);
        nearest_results results = {found, has_earlier, parts * Tiles::REFERENCE_WARPS, nullptr};
        CV_SCRATCH_SCOPE(backend);
        if (results.planes > 1)
            results.partial = take_scratch<best_two>(backend, results.planes * queries->rows);
        int64_t blocks = cv_divide_up(queries->rows, Tiles::QUERIES);
        if (TAKES_ROUNDS<Tiles> && parts == 1)
            blocks = cv_min(blocks, gpu_of(backend)->multiprocessors * Tiles::RESIDENT_BLOCKS);
        launch_blocks<Tiles>(backend, nearest_kernel<Tiles>, blocks, parts, *queries, *references,
                             results);
        if (results.planes > 1)
            launch(backend, merge_planes_kernel, thread_each(queries->rows), *queries, *references,
                   results);
    });
}

void nearest(cv_backend *backend, const cv_packed *queries, const cv_packed *references,
             int32_t *labels, float *scores, cv_row_set doubtful) {
    find_winners(backend, queries, references, {labels, scores, doubtful}, false);
}

void nearest_again(cv_backend *backend, const cv_packed *queries, const cv_packed *references,
                   int32_t *labels, float *scores, cv_row_set doubtful) {
    if (!nearest_by_bytes(backend, *queries, *references, {labels, scores, doubtful}))
        find_winners(backend, queries, references, {labels, scores, doubtful}, true);
}

// Lowers each pair of cells' least margin. After the first few blocks a margin is seldom a new
// least, so a plain read saves most of the atomics.
template <typename Tiles>
__global__ void __launch_bounds__(Tiles::THREADS, Tiles::RESIDENT_BLOCKS)
    margins_kernel(const __grid_constant__ tile_sources<Tiles> sources, const int32_t *labels,
                   const float *own_scores, uint32_t *margins) {
    const cv_packed &rows = sources.queries;
    const cv_packed &centers = sources.references;
    int cells = static_cast<int>(centers.rows);
    float bases[2 * Tiles::STRIPS];
    int lines[2 * Tiles::STRIPS];
#pragma unroll
    for (int query = 0; query < 2 * Tiles::STRIPS; query++) {
        int64_t row = sources.position(query);
        bases[query] = INFINITY;
        lines[query] = 0;
        if (row < rows.rows) {
            cv_bound bound = cv_bound_for(&rows, row, &centers);
            bases[query] = cv_margin_base(&bound, own_scores[row]);
            lines[query] = labels[row] * cells;
        }
    }
    const whole_walk walk = sources.part_of(0, cells);
    score_own_queries(sources, walk, [&](auto scores, int first) {
        using patch = decltype(scores);
#pragma unroll
        for (int reference = 0; reference < patch::REFERENCES; reference++) {
            int cell = first + patch::reference_offset(reference);
            uint32_t least[patch::END_QUERY];
#pragma unroll
            for (int query = patch::FIRST_QUERY; query < patch::END_QUERY; query++)
                least[query] = cell < cells ? __ldcg(&margins[lines[query] + cell]) : 0;
#pragma unroll
            for (int query = patch::FIRST_QUERY; query < patch::END_QUERY; query++) {
                uint32_t margin = cv_sortable(scores.score(query, reference) - bases[query]);
                if (isfinite(bases[query]) && margin < least[query])
                    atomicMin(&margins[lines[query] + cell], margin);
            }
        }
    });
}

void cell_margins(cv_backend *backend, const cv_packed *rows, const cv_packed *centers,
                  const int32_t *labels, const float *scores, uint32_t *margins) {
    launch_tiles(
        backend, [](auto tiles) { return margins_kernel<decltype(tiles)>; }, centers->rows, *rows,
        *centers, labels, scores, margins);
}

// A warp owns a pair of cells.
__global__ void gaps_kernel(cv_packed centers, const uint32_t *query_margins,
                            const uint32_t *reference_margins, float *gaps, cv_border *borders) {
    int64_t cells = centers.rows;
    const auto *values = static_cast<const __half *>(centers.values);
    EACH_WARP (pair, cells * cells) {
        int64_t from = pair / cells;
        int64_t to = pair % cells;
        double square = 0;
        for (int64_t column = lane_index(); column < centers.columns; column += WARP)
            square += cv_squared_difference(__half2float(values[from * centers.width + column]),
                                            __half2float(values[to * centers.width + column]));
        square = warp_sum(square);
        if (lane_index() > 0)
            continue;
        uint32_t opposite = reference_margins[to * cells + from];
        gaps[pair] = from == to ? 0 : cv_cell_gap(query_margins[pair], opposite, square);
        borders[pair] = cv_border_of(from == to, opposite, square);
    }
}

void cell_gaps(cv_backend *backend, const cv_packed *centers, const uint32_t *query_margins,
               const uint32_t *reference_margins, float *gaps, cv_border *borders) {
    launch(backend, gaps_kernel, warp_each(centers->rows * centers->rows), *centers, query_margins,
           reference_margins, gaps, borders);
}

} // namespace screen
