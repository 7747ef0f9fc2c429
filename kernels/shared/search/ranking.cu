// Ranking in float64: of the filter's candidates, or of every row.
#include "kernels/device/ordered_tile.cuh"
#include "kernels/shared/search/pair_sums.cuh"

namespace {

// A bitonic network whose comparisons all point one way, so that any count works without padding.
// The whole block takes part, with a barrier before each step and after the last.
__device__ void sort_neighbours(cv_neighbour *pairs, uint32_t count) {
    for (uint32_t half = 1; half < count; half *= 2)
        for (uint32_t stride = half; stride > 0; stride /= 2) {
            __syncthreads();
            for (uint32_t link = threadIdx.x;; link += blockDim.x) {
                uint32_t low = 2 * link - (link & (stride - 1));
                uint32_t high = stride == half ? low ^ (2 * half - 1) : low + stride;
                if (low >= count)
                    break;
                if (high >= count)
                    continue;
                cv_neighbour first = pairs[low];
                cv_neighbour second = pairs[high];
                if (cv_nearer(second, first)) {
                    pairs[low] = second;
                    pairs[high] = first;
                }
            }
        }
    __syncthreads();
}

__device__ void report(const cv_search &search, int64_t query, const cv_neighbour *sorted) {
    for (int64_t rank = threadIdx.x; rank < search.k; rank += blockDim.x)
        cv_report_neighbour(&search, query, rank, sorted[rank]);
}

struct refinement {
    cv_search search;
    cv_frame frame;
    cv_packed queries;
    cv_packed references;
    cv_lists lists;
    cv_row_set failed;
    int shared_pairs;
    cv_neighbour *spill; // a list's capacity for each block
};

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
        if (count >= search.k &&
            cv_certain(pairs[search.k - 1], *job.frame.exponent, job.lists.radii[position]))
            report(search, query, pairs);
        else if (threadIdx.x == 0)
            set_aside(job.failed, query);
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
        if (cv_certain(best, *job.frame.exponent, job.lists.radii[position]))
            cv_report_neighbour(&job.search, query, 0, best);
        else
            set_aside(job.failed, query);
    }
}

void refine(cv_backend *backend, const cv_search *search, cv_frame frame, const cv_packed *queries,
            const cv_packed *references, cv_lists lists, cv_row_set failed) {
    refinement job = {*search, frame, *queries, *references, lists, failed, 0, nullptr};
    if (search->k == 1) {
        launch(backend, refine_nearest_kernel, pair_each(backend, 2 * queries->rows), job);
        return;
    }
    int warps = search->k <= 48 ? 1 : search->k <= 160 ? 2 : 4;
    job.shared_pairs = warps == 1 ? 64 : 192 * warps;
    int64_t blocks = cv_min(queries->rows, 48 / warps * gpu_of(backend)->multiprocessors);
    scratch_span scratch(backend);
    if (lists.capacity > job.shared_pairs) {
        int64_t each = lists.capacity * static_cast<int64_t>(sizeof *job.spill);
        blocks = cv_max(cv_tile_budget(backend, blocks * each) / each, 1);
        job.spill = scratch.take<cv_neighbour>(blocks * lists.capacity);
    }
    size_t bytes = warps * sizeof(pair_tile) + job.shared_pairs * sizeof(cv_neighbour);
    launch(backend, refine_kernel, {dim3(static_cast<unsigned>(blocks)), warps * WARP, bytes}, job);
}

struct direct_batch {
    cv_search search;
    const int32_t *ids;
    int64_t first;
    int64_t count;
    double *sums; // count x references
    int64_t capacity;
    cv_neighbour *buffers; // count x capacity

    __device__ int64_t query(int64_t position) const {
        return ids ? ids[first + position] : first + position;
    }
};

template <typename Store>
__device__ void direct_sums(const direct_batch &batch, Store store) {
    const cv_matrix &references = batch.search.references;
    ordered_tile(
        batch.count, references.rows, references.columns,
        [&](int64_t position, int64_t column) {
            return cv_dense_at(&batch.search.queries, batch.query(position), column);
        },
        [&](int64_t row, int64_t column) { return cv_dense_at(&references, row, column); },
        [](double sum, double a, double b) { return sum + cv_squared_difference(a, b); }, store);
}

__global__ void __launch_bounds__(BLOCK) direct_sums_kernel(direct_batch batch) {
    direct_sums(batch, [&](int64_t position, int64_t row, double sum) {
        batch.sums[position * batch.search.references.rows + row] = sum;
    });
}

// Out of line, or each of a thread's 16 entries would carry its own copy of the rare rescaling.
__device__ __noinline__ double distance_of(const cv_search &search, int64_t query, int64_t row,
                                           double sum) {
    return cv_reported_distance(&search, cv_rank_pair(&search, query, row, sum));
}

