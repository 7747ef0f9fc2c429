/* The operations of knn on the CPU. */
#include "device/cpu/cpu.h"
#include "methods/knn/operations.h"

static void merge_found(CV_UNUSED cv_backend *backend, const cv_search *found,
                        cv_best_so_far so_far) {
#pragma omp parallel for if (cv_worth_threads(found->queries.stored * so_far.k))
    for (int64_t query = 0; query < found->queries.rows; query++)
        cv_merge_found(found, query, so_far);
}

static void vote(CV_UNUSED cv_backend *backend, const cv_search *search, const int32_t *labels,
                 int32_t *winners, double *shares) {
#pragma omp parallel for schedule(dynamic, 256)
    for (int64_t query = 0; query < search->queries.rows; query++)
        winners[query] = cv_vote(search, query, labels, &shares[query]);
}

const cv_knn_operations cv_knn_cpu = {merge_found, vote};
