// The operations of knn on the GPU.
#include "kernels/device/context.cuh"
#include "methods/knn/operations.h"

static __global__ void merge_found_kernel(cv_search found, cv_best_so_far so_far) {
    EACH_THREAD (query, found.queries.rows)
        cv_merge_found(&found, query, so_far);
}

static void merge_found(cv_backend *backend, const cv_search *found, cv_best_so_far so_far) {
    launch(backend, merge_found_kernel, thread_each(found->queries.rows), *found, so_far);
}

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

const cv_knn_operations cv_knn_cuda = {merge_found, vote};
