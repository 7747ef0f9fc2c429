// The operations of kmeans on the GPU.
#include "kernels/shared/ranking/pairs.cuh"
#include "methods/kmeans/operations.h"

// A lane owns a row, and ranks it against the reference that `partner` names.
template <typename Partner, typename Use>
static __device__ void each_pair(const cv_search &search, Partner partner, Use use) {
    __shared__ pair_tile tiles[PAIR_WARPS];
    int64_t rows = search.queries.rows;
    EACH_WARP (group, cv_divide_up(rows, WARP)) {
        int pairs = static_cast<int>(cv_min(WARP, rows - group * WARP));
        int row = static_cast<int>(group * WARP) + min(lane_index(), pairs - 1);
        cv_neighbour pair = rank_pairs(search, row, partner(row), pairs, tiles[threadIdx.x / WARP]);
        if (lane_index() < pairs)
            use(row, pair);
    }
}

static __global__ void draw_kernel(cv_search search, int64_t first, uint64_t key,
                                   float *log_squares, uint64_t *draw) {
    uint64_t least = UINT64_MAX;
    each_pair(
        search, [](int) { return 0; },
        [&](int row, cv_neighbour pair) {
            least = min(least, cv_seeding_draw(pair, first + row, key, &log_squares[row]));
        });
    least = warp_min(least);
    if (lane_index() == 0 && least < __ldcg(draw))
        atomicMin(atomic_word(draw), least);
}

static void draw_center(cv_backend *backend, const cv_search *search, int64_t first, uint64_t key,
                        float *log_squares, uint64_t *draw) {
    launch(backend, draw_kernel, pair_each(search->queries.rows), *search, first, key, log_squares,
           draw);
}

static __global__ void squares_kernel(cv_search search, double *squares) {
    each_pair(
        search, [&](int row) { return search.index[row]; },
        [&](int row, cv_neighbour pair) { squares[row] = cv_squared_distance(pair); });
}

static void assigned_squares(cv_backend *backend, const cv_search *search, double *squares) {
    launch(backend, squares_kernel, pair_each(search->queries.rows), *search, squares);
}

const cv_kmeans_operations cv_kmeans_cuda = {draw_center, assigned_squares};
