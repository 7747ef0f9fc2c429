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
            cv_neighbour pair = rank_candidates(search, query, row, min(WARP, count - first),
                                                tiles[threadIdx.x / WARP]);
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

__device__ cv_neighbour nearer_of(cv_neighbour a, cv_neighbour b) {
    return cv_nearer(b, a) ? b : a;
}

__device__ cv_neighbour nearer_across(cv_neighbour own, unsigned lanes, int distance) {
    return nearer_of(own, {__shfl_xor_sync(lanes, own.sum, distance),
                           __shfl_xor_sync(lanes, own.band, distance),
                           __shfl_xor_sync(lanes, own.row, distance)});
}

__device__ void report_nearest(const refinement &job, int64_t position, int query,
                               cv_neighbour best) {
    if (cv_certain(&job.search, query, best, *job.scaling.exponent, job.lists.radii[position]))
        cv_report_neighbour(&job.search, query, 0, best);
    else
        cv_set_aside(job.failed, query);
}

// For k = 1, where lists are short and nothing needs sorting: two lanes own a query, and each
// keeps the nearest of every other candidate.
__global__ void refine_nearest_kernel(refinement job) {
    __shared__ pair_tile tiles[PAIR_WARPS];
    EACH_WARP (group, cv_divide_up(job.queries.rows, WARP / 2)) {
        int64_t wanted = group * (WARP / 2) + lane_index() / 2;
        int64_t position = cv_min(wanted, job.queries.rows - 1);
        int query = static_cast<int>(cv_row_id(&job.queries, position));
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
        best = nearer_across(best, ALL_LANES, 1);
        if (lane_index() % 2 == 0 && wanted == position)
            report_nearest(job, position, query, best);
    }
}

constexpr int NARROW_LANES = 8;
constexpr int WIDE_COLUMNS = 2 * CV_COORDINATE_RUN * WARP; // from here on, a query gets a warp

// A pair's sum of squares from so many lanes, and so not in the order that decides.
template <int LANES>
__device__ double unordered_sum(const cv_search &search, int query, int row, unsigned lanes) {
    const int columns = static_cast<int>(search.queries.columns);
    double sum = 0;
    for (int column = lane_index() % LANES; column < columns; column += CV_COORDINATE_RUN * LANES) {
        double own[CV_COORDINATE_RUN];
        double other[CV_COORDINATE_RUN];
        cv_read_to_end(&search.queries, query, column, LANES, own);
        cv_read_to_end(&search.references, row, column, LANES, other);
#pragma unroll
        for (int at = 0; at < CV_COORDINATE_RUN; at++)
            if (column + at * LANES < columns)
                sum += cv_squared_difference(own[at], other[at]);
    }
    for (int distance = LANES / 2; distance > 0; distance /= 2)
        sum += __shfl_xor_sync(lanes, sum, distance);
    return sum;
}

// Seldom needed, and not inlined, so that it takes no registers from the usual path.
__device__ __noinline__ cv_neighbour ordered_pair(const cv_search &search, int query, int row) {
    return cv_measure_pair(&search, query, row);
}

// For labels alone, where no sum is reported. Any order of n terms that are not negative gives
// their sum to n 2^-53, so sums in the quickest order settle all but ties. LANES lanes own a query.
template <int LANES>
__global__ void __launch_bounds__(BLOCK, 3)
    refine_labels_kernel(const __grid_constant__ refinement job) {
    const cv_search &search = job.search;
    const unsigned lanes = ALL_LANES >> (WARP - LANES) << (lane_index() & -LANES);
    const double allowance = 1 + static_cast<double>(search.queries.columns + 2) * 0x1p-50;
    EACH_THREAD (item, job.queries.rows * LANES) {
        const int64_t position = item / LANES;
        const int query = static_cast<int>(cv_row_id(&job.queries, position));
        const int listed = job.lists.counts[position];
        const int count = listed > job.lists.capacity ? 0 : listed;
        const cv_candidate *entries = job.lists.entries + position * job.lists.capacity;
        auto row_at = [&](int at) {
            return static_cast<int>(cv_row_id(&job.references, entries[at].position));
        };
        cv_neighbour best = cv_no_neighbour();
        double second = INFINITY;
        for (int at = 0; at < count; at++) {
            const double sum = unordered_sum<LANES>(search, query, row_at(at), lanes);
            second = fmin(second, fmax(sum, best.sum));
            best = sum < best.sum ? cv_neighbour{sum, 0, row_at(at)} : best;
        }
        best.sum *= allowance;
        if (!(best.sum > 0x1p-890 && best.sum < fmin(second, 0x1p1020))) {
            best = cv_no_neighbour();
            for (int at = lane_index() % LANES; at < count; at += LANES)
                best = nearer_of(best, ordered_pair(search, query, row_at(at)));
            for (int distance = LANES / 2; distance > 0; distance /= 2)
                best = nearer_across(best, lanes, distance);
        }
        if (item % LANES == 0)
            report_nearest(job, position, query, best);
    }
}

template <int LANES>
void refine_labels(cv_backend *backend, const refinement &job) {
    launch(backend, refine_labels_kernel<LANES>, thread_each(LANES * job.queries.rows), job);
}

void refine(cv_backend *backend, const cv_search *search, cv_scaling scaling,
            const cv_packed *queries, const cv_packed *references, cv_lists lists,
            cv_row_set failed) {
    refinement job = {*search, scaling, *queries, *references, lists, failed, 0, nullptr};
    const bool only_labels = search->k == 1 && !search->distance && !search->skip_self;
    if (only_labels && search->metric != CV_DOT)
        return search->queries.columns < WIDE_COLUMNS ? refine_labels<NARROW_LANES>(backend, job)
                                                      : refine_labels<WARP>(backend, job);
    if (search->k == 1)
        return launch(backend, refine_nearest_kernel, pair_each(2 * queries->rows), job);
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
