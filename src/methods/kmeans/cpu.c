/* The operations of kmeans on the CPU. */
#include "device/cpu/cpu.h"
#include "methods/kmeans/operations.h"

static void draw_center(CV_UNUSED cv_backend *backend, const cv_search *search, int64_t first,
                        uint64_t key, float *log_squares, uint64_t *draw) {
    uint64_t least = *draw;
#pragma omp parallel for reduction(min : least) if (cv_worth_threads(search->queries.stored))
    for (int64_t row = 0; row < search->queries.rows; row++) {
        uint64_t own =
            cv_seeding_draw(cv_measure_pair(search, row, 0), first + row, key, &log_squares[row]);
        least = own < least ? own : least;
    }
    *draw = least;
}

static void assigned_squares(CV_UNUSED cv_backend *backend, const cv_search *search,
                             double *squares) {
#pragma omp parallel for
    for (int64_t row = 0; row < search->queries.rows; row++)
        squares[row] = cv_squared_distance(cv_measure_pair(search, row, search->index[row]));
}

const cv_kmeans_operations cv_kmeans_cpu = {draw_center, assigned_squares};
