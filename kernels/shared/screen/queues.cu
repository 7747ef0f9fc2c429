// The screen's scan where each cell has a queue of queries: a block takes a tile of one queue.
#include "kernels/shared/screen/appending.cuh"
#include "kernels/shared/screen/launchers.cuh"

namespace screen {

__global__ void tasks_kernel(cv_cell_queues queues, int tile, cv_scan_task *tasks) {
    EACH_THREAD (task, cv_task_count(&queues, tile))
        tasks[task] = cv_task_at(&queues, task, tile);
}

// Other blocks append to the same lists, so the counts stay in global memory.
struct queued_lists {
    const cv_cell_queues &queues;
    const cv_lists &lists;
    const int32_t *positions;
    int capacity;

    // Drops the references that have the query's tag.
    template <typename Patch>
    __device__ uint32_t admit(int own, int first, uint32_t hits) const {
#pragma unroll 1
        for (uint32_t left = queues.query_tags ? hits : 0; left; left &= left - 1) {
            int reference = __ffs(static_cast<int>(left)) - 1;
            if (__ldg(queues.reference_tags + first + Patch::reference_offset(reference)) ==
                __ldg(queues.query_tags + positions[own]))
                hits ^= 1U << reference;
        }
        return hits;
    }
    __device__ int reserve(int own, int count) const {
        return atomicAdd(lists.counts + positions[own], count);
    }
    __device__ cv_candidate *entries(int own) const {
        return lists.entries + int64_t{positions[own]} * capacity;
    }
};

// A query whose list has overflowed takes no part. The barrier publishes the block's queries.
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
    const queued_lists block_lists = {queues, lists, positions, capacity};
    Tiles::template run<SMALL_PATCH>(
        sources, listed_queries{positions}, walk, [&](auto scores, int first) {
            append_hits<Tiles>(scores, first, task.end, limits, block_lists);
        });
}

void scan_queues(cv_backend *backend, const cv_packed *queries, const cv_packed *references,
                 const cv_cell_queues *queues, cv_lists lists) {
    CV_SCRATCH_SCOPE(backend);
    const float *limits = score_limits(backend, *queries, *references, lists, nullptr);
    with_tiles(backend, queries->width, [&](auto tiles) {
        using Tiles = decltype(tiles);
        const int64_t count = cv_task_count(queues, Tiles::QUERIES);
        auto *tasks = take_scratch<cv_scan_task>(backend, count);
        launch(backend, tasks_kernel, thread_each(count), *queues, Tiles::QUERIES, tasks);
        launch_blocks<Tiles>(backend, queue_kernel<Tiles>, count, 1, *queries, *references, *queues,
                             tasks, limits, lists);
    });
}

} // namespace screen
