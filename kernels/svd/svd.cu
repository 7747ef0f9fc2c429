// The SVD by cuSOLVER, which is column-major and so sees the transpose.
#include "kernels/device/libraries.cuh"
#include "methods/svd/operations.h"

namespace {

struct svd_job {
    cv_backend *backend;
    vendor_libraries *with;
    int64_t count;
    int64_t length;
    double *values;
    double *short_vectors;
    double *long_vectors;
    int *info;

    // Asks a routine for its two workspaces, runs it with them, and returns its `info`.
    template <typename Measure, typename Solve>
    int run(Measure measure, Solve solve) const {
        size_t bytes = 0;
        size_t host_bytes = 0;
        int failure = 0;
        CV_SCRATCH_SCOPE(backend);
        if (!cv_ok(backend) || !library_ok(backend, measure(&bytes, &host_bytes)))
            return 0;
        char *workspace = take_scratch<char>(backend, static_cast<int64_t>(bytes));
        if (void *host = cv_host_scratch(backend, static_cast<int64_t>(host_bytes), 1))
            library_ok(backend, solve(workspace, bytes, host, host_bytes));
        CV_RUN(backend, download, &failure, info, sizeof failure);
        return failure;
    }
};

// Through the polar decomposition, which is all matrix products. It perturbs a nearly singular
// matrix and says by how much; false if that is more than rounding.
bool polar_svd(const svd_job &job, const double *matrix) {
    cv_backend *backend = job.backend;
    int64_t entries = job.count * job.length;
    CV_SCRATCH_SCOPE(backend);
    auto *copy = take_scratch<double>(backend, entries);
    auto *long_vectors =
        job.long_vectors ? job.long_vectors : take_scratch<double>(backend, entries);
    auto *short_vectors = job.short_vectors ? job.short_vectors
                                            : take_scratch<double>(backend, job.count * job.count);
    CV_RUN(backend, copy, copy, matrix, entries * sizeof *copy);
    auto call = [&](auto routine, auto... rest) {
        return routine(job.with->solver, nullptr,
                       job.long_vectors ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR, 1,
                       job.length, job.count, CUDA_R_64F, copy, job.length, CUDA_R_64F, job.values,
                       CUDA_R_64F, long_vectors, job.length, CUDA_R_64F, short_vectors, job.count,
                       CUDA_R_64F, rest...);
    };
    double perturbation = 0;
    double largest = 0;
    int failure = job.run(
        [&](auto... sizes) { return call(job.with->cusolverDnXgesvdp_bufferSize, sizes...); },
        [&](auto... spaces) {
            return call(job.with->cusolverDnXgesvdp, spaces..., job.info, &perturbation);
        });
    CV_RUN(backend, download, &largest, job.values, sizeof largest);
    return !failure && largest > 0 && perturbation <= 1e-14 * largest;
}

// By bidiagonalization and QR iteration, as LAPACK's dgesvd.
void iterated_svd(const svd_job &job, double *matrix) {
    cv_backend *backend = job.backend;
    signed char wanted = job.long_vectors ? 'S' : 'N';
    auto call = [&](auto routine, auto... rest) {
        return routine(job.with->solver, nullptr, wanted, wanted, job.length, job.count, CUDA_R_64F,
                       matrix, job.length, CUDA_R_64F, job.values, CUDA_R_64F, job.long_vectors,
                       job.length, CUDA_R_64F, job.short_vectors, job.count, CUDA_R_64F, rest...);
    };
    int failure = job.run(
        [&](auto... sizes) { return call(job.with->cusolverDnXgesvd_bufferSize, sizes...); },
        [&](auto... spaces) { return call(job.with->cusolverDnXgesvd, spaces..., job.info); });
    if (failure)
        cv_reject(backend, "cuSOLVER's gesvd failed with code %d; try --device cpu", failure);
    if (!job.short_vectors)
        return;
    cv_matrix by_columns = cv_dense(job.short_vectors, job.count, job.count);
    cv_matrix by_rows = {};
    CV_RUN(backend, transpose, &by_columns, &by_rows);
    CV_RUN(backend, copy, job.short_vectors, by_rows.values, by_columns.stored * sizeof(double));
    cv_matrix_release(backend, &by_rows);
}

void decompose(cv_backend *backend, const cv_matrix *wide, double *host_values,
               double *short_vectors, double *long_vectors) {
    CV_SCRATCH_SCOPE(backend);
    svd_job job = {backend,
                   use_library(backend, CUSOLVER),
                   wide->rows,
                   wide->columns,
                   take_scratch<double>(backend, wide->rows),
                   short_vectors,
                   long_vectors,
                   take_scratch<int>(backend, 1)};
    auto *matrix = static_cast<double *>(wide->values);
    if (cv_ok(backend) && !polar_svd(job, matrix))
        iterated_svd(job, matrix);
    CV_RUN(backend, download, host_values, job.values, job.count * sizeof *host_values);
}

} // namespace

const cv_svd_operations cv_svd_cuda = {decompose};
