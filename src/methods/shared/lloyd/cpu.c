/* Gathering rows and keeping the clusters' sums, on the CPU. */
#include "device/cpu/cpu.h"
#include "methods/shared/lloyd/operations.h"

static void gather_rows(CV_UNUSED cv_backend *backend, const cv_points *points, const uint64_t *ids,
                        int64_t count, double *rows) {
    for (int64_t row = 0; row < count; row++)
        for (int64_t column = 0; column < points->columns; column++)
            rows[row * points->columns + column] =
                cv_coordinate(points, (uint32_t)ids[row], column);
}

static void add_row(const cv_matrix *matrix, int64_t row, int64_t cluster, int64_t sign,
                    const cv_cluster_sums *sums) {
    sums->sizes[cluster] += sign;
    for (int64_t column = 0; column < matrix->columns; column++) {
        cv_split_value split = cv_split(cv_stored_at(matrix, row * matrix->columns + column));
        for (int part = 0; part < CV_LIMBS_PER_VALUE; part++)
            if (split.parts[part])
                *cv_limb(sums, 0, split.limb + part, cluster, column) += sign * split.parts[part];
    }
}

/* Each thread owns some clusters and looks at every label, which needs no atomics. */
static void move_rows(CV_UNUSED cv_backend *backend, const cv_matrix *matrix, const int32_t *labels,
                      const cv_cluster_sums *sums) {
#pragma omp parallel if (cv_worth_threads(matrix->stored))
    {
        int threads = omp_get_num_threads();
        int thread = omp_get_thread_num();
        for (int64_t row = 0; row < matrix->rows; row++) {
            int32_t from = sums->members[row];
            if (from == labels[row])
                continue;
            if (from >= 0 && from % threads == thread)
                add_row(matrix, row, from, -1, sums);
            if (labels[row] % threads == thread)
                add_row(matrix, row, labels[row], 1, sums);
        }
    }
    cv_parallel_copy(sums->members, labels, matrix->rows * sizeof *labels);
}

static void update_clusters(CV_UNUSED cv_backend *backend, const cv_cluster_sums *sums, bool mean,
                            double *out, double *change) {
    double largest = *change;
    const int64_t entries = sums->clusters * sums->columns;
#pragma omp parallel for reduction(max : largest) if (cv_worth_threads(entries))
    for (int64_t entry = 0; entry < entries; entry++)
        largest = fmax(largest, cv_update_cluster(sums, entry, mean, out));
    *change = largest;
}

const cv_lloyd_operations cv_lloyd_cpu = {gather_rows, move_rows, update_clusters};
