/* Factorizations, each one LAPACK call. LAPACK is column-major, so it sees every transpose. */
#include "device/cpu/blas.h"
#include "device/cpu/cpu.h"

static void eigen(cv_backend *backend, double *matrix, int64_t size, int64_t wanted,
                  double *host_values, double *vectors) {
    cv_reserve_blas(&backend->error);
    CV_SCRATCH_SCOPE(backend);
    double *values = cv_scratch(backend, size, sizeof *values);
    double *ascending = cv_scratch(backend, wanted * size, sizeof *ascending);
    lapack_int *support = cv_scratch(backend, 2 * size, sizeof *support);
    lapack_int order = (lapack_int)size;
    lapack_int found = 0;
    CV_LAPACK(backend, dsyevr, 'V', 'I', 'U', order, matrix, order, 0, 0,
              order - (lapack_int)wanted + 1, order, 0, &found, values, ascending, order, support);
    for (int64_t pair = 0; pair < wanted && cv_ok(backend); pair++) {
        host_values[pair] = values[wanted - 1 - pair];
        memcpy(vectors + pair * size, ascending + (wanted - 1 - pair) * size,
               size * sizeof *vectors);
    }
}

static void orthonormalize(cv_backend *backend, double *vectors, int64_t count, int64_t length) {
    cv_reserve_blas(&backend->error);
    CV_SCRATCH_SCOPE(backend);
    double *reflectors = cv_scratch(backend, count, sizeof *reflectors);
    lapack_int rows = (lapack_int)length;
    lapack_int columns = (lapack_int)count;
    CV_LAPACK(backend, dgeqrf, rows, columns, vectors, rows, reflectors);
    CV_LAPACK(backend, dorgqr, rows, columns, columns, vectors, rows, reflectors);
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
