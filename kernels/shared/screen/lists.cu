// Opening the candidate lists, and shrinking them between scans.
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

} // namespace screen
