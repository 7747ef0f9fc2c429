// Float64 distances and direct searches on the GPU.
#include "kernels/device/items.cuh"
#include "kernels/device/ordered_tile.cuh"
#include "kernels/shared/ranking/pairs.cuh"

namespace {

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

template <cv_metric METRIC, typename Store>
__device__ void direct_sums(const direct_batch &batch, Store store) {
    const cv_points &references = batch.search.references;
    ordered_tile(
        batch.count, references.rows, references.columns,
        [&](int64_t position, int64_t column) {
            return cv_coordinate(&batch.search.queries, batch.query(position), column);
        },
        [&](int64_t row, int64_t column) { return cv_coordinate(&references, row, column); },
        [](double sum, double a, double b) { return sum + cv_pair_term(METRIC, a, b); }, store);
}

template <cv_metric METRIC>
__global__ void __launch_bounds__(BLOCK) direct_sums_kernel(direct_batch batch) {
    direct_sums<METRIC>(batch, [&](int64_t position, int64_t row, double sum) {
        batch.sums[position * batch.search.references.rows + row] = sum;
    });
}

// Not inlined, or each of a thread's 16 entries would have its own copy of the rare rescaling.
__device__ __noinline__ double distance_of(const cv_search &search, int64_t query, int64_t row,
                                           double sum) {
    return cv_reported_distance(&search, cv_rank_pair(&search, query, row, sum));
}

__global__ void __launch_bounds__(BLOCK, 3)
    all_distances_kernel(const __grid_constant__ direct_batch batch) {
    const cv_search &search = batch.search;
    direct_sums<CV_EUCLIDEAN>(batch, [&](int64_t query, int64_t row, double sum) {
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
    direct_batch batch = {cv_as_ranked(search), ids, 0, 0, nullptr, 0, nullptr};
    batch.capacity =
        rows <= SELECT_STRIDE ? rows : cv_min(2 * search->k + 64, rows) + SELECT_STRIDE;
    int64_t each =
        static_cast<int64_t>(rows * sizeof(double) + batch.capacity * sizeof(cv_neighbour));
    int64_t size = cv_min(count, cv_max(cv_tile_budget(backend, int64_t{2} << 30) / each, 1));
    size = size < count && size > ORDERED_TILE ? size / ORDERED_TILE * ORDERED_TILE : size;
    CV_SCRATCH_SCOPE(backend);
    batch.sums = take_scratch<double>(backend, size * rows);
    batch.buffers = take_scratch<cv_neighbour>(backend, size * batch.capacity);
    for (; batch.first < count; batch.first += size) {
        batch.count = cv_min(size, count - batch.first);
        launch(backend,
               search->metric == CV_DOT ? direct_sums_kernel<CV_DOT>
                                        : direct_sums_kernel<CV_EUCLIDEAN>,
               ordered_tiles(batch.count, rows), batch);
        launch(backend, direct_select_kernel, {batch.count}, batch);
    }
}

CV_RANKING_ITEMS(CV_ITEM_KERNEL)

} // namespace

const cv_ranking_operations cv_ranking_cuda = {CV_RANKING_ITEMS(CV_ITEM_ENTRY) search_directly,
                                               all_distances};
