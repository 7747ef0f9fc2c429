// The screen's scan where each cell has a queue of queries: a block takes a tile of one queue.
#include "kernels/shared/screen/launchers.cuh"
#include "kernels/shared/screen/score_tiles.cuh"

namespace screen {

__global__ void limits_kernel(cv_packed queries, cv_packed references, cv_lists lists,
                              float *limits) {
    EACH_THREAD (query, queries.rows) {
        cv_bound bound = cv_bound_for(&queries, query, &references);
        limits[query] = cv_score_limit(&bound, lists.radii[query]);
    }
}

__global__ void tasks_kernel(cv_cell_queues queues, int tile, cv_scan_task *tasks) {
    EACH_THREAD (task, cv_task_count(&queues, tile))
        tasks[task] = cv_task_at(&queues, task, tile);
}

// Drops from `hits` the references that have the query's tag.
template <typename Patch>
__device__ uint32_t without_tagged(const cv_cell_queues &queues, int query, int first,
                                   uint32_t hits) {
    int tag = __ldg(queues.query_tags + query);
#pragma unroll 1
    for (uint32_t left = hits; left; left &= left - 1) {
        int reference = __ffs(static_cast<int>(left)) - 1;
        if (__ldg(queues.reference_tags + first + Patch::reference_offset(reference)) == tag)
            hits ^= 1U << reference;
    }
    return hits;
}

// Other blocks append to the same lists, so the counts stay in global memory. A thread makes room
// for all its hits in a patch before it stores any, so that it waits for that memory only once.
// The barrier publishes the block's queries.
template <typename Tiles>
__global__ void __launch_bounds__(Tiles::THREADS, Tiles::RESIDENT_BLOCKS)
    queue_kernel(const __grid_constant__ tile_sources<Tiles> sources, cv_cell_queues queues,
                 const cv_scan_task *tasks, const float *query_limits, cv_lists lists) {
    __shared__ int32_t positions[Tiles::QUERIES];
    const cv_scan_task task = tasks[blockIdx.x];
    if (task.queries <= 0)
        return;
    for (int own = threadIdx.x; own < Tiles::QUERIES; own += Tiles::THREADS)
        positions[own] = cv_queued_query(&queues, task.first_slot + min(own, task.queries - 1));
    __syncthreads();
    const int capacity = static_cast<int>(lists.capacity);
    float limits[2 * Tiles::STRIPS];
#pragma unroll
    for (int query = 0; query < 2 * Tiles::STRIPS; query++) {
        int own = Tiles::warp_first_query() + query_offset(query);
        float limit = __ldg(query_limits + positions[own]);
        bool has_room = __ldcg(lists.counts + positions[own]) <= capacity;
        limits[query] = own < task.queries && has_room ? limit : NAN;
    }

    whole_walk walk = {task.end, task.begin};
    auto consume = [&](auto scores, int first) {
        using patch = decltype(scores);
        bool any = false;
#pragma unroll
        for (int query = patch::FIRST_QUERY; query < patch::END_QUERY; query++)
            any |= scores.least(query) <= limits[query];
        if (!any)
            return;
        uint32_t hits[patch::END_QUERY];
        int slots[patch::END_QUERY];
#pragma unroll
        for (int query = patch::FIRST_QUERY; query < patch::END_QUERY; query++) {
            int position = positions[Tiles::warp_first_query() + query_offset(query)];
            hits[query] = scores.within(query, limits[query], task.end - first);
            if (queues.query_tags && hits[query])
                hits[query] = without_tagged<patch>(queues, position, first, hits[query]);
            slots[query] =
                hits[query] ? atomicAdd(lists.counts + position, __popc(hits[query])) : 0;
        }
#pragma unroll
        for (int query = patch::FIRST_QUERY; query < patch::END_QUERY; query++) {
            if (!hits[query])
                continue;
            int position = positions[Tiles::warp_first_query() + query_offset(query)];
            int2 *entries = reinterpret_cast<int2 *>(lists.entries) + int64_t{position} * capacity;
#pragma unroll 1
            for (; hits[query] && slots[query] < capacity; hits[query] &= hits[query] - 1) {
                int reference = __ffs(static_cast<int>(hits[query])) - 1;
                entries[slots[query]++] = {__float_as_int(scores.pick(query, reference)),
                                           first + patch::reference_offset(reference)};
            }
            if (hits[query]) // the list has overflowed
                limits[query] = NAN;
        }
    };
    Tiles::run(sources, listed_queries{positions}, walk, consume);
}

void scan_queues(cv_backend *backend, const cv_packed *queries, const cv_packed *references,
                 const cv_cell_queues *queues, cv_lists lists) {
    CV_SCRATCH_SCOPE(backend);
    auto *limits = take_scratch<float>(backend, queries->rows);
    launch(backend, limits_kernel, thread_each(queries->rows), *queries, *references, lists,
           limits);
    with_tiles(backend, queries->width, [&](auto tiles) {
        using Tiles = decltype(tiles);
        const int64_t count = cv_task_count(queues, Tiles::QUERIES);
        auto *tasks = take_scratch<cv_scan_task>(backend, count);
        launch(backend, tasks_kernel, thread_each(count), *queues, Tiles::QUERIES, tasks);
        launch_blocks<Tiles>(backend, queue_kernel<Tiles>, count, *queries, *references, *queues,
                             tasks, limits, lists);
    });
}

} // namespace screen
