// The operations of kmeans on the GPU.
#include "kernels/device/items.cuh"
#include "kernels/shared/ranking/pairs.cuh"
#include "methods/kmeans/operations.h"

CV_KMEANS_ITEMS(CV_ITEM_KERNEL)

// A lane owns a row.
static __global__ void squares_kernel(cv_search search, double *squares) {
    __shared__ pair_tile tiles[PAIR_WARPS];
    int64_t rows = search.queries.rows;
    EACH_WARP (group, cv_divide_up(rows, WARP)) {
        int pairs = static_cast<int>(cv_min(WARP, rows - group * WARP));
        int row = static_cast<int>(group * WARP) + min(lane_index(), pairs - 1);
        cv_neighbour pair =
            rank_pairs(search, row, search.index[row], pairs, tiles[threadIdx.x / WARP]);
        if (lane_index() < pairs)
            squares[row] = cv_squared_distance(pair);
    }
}

static void assigned_squares(cv_backend *backend, const cv_search *search, double *squares) {
    launch(backend, squares_kernel, pair_each(search->queries.rows), *search, squares);
}

const cv_kmeans_operations cv_kmeans_cuda = {CV_KMEANS_ITEMS(CV_ITEM_ENTRY) assigned_squares};
