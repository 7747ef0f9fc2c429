/* The operations of knn on the CPU. */
#include "device/cpu/items.h"
#include "methods/knn/operations.h"

CV_KNN_ITEMS(CV_ITEM_LOOP)

static void vote(CV_UNUSED cv_backend *backend, const cv_search *search, const int32_t *labels,
                 int32_t *winners, double *shares) {
#pragma omp parallel for schedule(dynamic, 256)
    for (int64_t query = 0; query < search->queries.rows; query++)
        winners[query] = cv_vote(search, query, labels, &shares[query]);
}

const cv_knn_operations cv_knn_cpu = {CV_KNN_ITEMS(CV_ITEM_ENTRY) vote};
