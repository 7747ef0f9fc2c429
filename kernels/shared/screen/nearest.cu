// Each row against a set of centres: which scores best, and how far apart their cells lie.
#include "kernels/shared/screen/launchers.cuh"
#include "kernels/shared/screen/score_tiles.cuh"

namespace screen {

struct best_two {
    float best = INFINITY;
    float second = INFINITY;
    int winner = 0;

    __device__ void admit(float score, int reference) {
        winner = score < best ? reference : winner;
        second = fminf(second, fmaxf(best, score));
        best = fminf(best, score);
    }
    __device__ void merge(best_two other) {
        admit(other.best, other.winner);
        second = fminf(second, other.second);
    }
    // Among the four lanes of a query. A score above another lane's second is not the second.
    __device__ void share_second() {
        for (int distance = 1; distance < 4; distance *= 2)
            second = fminf(second, __shfl_xor_sync(ALL_LANES, second, distance));
    }
};

// After so many references, most patches have no score among any of a warp's best two.
constexpr int MANY_SEEN = 1024;
constexpr int SHARING_PERIOD = 512;

template <typename Patch>
__device__ bool may_lead(const Patch &scores, const best_two *leaders) {
    bool any = false;
#pragma unroll
    for (int query = Patch::FIRST_QUERY; query < Patch::END_QUERY; query++)
        any |= scores.least(query) < leaders[query].second;
    return any;
}

// A thread keeps the best two scores of each of its queries. At the end the four lanes that share a
// query merge theirs, and pass them through the tiles' memory to one thread per query, which
// applies the bound; a barrier stands on either side of that use. Two more surround the one atomic
// addition that makes room for all the block's doubtful rows.
template <typename Tiles>
__global__ void __launch_bounds__(Tiles::THREADS, Tiles::RESIDENT_BLOCKS)
    nearest_kernel(const __grid_constant__ tile_sources<Tiles> sources, int32_t *labels,
                   float *best_scores, cv_row_set doubtful) {
    const cv_packed &queries = sources.queries;
    const cv_packed &references = sources.references;
    __shared__ int block_doubtful;
    __shared__ int block_start;
    if (threadIdx.x == 0)
        block_doubtful = 0;
    best_two leaders[2 * Tiles::STRIPS];
    whole_walk walk = {static_cast<int>(references.rows)};
    int64_t first_query = int64_t{blockIdx.x} * Tiles::QUERIES;
    prefetch(queries.roundings + cv_min(first_query + threadIdx.x, queries.rows - 1));
    Tiles::run(sources, own_queries<Tiles>{}, walk, [&](auto scores, int first) {
        using patch = decltype(scores);
        if (first >= MANY_SEEN && first % SHARING_PERIOD == 0)
            for (int query = patch::FIRST_QUERY; query < patch::END_QUERY; query++)
                leaders[query].share_second();
        if (first >= MANY_SEEN && !may_lead(scores, leaders))
            return;
#pragma unroll
        for (int reference = 0; reference < patch::REFERENCES; reference++) {
            if (reference > 0 && reference % 2 == 0 && first + reference * 4 >= walk.end)
                break;
#pragma unroll
            for (int query = patch::FIRST_QUERY; query < patch::END_QUERY; query++)
                leaders[query].admit(scores.score(query, reference),
                                     first + patch::reference_offset(reference));
        }
    });

    auto *merged = reinterpret_cast<best_two(*)[Tiles::QUERIES]>(tile_memory);
    __syncthreads();
#pragma unroll
    for (int query = 0; query < 2 * Tiles::STRIPS; query++) {
        best_two &own = leaders[query];
        for (int distance = 1; distance < 4; distance *= 2)
            own.merge({__shfl_xor_sync(ALL_LANES, own.best, distance),
                       __shfl_xor_sync(ALL_LANES, own.second, distance),
                       __shfl_xor_sync(ALL_LANES, own.winner, distance)});
        if (lane_index() % 4 == 0)
            merged[threadIdx.x / WARP % Tiles::REFERENCE_WARPS]
                  [Tiles::warp_first_query() + query_offset(query)] = own;
    }
    __syncthreads();
    constexpr int TURNS = (Tiles::QUERIES + Tiles::THREADS - 1) / Tiles::THREADS;
    int slots[TURNS];
#pragma unroll
    for (int turn = 0; turn < TURNS; turn++) {
        int own = turn * Tiles::THREADS + threadIdx.x;
        int64_t query = first_query + own;
        slots[turn] = -1;
        if (own >= Tiles::QUERIES || query >= queries.rows)
            continue;
        best_two result = merged[0][own];
        for (int warp = 1; warp < Tiles::REFERENCE_WARPS; warp++)
            result.merge(merged[warp][own]);
        labels[query] = result.winner;
        best_scores[query] = result.best;
        cv_bound bound = cv_bound_for(&queries, query, &references);
        if (doubtful.ids && !cv_clear_winner(&bound, result.best, result.second))
            slots[turn] = atomicAdd(&block_doubtful, 1);
    }
    __syncthreads();
    if (threadIdx.x == 0 && block_doubtful)
        block_start = atomicAdd(doubtful.count, block_doubtful);
    __syncthreads();
#pragma unroll
    for (int turn = 0; turn < TURNS; turn++)
        if (slots[turn] >= 0)
            doubtful.ids[block_start + slots[turn]] =
                static_cast<int32_t>(first_query + turn * Tiles::THREADS + threadIdx.x);
}

void nearest(cv_backend *backend, const cv_packed *queries, const cv_packed *references,
             int32_t *labels, float *scores, cv_row_set doubtful) {
    launch_tiles(
        backend, [](auto tiles) { return nearest_kernel<decltype(tiles)>; }, *queries, *references,
        labels, scores, doubtful);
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
        int64_t row = cv_min(int64_t{blockIdx.x} * Tiles::QUERIES + Tiles::warp_first_query() +
                                 query_offset(query),
                             rows.rows);
        bases[query] = INFINITY;
        lines[query] = 0;
        if (row < rows.rows) {
            cv_bound bound = cv_bound_for(&rows, row, &centers);
            bases[query] = cv_margin_base(&bound, own_scores[row]);
            lines[query] = labels[row] * cells;
        }
    }
    whole_walk walk = {cells};
    Tiles::run(sources, own_queries<Tiles>{}, walk, [&](auto scores, int first) {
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
        backend, [](auto tiles) { return margins_kernel<decltype(tiles)>; }, *rows, *centers,
        labels, scores, margins);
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
