// Putting the scores of a patch that are within their queries' limits on the lists.
#pragma once

#include "kernels/shared/screen/score_tiles.cuh"

// A block that has its queries to itself keeps their counts in shared memory.
struct own_lists {
    const cv_lists &lists;
    int64_t first_query;
    int32_t *counts;
    bool has_rivals; // other blocks append to the same lists
    int capacity;

    template <typename Patch>
    __device__ uint32_t admit(int, int, uint32_t hits) const {
        return hits;
    }
    __device__ int reserve(int own, int count) const {
        return has_rivals ? atomicAdd(lists.counts + first_query + own, count)
                          : atomicAdd(counts + own, count);
    }
    __device__ cv_candidate *entries(int own) const {
        return lists.entries + (first_query + own) * capacity;
    }
};

// Nearly every patch holds nothing, so a thread first tests just the least score of each query. It
// then makes room for all its hits before it stores any, so that it waits for the counts only once.
// `lists` knows each query by its place in the block: admit() may drop some of its hits, reserve()
// returns the first of so many slots, and entries() is its list.
template <typename Tiles, typename Patch, typename Lists>
__device__ void append_hits(const Patch &scores, int first, int end, const float *limits,
                            const Lists &lists) {
    bool any = false;
#pragma unroll
    for (int query = Patch::FIRST_QUERY; query < Patch::END_QUERY; query++)
        any |= scores.least(query) <= limits[query];
    if (!any)
        return;
    uint32_t hits[Patch::END_QUERY];
    int slots[Patch::END_QUERY];
#pragma unroll
    for (int query = Patch::FIRST_QUERY; query < Patch::END_QUERY; query++) {
        int own = Tiles::warp_first_query() + query_offset(query);
        hits[query] = scores.least(query) <= limits[query]
                          ? lists.template admit<Patch>(
                                own, first, scores.within(query, limits[query], end - first))
                          : 0;
        slots[query] = hits[query] ? lists.reserve(own, __popc(hits[query])) : 0;
    }
#pragma unroll
    for (int query = Patch::FIRST_QUERY; query < Patch::END_QUERY; query++)
#pragma unroll 1
        for (; hits[query] && slots[query] < lists.capacity; hits[query] &= hits[query] - 1) {
            int reference = __ffs(static_cast<int>(hits[query])) - 1;
            cv_candidate *entries = lists.entries(Tiles::warp_first_query() + query_offset(query));
            reinterpret_cast<int2 *>(entries)[slots[query]++] = {
                __float_as_int(scores.pick(query, reference)),
                first + Patch::reference_offset(reference)};
        }
}
