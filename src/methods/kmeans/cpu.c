/* The operations of kmeans on the CPU. */
#include "device/cpu/items.h"
#include "methods/kmeans/operations.h"

CV_KMEANS_ITEMS(CV_ITEM_LOOP)

static void assigned_squares(CV_UNUSED cv_backend *backend, const cv_search *search,
                             double *squares) {
#pragma omp parallel for
    for (int64_t row = 0; row < search->queries.rows; row++)
        squares[row] = cv_squared_distance(cv_measure_pair(search, row, search->index[row]));
}

const cv_kmeans_operations cv_kmeans_cpu = {CV_KMEANS_ITEMS(CV_ITEM_ENTRY) assigned_squares};
