/* The SVD by LAPACK, which is column-major and so sees the transpose. */
#include "device/cpu/blas.h"
#include "methods/svd/operations.h"

/* With a `room` of -1, it only writes the workspace's size to `workspace`. */
static void divide_and_conquer(cv_backend *backend, const cv_matrix *wide, double *const results[3],
                               double *workspace, lapack_int room, lapack_int *integers) {
    lapack_int count = (lapack_int)wide->rows;
    lapack_int length = (lapack_int)wide->columns;
    if (cv_ok(backend))
        cv_check_lapack(&backend->error, "dgesdd",
                        cv_blas.LAPACKE_dgesdd_work(LAPACK_COL_MAJOR, results[1] ? 'S' : 'N',
                                                    length, count, wide->values, length, results[0],
                                                    results[1], length, results[2], count,
                                                    workspace, room, integers));
}

/* The workspace is several times the square of the shorter side, so it counts to the limit. */
static void decompose(cv_backend *backend, const cv_matrix *wide, double *host_values,
                      double *short_vectors, double *long_vectors) {
    int64_t count = wide->rows;
    double *const results[] = {host_values, long_vectors, short_vectors};
    double room = 0;
    cv_reserve_blas(backend);
    CV_SCRATCH_SCOPE(backend);
    lapack_int *integers = cv_scratch(backend, 8 * count, sizeof *integers);
    divide_and_conquer(backend, wide, results, &room, -1, integers);
    double *workspace = cv_scratch(backend, (int64_t)room, sizeof *workspace);
    divide_and_conquer(backend, wide, results, workspace, (lapack_int)room, integers);
    for (int64_t row = 0; short_vectors && cv_ok(backend) && row < count; row++)
        for (int64_t column = 0; column < row; column++) {
            double below = short_vectors[row * count + column];
            short_vectors[row * count + column] = short_vectors[column * count + row];
            short_vectors[column * count + row] = below;
        }
}

const cv_svd_operations cv_svd_cpu = {decompose};
