// The screen's scan: every score within a query's limit goes on that query's list.
#include "kernels/shared/screen/appending.cuh"
#include "kernels/shared/screen/launchers.cuh"

namespace screen {

constexpr int CELL_WORDS = CV_MAX_CELLS / WARP;
constexpr int FEW_REFERENCES = 2048; // so few are quicker to scan than to skip cells among

// Covers the needed cells with tiles. A tile may run on into the next cell, which does no harm.
struct cell_walk {
    const uint32_t *needed; // one bit per cell
    const int32_t *starts;
    int cells;
    int end;
    int covered;
    int run_end;
    int cell;

    __device__ int next(int rows) {
        while (covered >= run_end) {
            if (cell >= cells)
                return -1;
            uint32_t bits = needed[cell / WARP] >> cell % WARP;
            if (bits == 0) {
                cell += WARP - cell % WARP;
                continue;
            }
            int skipped = __ffs(static_cast<int>(bits)) - 1;
            int run = __ffsll(~static_cast<long long>(bits >> skipped)) - 1;
            covered = max(covered, starts[cell + skipped]);
            cell += skipped + run;
            run_end = min(starts[cell], end);
        }
        covered += rows;
        return covered - rows;
    }
};

// Sets a bit for each cell within reach of the block's queries, given the longest reach from each
// of their own cells (negative for the others).
__device__ void mark_needed_cells(cv_cells cells, const float *reaches, uint32_t *needed) {
    for (int first = threadIdx.x / WARP * WARP; first < cells.count; first += blockDim.x) {
        int cell = min(first + lane_index(), cells.count - 1);
        bool within = false;
        for (int owns = 0; owns < cells.count; owns += WARP)
            for (uint32_t used = __ballot_sync(ALL_LANES, reaches[owns + lane_index()] >= 0); used;
                 used &= used - 1) {
                int own = owns + __ffs(static_cast<int>(used)) - 1;
                within |= cells.gaps[own * cells.count + cell] <= reaches[own];
            }
        uint32_t bits = __ballot_sync(ALL_LANES, within && first + lane_index() < cells.count);
        if (lane_index() == 0)
            needed[first / WARP] = bits;
    }
}

// The tiles' memory first holds the limits and reaches; barriers part each use of it from the next.
template <typename Tiles>
__global__ void __launch_bounds__(Tiles::THREADS, Tiles::RESIDENT_BLOCKS)
    scan_kernel(const __grid_constant__ tile_sources<Tiles> sources, cv_cells cells,
                cv_lists lists) {
    const cv_packed &queries = sources.queries;
    const cv_packed &references = sources.references;
    __shared__ int32_t counts[Tiles::QUERIES];
    __shared__ uint32_t needed[CELL_WORDS];
    auto *block_limits = reinterpret_cast<float *>(tile_memory);
    float *reaches = block_limits + Tiles::QUERIES;
    int64_t first_query = sources.first_query();
    const whole_walk part = cells.starts
                                ? sources.part_of(cells.starts[0], cells.starts[cells.count])
                                : sources.part_of(0, static_cast<int>(references.rows));
    const int begin = part.covered;
    const int end = part.end;
    bool skips_cells = cells.gaps && end - begin > FEW_REFERENCES;

    for (int cell = threadIdx.x; skips_cells && cell < CV_MAX_CELLS; cell += Tiles::THREADS)
        reaches[cell] = -1;
    __syncthreads();
    bool searching = false;
    for (int own = threadIdx.x; own < Tiles::QUERIES; own += Tiles::THREADS) {
        int64_t query = first_query + own;
        block_limits[own] = NAN; // past the last query, whatever lies there passes no test
        if (query >= queries.rows)
            continue;
        cv_bound bound = cv_bound_for(&queries, query, &references);
        double radius = lists.radii[query];
        counts[own] = lists.counts[query];
        block_limits[own] = cv_score_limit(&bound, radius);
        searching |= radius >= 0;
        if (skips_cells && radius >= 0)
            atomicMax(reinterpret_cast<int *>(&reaches[cells.labels[cv_row_id(&queries, query)]]),
                      __float_as_int(__double2float_ru(cv_reach(&bound, radius))));
    }
    if (!__syncthreads_or(searching))
        return;
    if (skips_cells)
        mark_needed_cells(cells, reaches, needed);
    float limits[2 * Tiles::STRIPS];
#pragma unroll
    for (int query = 0; query < 2 * Tiles::STRIPS; query++)
        limits[query] = block_limits[Tiles::warp_first_query() + query_offset(query)];
    __syncthreads();

    cell_walk walk = {needed, cells.starts, skips_cells ? cells.count : 0,
                      end,    begin,        skips_cells ? begin : end,
                      0};
    const own_lists block_lists = {lists, first_query, counts, gridDim.y > 1,
                                   static_cast<int>(lists.capacity)};
    score_own_queries(sources, walk, [&](auto scores, int first) {
        append_hits<Tiles>(scores, first, end, limits, block_lists);
    });

    if (gridDim.y > 1)
        return;
    __syncthreads();
    for (int own = threadIdx.x; own < Tiles::QUERIES; own += Tiles::THREADS)
        if (first_query + own < queries.rows)
            lists.counts[first_query + own] = counts[own];
}

void scan(cv_backend *backend, const cv_packed *queries, const cv_packed *references,
          cv_cells cells, cv_lists lists) {
    if (cells.are_mutual && queries->width > WIDEST_IN_REGISTERS)
        return scan_mutually(backend, *queries, *references, cells, lists);
    launch_tiles(
        backend, [](auto tiles) { return scan_kernel<decltype(tiles)>; },
        cells.starts ? cells.rows : references->rows, *queries, *references, cells, lists);
}

__global__ void limits_kernel(cv_packed queries, cv_packed references, cv_lists lists,
                              float *limits, float *pair_limits) {
    EACH_THREAD (query, queries.rows + CV_PACKED_PADDING) {
        const int64_t real = cv_min(query, queries.rows - 1);
        const cv_bound bound = cv_bound_for(&queries, real, &references);
        limits[query] = query == real ? cv_score_limit(&bound, lists.radii[real]) : NAN;
        if (pair_limits)
            pair_limits[query] = __double2float_ru(limits[query] + bound.square / 2);
    }
}

const float *score_limits(cv_backend *backend, const cv_packed &queries,
                          const cv_packed &references, cv_lists lists, float *pair_limits) {
    const int64_t padded = queries.rows + CV_PACKED_PADDING;
    auto *limits = take_scratch<float>(backend, padded);
    launch(backend, limits_kernel, thread_each(padded), queries, references, lists, limits,
           pair_limits);
    return limits;
}

double products_per_second(cv_backend *backend) {
    const gpu_backend *gpu = gpu_of(backend);
    return gpu->multiprocessors * (gpu->major == 9 ? 2e12 : 0.7e12);
}

} // namespace screen

using namespace screen;
const cv_screen_operations cv_screen_cuda = {products_per_second,
                                             sizeof(__half),
                                             0x1p-11,
                                             packed_width,
                                             fit_scaling,
                                             pack,
                                             copy_queries,
                                             nearest,
                                             nearest_again,
                                             cell_margins,
                                             cell_gaps,
                                             open_lists,
                                             scan,
                                             mark_near_cells,
                                             mark_reachable_cells,
                                             scan_queues,
                                             prune_lists,
                                             tighten,
                                             refine,
                                             tally};