__global__ void __launch_bounds__(BLOCK)
    all_distances_kernel(const __grid_constant__ direct_batch batch) {
    const cv_search &search = batch.search;
    direct_sums(batch, [&](int64_t query, int64_t row, double sum) {
        search.distance[query * search.references.rows + row] =
            distance_of(search, query, row, sum);
    });
}

void all_distances(cv_backend *backend, const cv_search *search) {
    direct_batch batch = {*search, nullptr, 0, search->queries.rows, nullptr, 0, nullptr};
    launch(backend, all_distances_kernel, ordered_tiles(batch.count, search->references.rows),
           batch);
}

constexpr int SELECT_LOADS = 8;
constexpr int SELECT_STRIDE = SELECT_LOADS * BLOCK;

// A block owns a query. It gathers the rows that beat its k-th so far, and sorts whenever another
// stride might not fit. Barriers keep the count still while every thread reads it.
__global__ void __launch_bounds__(BLOCK) direct_select_kernel(direct_batch batch) {
    __shared__ uint32_t held;
    const cv_search &search = batch.search;
    int64_t rows = search.references.rows;
    int64_t query = batch.query(blockIdx.x);
    const double *sums = batch.sums + blockIdx.x * rows;
    cv_neighbour *pairs = batch.buffers + blockIdx.x * batch.capacity;
    cv_neighbour limit = cv_no_neighbour();
    if (threadIdx.x == 0)
        held = 0;
    for (int64_t first = 0; first < rows; first += SELECT_STRIDE) {
        double loaded[SELECT_LOADS];
#pragma unroll
        for (int load = 0; load < SELECT_LOADS; load++)
            loaded[load] = sums[cv_min(first + load * BLOCK + threadIdx.x, rows - 1)];
        __syncthreads();
#pragma unroll
        for (int load = 0; load < SELECT_LOADS; load++) {
            int64_t row = first + load * BLOCK + threadIdx.x;
            if (row >= rows || (search.skip_self && row == query))
                continue;
            cv_neighbour pair = cv_rank_pair(&search, query, row, loaded[load]);
            if (cv_nearer(pair, limit))
                pairs[atomicAdd(&held, 1)] = pair;
        }
        __syncthreads();
        uint32_t count = held;
        if (first + SELECT_STRIDE >= rows || count + SELECT_STRIDE > batch.capacity) {
            sort_neighbours(pairs, count);
            limit = pairs[search.k - 1];
            if (threadIdx.x == 0)
                held = static_cast<uint32_t>(search.k);
        }
    }
    report(search, query, pairs);
}

void search_directly(cv_backend *backend, const cv_search *search, const int32_t *ids,
                     int64_t count) {
    int64_t rows = search->references.rows;
    direct_batch batch = {*search, ids, 0, 0, nullptr, 0, nullptr};
    batch.capacity =
        rows <= SELECT_STRIDE ? rows : cv_min(2 * search->k + 64, rows) + SELECT_STRIDE;
    int64_t each =
        static_cast<int64_t>(rows * sizeof(double) + batch.capacity * sizeof(cv_neighbour));
    int64_t size = cv_min(count, cv_max(cv_tile_budget(backend, int64_t{2} << 30) / each, 1));
    size = size < count && size > ORDERED_TILE ? size / ORDERED_TILE * ORDERED_TILE : size;
    scratch_span scratch(backend);
    batch.sums = scratch.take<double>(size * rows);
    batch.buffers = scratch.take<cv_neighbour>(size * batch.capacity);
    for (; batch.first < count; batch.first += size) {
        batch.count = cv_min(size, count - batch.first);
        launch(backend, direct_sums_kernel, ordered_tiles(batch.count, rows), batch);
        launch(backend, direct_select_kernel, {dim3(static_cast<unsigned>(batch.count))}, batch);
    }
}

__global__ void vote_kernel(cv_search search, const int32_t *labels, int32_t *winners,
                            double *shares) {
    EACH_THREAD (query, search.queries.rows)
        winners[query] = cv_vote(&search, query, labels, &shares[query]);
}

void vote(cv_backend *backend, const cv_search *search, const int32_t *labels, int32_t *winners,
          double *shares) {
    launch(backend, vote_kernel, thread_each(backend, search->queries.rows), *search, labels,
           winners, shares);
}

__global__ void merge_found_kernel(cv_search found, cv_standings standings) {
    EACH_THREAD (query, found.queries.rows)
        cv_merge_found(&found, query, standings);
}

void merge_found(cv_backend *backend, const cv_search *found, cv_standings standings) {
    launch(backend, merge_found_kernel, thread_each(backend, found->queries.rows), *found,
           standings);
}

} // namespace

void ranking_operations(cv_operations *operations) {
    operations->merge_found = merge_found;
    operations->all_distances = all_distances;
    operations->vote = vote;
    operations->refine = refine;
    operations->search_directly = search_directly;
}
