/* Factorizations, each one LAPACK call. LAPACK is column-major, so it sees every transpose. */
#include "device/cpu/blas.h"
#include "device/cpu/cpu.h"

static void eigen(cv_backend *backend, double *matrix, int64_t size, int64_t wanted,
                  double *host_values, double *vectors) {
    cv_reserve_blas(&backend->error);
    cv_span span = cv_span_begin(backend);
    double *values = cv_scratch(backend, size, sizeof *values);
    double *ascending = cv_scratch(backend, wanted * size, sizeof *ascending);
    lapack_int *support = cv_scratch(backend, 2 * size, sizeof *support);
    lapack_int order = (lapack_int)size;
    lapack_int found = 0;
    if (cv_ok(backend))
        cv_check_lapack(&backend->error, "dsyevr",
                        cv_blas.LAPACKE_dsyevr(LAPACK_COL_MAJOR, 'V', 'I', 'U', order, matrix,
                                               order, 0, 0, order - (lapack_int)wanted + 1, order,
                                               0, &found, values, ascending, order, support));
    for (int64_t pair = 0; pair < wanted && cv_ok(backend); pair++) {
        host_values[pair] = values[wanted - 1 - pair];
        memcpy(vectors + pair * size, ascending + (wanted - 1 - pair) * size,
               size * sizeof *vectors);
    }
    cv_span_end(backend, span);
}

static void orthonormalize(cv_backend *backend, double *vectors, int64_t count, int64_t length) {
    cv_reserve_blas(&backend->error);
    cv_span span = cv_span_begin(backend);
    double *reflectors = cv_scratch(backend, count, sizeof *reflectors);
    lapack_int rows = (lapack_int)length;
    lapack_int columns = (lapack_int)count;
    if (cv_ok(backend))
        cv_check_lapack(
            &backend->error, "dgeqrf",
            cv_blas.LAPACKE_dgeqrf(LAPACK_COL_MAJOR, rows, columns, vectors, rows, reflectors));
    if (cv_ok(backend))
        cv_check_lapack(&backend->error, "dorgqr",
                        cv_blas.LAPACKE_dorgqr(LAPACK_COL_MAJOR, rows, columns, columns, vectors,
                                               rows, reflectors));
    cv_span_end(backend, span);
}

static void fix_signs(cv_backend *backend, double *vectors, int64_t count, int64_t length,
                      double *signs) {
    (void)backend;
    for (double *vector = vectors; vector < vectors + count * length; vector += length) {
        double largest = fabs(vector[cv_blas.cblas_idamax((int)length, vector, 1)]);
        int64_t first = 0;
        while (fabs(vector[first]) < CV_SIGN_FRACTION * largest)
            first++;
        double sign = vector[first] < 0 ? -1 : 1;
        if (signs)
            *signs++ = sign;
        for (int64_t at = 0; at < length; at++)
            vector[at] = cv_with_sign(vector[at], sign);
    }
}

void cv_cpu_factor_operations(cv_operations *operations) {
    operations->eigen = eigen;
    operations->orthonormalize = orthonormalize;
    operations->fix_signs = fix_signs;
}
