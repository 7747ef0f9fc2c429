// The operations of knn on the GPU.
#include "kernels/device/items.cuh"
#include "methods/knn/operations.h"

CV_KNN_ITEMS(CV_ITEM_KERNEL)

static __global__ void vote_kernel(cv_search search, const int32_t *labels, int32_t *winners,
                                   double *shares) {
    EACH_THREAD (query, search.queries.rows)
        winners[query] = cv_vote(&search, query, labels, &shares[query]);
}

static void vote(cv_backend *backend, const cv_search *search, const int32_t *labels,
                 int32_t *winners, double *shares) {
    launch(backend, vote_kernel, thread_each(search->queries.rows), *search, labels, winners,
           shares);
}

const cv_knn_operations cv_knn_cuda = {CV_KNN_ITEMS(CV_ITEM_ENTRY) vote};
