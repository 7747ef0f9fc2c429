// Factorizations on cuSOLVER. It is column-major, so it sees every transpose.
#include "kernels/device/libraries.cuh"

namespace {

// Copies the last `count` of `total` lines, last first.
__global__ void reverse_kernel(const double *from, int64_t total, int64_t count, int64_t length,
                               double *to) {
    EACH_THREAD (at, count * length)
        to[at] = from[(total - 1 - at / length) * length + at % length];
}

void eigen(cv_backend *backend, double *matrix, int64_t size, int64_t wanted, double *host_values,
           double *vectors) {
    int order = static_cast<int>(size);
    int room = 0;
    int failure = 0;
    scratch_span scratch(backend);
    auto *values = scratch.take<double>(size);
    auto *largest = scratch.take<double>(wanted);
    auto *info = scratch.take<int>(1);
    vendor_libraries *with = use_library(backend, CUSOLVER);
    if (!with ||
        !library_ok(backend, with->cusolverDnDsyevd_bufferSize(
                                 with->solver, CUSOLVER_EIG_MODE_VECTOR, CUBLAS_FILL_MODE_UPPER,
                                 order, matrix, order, values, &room)))
        return;
    if (auto *workspace = scratch.take<double>(room))
        library_ok(backend, with->cusolverDnDsyevd(with->solver, CUSOLVER_EIG_MODE_VECTOR,
                                                   CUBLAS_FILL_MODE_UPPER, order, matrix, order,
                                                   values, workspace, room, info));
    launch(backend, reverse_kernel, thread_each(backend, wanted * size), matrix, size, wanted, size,
           vectors);
    launch(backend, reverse_kernel, thread_each(backend, wanted), values, size, wanted, 1, largest);
    CV_RUN(backend, download, host_values, largest, wanted * sizeof(double));
    CV_RUN(backend, download, &failure, info, sizeof failure);
    if (failure)
        cv_fail(&backend->error, CV_BAD_INPUT,
                "cuSOLVER's syevd failed with code %d; try --device cpu", failure);
}

void orthonormalize(cv_backend *backend, double *vectors, int64_t count, int64_t length) {
    int rows = static_cast<int>(length);
    int columns = static_cast<int>(count);
    int factor_room = 0;
    int expand_room = 0;
    scratch_span scratch(backend);
    auto *reflectors = scratch.take<double>(count);
    auto *info = scratch.take<int>(1); // only reports bad arguments, which the status does too
    vendor_libraries *with = use_library(backend, CUSOLVER);
    if (!with)
        return;
    library_ok(backend, with->cusolverDnDgeqrf_bufferSize(with->solver, rows, columns, vectors,
                                                          rows, &factor_room));
    library_ok(backend, with->cusolverDnDorgqr_bufferSize(with->solver, rows, columns, columns,
                                                          vectors, rows, reflectors, &expand_room));
    auto *workspace = scratch.take<double>(cv_max(factor_room, expand_room));
    if (workspace &&
        library_ok(backend, with->cusolverDnDgeqrf(with->solver, rows, columns, vectors, rows,
                                                   reflectors, workspace, factor_room, info)))
        library_ok(backend, with->cusolverDnDorgqr(with->solver, rows, columns, columns, vectors,
                                                   rows, reflectors, workspace, expand_room, info));
}

// A warp owns a vector.
__global__ void fix_signs_kernel(double *vectors, int64_t count, int64_t length, double *signs) {
    EACH_WARP (item, count) {
        double *vector = vectors + item * length;
        double largest = 0;
        for (int64_t at = lane_index(); at < length; at += WARP)
            largest = fmax(largest, fabs(vector[at]));
        largest = warp_max(largest);
        int64_t first = length - 1;
        for (int64_t at = lane_index(); at < length; at += WARP)
            if (fabs(vector[at]) >= CV_SIGN_FRACTION * largest)
                first = cv_min(first, at);
        bool flip = __any_sync(ALL_LANES, vector[warp_min(first)] < 0);
        if (signs && lane_index() == 0)
            signs[item] = flip ? -1 : 1;
        for (int64_t at = lane_index(); at < length; at += WARP)
            vector[at] = cv_with_sign(vector[at], flip ? -1 : 1);
    }
}

void fix_signs(cv_backend *backend, double *vectors, int64_t count, int64_t length, double *signs) {
    launch(backend, fix_signs_kernel, warp_each(backend, count), vectors, count, length, signs);
}

} // namespace

void factor_operations(cv_operations *operations) {
    operations->eigen = eigen;
    operations->orthonormalize = orthonormalize;
    operations->fix_signs = fix_signs;
}
