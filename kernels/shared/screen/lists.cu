// Opening the candidate lists, shrinking them between scans, and tallying what they end with.
#include "kernels/shared/ranking/pairs.cuh"
#include "kernels/shared/screen/launchers.cuh"

namespace screen {

__global__ void open_kernel(cv_packed queries, cv_packed references, const float *scores,
                            cv_lists lists) {
    EACH_THREAD (query, queries.rows) {
        cv_bound bound = cv_bound_for(&queries, query, &references);
        lists.counts[query] = 0;
        lists.radii[query] =
            cv_opening_radius(&bound, scores ? scores + cv_row_id(&queries, query) : nullptr);
    }
}

void open_lists(cv_backend *backend, const cv_packed *queries, const cv_packed *references,
                const float *scores, cv_lists lists) {
    launch(backend, open_kernel, thread_each(queries->rows), *queries, *references, scores, lists);
}

__global__ void prune_kernel(cv_pruning job) {
    EACH_THREAD (query, job.queries.rows)
        cv_prune_lists(&job, query);
}

void prune_lists(cv_backend *backend, int64_t count, const cv_pruning *job) {
    launch(backend, prune_kernel, thread_each(count), *job);
}

// The score at this rank, from 1, found by the whole warp. It halves the range of the scores' bits
// and stops as soon as exactly `rank` lie below the middle.
__device__ float score_at_rank(const cv_candidate *entries, int count, int rank) {
    constexpr int HELD = 2; // per lane, which covers most lists for small k
    uint32_t held[HELD];
#pragma unroll
    for (int part = 0; part < HELD; part++) {
        int at = part * WARP + lane_index();
        held[part] = at < count ? cv_sortable(entries[at].score) : UINT32_MAX;
    }
    auto each_key = [&](auto visit) {
#pragma unroll
        for (uint32_t key : held)
            visit(key);
        for (int first = HELD * WARP; first < count; first += WARP) {
            int at = first + lane_index();
            visit(at < count ? cv_sortable(entries[at].score) : UINT32_MAX);
        }
    };
    auto largest_up_to = [&](uint32_t bound) {
        uint32_t largest = 0;
        each_key([&](uint32_t key) { largest = key <= bound ? max(largest, key) : largest; });
        return warp_max(largest);
    };
    uint32_t low = UINT32_MAX;
    each_key([&](uint32_t key) { low = min(low, key); });
    low = warp_min(low);
    uint32_t high = largest_up_to(UINT32_MAX - 1);
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        int below = 0;
        each_key([&](uint32_t key) { below += __popc(__ballot_sync(ALL_LANES, key <= middle)); });
        if (below == rank)
            return cv_from_sortable(largest_up_to(middle));
        low = below < rank ? middle + 1 : low;
        high = below < rank ? high : middle;
    }
    return cv_from_sortable(low);
}

// Compacts in place: a pass writes only where it or an earlier one has already read.
__device__ int keep_within(cv_candidate *entries, int count, float limit) {
    int kept = 0;
    for (int first = 0; first < count; first += WARP) {
        int at = first + lane_index();
        cv_candidate entry = at < count ? entries[at] : cv_candidate{NAN, 0};
        uint32_t keeping = __ballot_sync(ALL_LANES, entry.score <= limit);
        if (entry.score <= limit)
            entries[kept + __popc(keeping & ((1U << lane_index()) - 1))] = entry;
        kept += __popc(keeping);
    }
    return kept;
}

// A warp owns eight queries. It works on their lists together, one after another, but each of
// eight lanes works out one query's bound, since float64 is slow on most GPUs.
constexpr int WARP_QUERIES = 8;

__global__ void tighten_kernel(cv_packed queries, cv_packed references, int rank, cv_lists lists) {
    EACH_WARP (group, cv_divide_up(queries.rows, WARP_QUERIES)) {
        cv_candidate *entries = lists.entries + group * WARP_QUERIES * lists.capacity;
        int64_t query = group * WARP_QUERIES + lane_index();
        bool owner = lane_index() < WARP_QUERIES && query < queries.rows;
        int count = owner ? lists.counts[query] : 0;
        if (count > lists.capacity) {
            lists.radii[query] = -1;
            lists.counts[query] = count = 0;
        }
        uint32_t ready = __ballot_sync(ALL_LANES, count >= rank);
        float score = 0;
        for (uint32_t left = ready; left; left &= left - 1) {
            int lane = __ffs(static_cast<int>(left)) - 1;
            float found = score_at_rank(entries + lane * lists.capacity,
                                        __shfl_sync(ALL_LANES, count, lane), rank);
            score = lane == lane_index() ? found : score;
        }
        float limit = 0;
        if (count >= rank) {
            cv_bound bound = cv_bound_for(&queries, query, &references);
            double radius = fmin(lists.radii[query], cv_radius_of(&bound, score));
            lists.radii[query] = radius;
            limit = cv_score_limit(&bound, radius);
        }
        for (uint32_t left = ready; left; left &= left - 1) {
            int lane = __ffs(static_cast<int>(left)) - 1;
            int kept =
                keep_within(entries + lane * lists.capacity, __shfl_sync(ALL_LANES, count, lane),
                            __shfl_sync(ALL_LANES, limit, lane));
            if (lane == lane_index())
                lists.counts[query] = kept;
        }
    }
}

