// Ranking the screen's candidates in float64.
#include "kernels/shared/ranking/pairs.cuh"
#include "kernels/shared/screen/launchers.cuh"

namespace screen {

// A block takes one query at a time. Shared memory holds a tile for each warp and then the ranked
// pairs, unless they are too many. The last barrier frees those for the next query.
__global__ void __launch_bounds__(128) refine_kernel(refinement job) {
    extern __shared__ __align__(16) pair_tile tiles[];
    const cv_search &search = job.search;
    for (int64_t position = blockIdx.x; position < job.queries.rows; position += gridDim.x) {
        int query = static_cast<int>(cv_row_id(&job.queries, position));
        int count = job.lists.counts[position];
        count = count > job.lists.capacity ? 0 : count;
        const cv_candidate *entries = job.lists.entries + position * job.lists.capacity;
        cv_neighbour *pairs = count <= job.shared_pairs
                                  ? reinterpret_cast<cv_neighbour *>(tiles + blockDim.x / WARP)
                                  : job.spill + blockIdx.x * job.lists.capacity;
        for (int first = threadIdx.x / WARP * WARP; first < count; first += blockDim.x) {
            int at = min(first + lane_index(), count - 1);
            int row = static_cast<int>(cv_row_id(&job.references, entries[at].position));
            cv_neighbour pair =
                rank_pairs(search, query, row, min(WARP, count - first), tiles[threadIdx.x / WARP]);
            if (first + lane_index() < count)
                pairs[at] = pair;
        }
        sort_neighbours(pairs, count);
        if (count >= search.k && cv_certain(&search, query, pairs[search.k - 1],
                                            *job.scaling.exponent, job.lists.radii[position]))
            report(search, query, pairs);
        else if (threadIdx.x == 0)
            cv_set_aside(job.failed, query);
        __syncthreads();
    }
}

// For k = 1, where lists are short and nothing needs sorting: two lanes own a query, and each
// keeps the nearest of every other candidate.
__global__ void refine_nearest_kernel(refinement job) {
    __shared__ pair_tile tiles[PAIR_WARPS];
    EACH_WARP (group, cv_divide_up(job.queries.rows, WARP / 2)) {
        int64_t wanted = group * (WARP / 2) + lane_index() / 2;
        int64_t position = cv_min(wanted, job.queries.rows - 1);
        int query = static_cast<int>(cv_row_id(&job.queries, position));
        if (lane_index() % 2 == 0)
            prefetch_row(job.search.queries.stored, query);
        int count = job.lists.counts[position];
        count = count > job.lists.capacity ? 0 : count;
        const cv_candidate *entries = job.lists.entries + position * job.lists.capacity;
        cv_neighbour best = cv_no_neighbour();
        for (int at = lane_index() % 2; __any_sync(ALL_LANES, at < count); at += 2) {
            int64_t row = at < count ? cv_row_id(&job.references, entries[at].position) : 0;
            cv_neighbour pair = rank_pairs(job.search, query, static_cast<int>(row), WARP,
                                           tiles[threadIdx.x / WARP]);
            if (at < count && cv_nearer(pair, best))
                best = pair;
        }
        cv_neighbour other = {__shfl_xor_sync(ALL_LANES, best.sum, 1),
                              __shfl_xor_sync(ALL_LANES, best.band, 1),
                              __shfl_xor_sync(ALL_LANES, best.row, 1)};
        best = cv_nearer(other, best) ? other : best;
        if (lane_index() % 2 || wanted != position)
            continue;
        if (cv_certain(&job.search, query, best, *job.scaling.exponent, job.lists.radii[position]))
            cv_report_neighbour(&job.search, query, 0, best);
        else
            cv_set_aside(job.failed, query);
    }
}

void refine(cv_backend *backend, const cv_search *search, cv_scaling scaling,
            const cv_packed *queries, const cv_packed *references, cv_lists lists,
            cv_row_set failed) {
    refinement job = {*search, scaling, *queries, *references, lists, failed, 0, nullptr};
    if (search->k == 1) {
        launch(backend, refine_nearest_kernel, pair_each(2 * queries->rows), job);
        return;
    }
    int warps = search->k <= 48 ? 1 : search->k <= 160 ? 2 : 4;
    job.shared_pairs = warps == 1 ? 64 : 192 * warps;
    int64_t blocks = cv_min(queries->rows, 48 / warps * gpu_of(backend)->multiprocessors);
    CV_SCRATCH_SCOPE(backend);
    if (lists.capacity > job.shared_pairs) {
        int64_t each = lists.capacity * static_cast<int64_t>(sizeof *job.spill);
        blocks = cv_max(cv_tile_budget(backend, blocks * each) / each, 1);
        job.spill = take_scratch<cv_neighbour>(backend, blocks * lists.capacity);
    }
    size_t bytes = warps * sizeof(pair_tile) + job.shared_pairs * sizeof(cv_neighbour);
    launch(backend, refine_kernel, {blocks, warps * WARP, bytes}, job);
}

} // namespace screen
