// The screen's scan where the queries are the references. Each pair in the run is scored once, by
// the earlier of the two, and goes on either list. docs/exactness.md shows that the bound holds for
// a score that is turned round.
#include "kernels/shared/screen/appending.cuh"
#include "kernels/shared/screen/launchers.cuh"

namespace screen {

struct mutual_lists {
    const cv_lists &lists;
    int first_query;
    int begin; // of the run
    int end;
    int capacity;

    __device__ bool is_in_run(int position) const {
        return position >= begin && position < end;
    }
    // An earlier row of the run lists this query itself.
    template <typename Patch>
    __device__ uint32_t admit(int own, int first, uint32_t hits) const {
        return is_in_run(first_query + own) ? hits & ~Patch::among_first(first_query + own - first)
                                            : hits;
    }
    __device__ int reserve(int own, int count) const {
        return atomicAdd(lists.counts + first_query + own, count);
    }
    __device__ cv_candidate *entries(int own) const {
        return lists.entries + int64_t{first_query + own} * capacity;
    }
    __device__ void append(int position, cv_candidate entry) const {
        int slot = atomicAdd(lists.counts + position, 1);
        if (slot < capacity)
            lists.entries[int64_t{position} * capacity + slot] = entry;
    }
};

template <typename Tiles>
__global__ void __launch_bounds__(Tiles::THREADS, Tiles::RESIDENT_BLOCKS)
    mutual_kernel(const __grid_constant__ tile_sources<Tiles> sources, cv_cells cells,
                  const float *query_limits, const float *pair_limits, cv_lists lists) {
    const cv_rounding *roundings = sources.queries.roundings;
    const int first_query = static_cast<int>(sources.first_query());
    const mutual_lists both = {lists, first_query, cells.starts[0], cells.starts[cells.count],
                               static_cast<int>(lists.capacity)};
    whole_walk walk = sources.part_of(both.begin, both.end);
    if (both.is_in_run(first_query) && both.is_in_run(first_query + Tiles::QUERIES - 1))
        walk.covered = max(walk.covered, first_query);
    if (walk.covered >= walk.end)
        return;
    float limits[2 * Tiles::STRIPS];
    float halves[2 * Tiles::STRIPS]; // of the squares; NaN for a query that nobody lists
#pragma unroll
    for (int query = 0; query < 2 * Tiles::STRIPS; query++) {
        const int position = static_cast<int>(sources.position(query));
        limits[query] = query_limits[position];
        halves[query] =
            both.is_in_run(position) ? static_cast<float>(roundings[position].square / 2) : NAN;
    }

    score_own_queries(sources, walk, [&](auto scores, int first) {
        using patch = decltype(scores);
        asm volatile("prefetch.global.L1 [%0];" ::"l"(
            pair_limits + min(first + Tiles::REFERENCES, walk.end) + lane_index()));
        patch excesses = scores;
#pragma unroll
        for (int reference = 0; reference < patch::REFERENCES; reference++)
            excesses.subtract(reference,
                              __ldg(pair_limits + first + patch::reference_offset(reference)));
        append_hits<Tiles>(scores, first, walk.end, limits, both);
#pragma unroll
        for (int query = patch::FIRST_QUERY; query < patch::END_QUERY; query++) {
            if (!(excesses.least(query) <= -halves[query]))
                continue;
            const int position = static_cast<int>(sources.position(query));
            uint32_t hits = excesses.within(query, -halves[query], walk.end - first) &
                            ~patch::among_first(position + 1 - first);
#pragma unroll 1
            for (; hits; hits &= hits - 1) {
                const int reference = __ffs(static_cast<int>(hits)) - 1;
                const int other = first + patch::reference_offset(reference);
                const float turned = scores.pick(query, reference) + halves[query] -
                                     static_cast<float>(roundings[other].square / 2);
                both.append(other, {turned, position});
            }
        }
    });
}

void scan_mutually(cv_backend *backend, const cv_packed &queries, const cv_packed &references,
                   cv_cells cells, cv_lists lists) {
    CV_SCRATCH_SCOPE(backend);
    auto *pair_limits = take_scratch<float>(backend, queries.rows + CV_PACKED_PADDING);
    const float *limits = score_limits(backend, queries, references, lists, pair_limits);
    with_tiles(backend, queries.width, [&](auto tiles) {
        using Tiles = decltype(tiles);
        if constexpr (Tiles::REFERENCES == WIDE_REFERENCES)
            launch_blocks<Tiles>(backend, mutual_kernel<Tiles>,
                                 cv_divide_up(queries.rows, Tiles::QUERIES),
                                 parts_for<Tiles>(backend, queries, cells.rows), queries,
                                 references, cells, limits, pair_limits, lists);
    });
}

} // namespace screen