void tighten(cv_backend *backend, const cv_packed *queries, const cv_packed *references,
             int64_t rank, cv_lists lists) {
    launch(backend, tighten_kernel, warp_each(cv_divide_up(queries->rows, WARP_QUERIES)), *queries,
           *references, static_cast<int>(rank), lists);
}

struct list_split {
    int clear;    // entries that are neighbours by their scores alone
    int tallied;  // this lane's share of those that count
    int doubtful; // entries that only float64 can place
};

// Lists the rows of the doubtful entries in `pairs`.
__device__ list_split split_list(const refinement &job, const cv_candidate *entries, int count,
                                 float clear_score, float limit, cv_neighbour *pairs) {
    list_split split = {};
    for (int first = 0; first < count; first += WARP) {
        int at = first + lane_index();
        cv_candidate entry = at < count ? entries[at] : cv_candidate{NAN, 0};
        int64_t row = entry.score <= limit ? cv_row_id(&job.references, entry.position) : 0;
        bool is_clear = entry.score <= clear_score;
        bool is_doubtful = !is_clear && entry.score <= limit;
        uint32_t doubtful = __ballot_sync(ALL_LANES, is_doubtful);
        if (is_doubtful)
            pairs[split.doubtful + __popc(doubtful & ((1U << lane_index()) - 1))].row =
                static_cast<int32_t>(row);
        split.clear += __popc(__ballot_sync(ALL_LANES, is_clear));
        split.tallied += is_clear && row >= job.search.first_tallied;
        split.doubtful += __popc(doubtful);
    }
    return split;
}

// Ranks the doubtful pairs by counting those nearer, which beats a sort for the usual few dozen.
// Returns whether the k-th neighbour is certain.
__device__ bool settle_doubts(const refinement &job, int query, double radius, list_split &split,
                              cv_neighbour *pairs, pair_tile &tile) {
    for (int first = 0; first < split.doubtful; first += WARP) {
        int row = pairs[min(first + lane_index(), split.doubtful - 1)].row;
        cv_neighbour pair =
            rank_candidates(job.search, query, row, min(WARP, split.doubtful - first), tile);
        if (first + lane_index() < split.doubtful)
            pairs[first + lane_index()] = pair;
    }
    __syncwarp();
    bool is_certain = false;
    for (int at = lane_index(); at < split.doubtful; at += WARP) {
        cv_neighbour own = pairs[at];
        int rank = split.clear + 1;
        for (int other = 0; other < split.doubtful; other++)
            rank += cv_nearer(pairs[other], own);
        split.tallied += rank <= job.search.k && own.row >= job.search.first_tallied;
        is_certain |= rank == job.search.k &&
                      cv_certain(&job.search, query, own, *job.scaling.exponent, radius);
    }
    return __any_sync(ALL_LANES, is_certain);
}

// A warp takes one query at a time. Its barriers hand `pairs` from the lanes that write them to
// those that read them, and back.
__global__ void __launch_bounds__(PAIR_WARPS *WARP) tally_kernel(refinement job) {
    __shared__ pair_tile tiles[PAIR_WARPS];
    cv_neighbour *pairs = job.spill + thread_index() / WARP * job.lists.capacity;
    EACH_WARP (position, job.queries.rows) {
        int query = static_cast<int>(cv_row_id(&job.queries, position));
        int count = job.lists.counts[position];
        const cv_candidate *entries = job.lists.entries + position * job.lists.capacity;
        list_split split = {};
        bool is_certain = count >= job.search.k && count <= job.lists.capacity;
        if (is_certain) {
            float score = score_at_rank(entries, count, static_cast<int>(job.search.k));
            cv_bound bound = cv_bound_for(&job.queries, position, &job.references);
            double radius = fmin(job.lists.radii[position], cv_radius_of(&bound, score));
            __syncwarp();
            split = split_list(job, entries, count, cv_clear_score(&bound, score, radius),
                               cv_score_limit(&bound, radius), pairs);
            __syncwarp();
            is_certain = settle_doubts(job, query, radius, split, pairs, tiles[threadIdx.x / WARP]);
        }
        int tallied = warp_sum(split.tallied);
        if (lane_index() == 0 && is_certain)
            job.search.tallies[query] = tallied;
        else if (lane_index() == 0)
            cv_set_aside(job.failed, query);
    }
}

void tally(cv_backend *backend, const cv_search *search, cv_scaling scaling,
           const cv_packed *queries, const cv_packed *references, cv_lists lists,
           cv_row_set failed) {
    constexpr int RESIDENT_BLOCKS = 6; // as many as have room for their tiles
    int64_t blocks = cv_min(cv_divide_up(queries->rows, PAIR_WARPS),
                            RESIDENT_BLOCKS * gpu_of(backend)->multiprocessors);
    int64_t each = PAIR_WARPS * lists.capacity * static_cast<int64_t>(sizeof(cv_neighbour));
    blocks = cv_max(cv_tile_budget(backend, blocks * each) / each, 1);
    CV_SCRATCH_SCOPE(backend);
    auto *pairs = take_scratch<cv_neighbour>(backend, blocks * PAIR_WARPS * lists.capacity);
    launch(backend, tally_kernel, {blocks, PAIR_WARPS * WARP},
           refinement{*search, scaling, *queries, *references, lists, failed, 0, pairs});
}

} // namespace screen
