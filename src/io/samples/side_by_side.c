#include "io/samples/side_by_side.h"

#include <omp.h>
#include <stdatomic.h>
#include <sys/resource.h>

#include "base/scalars.h"

enum {
    /* A job opens up to three files at once, and CUDA, MPI and the outputs need their own. */
    DESCRIPTORS_PER_JOB = 8
};

static int most_at_once(void) {
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    return (int)fmax(1, fmin((double)files.rlim_cur / DESCRIPTORS_PER_JOB, omp_get_max_threads()));
}

cv_status cv_run_side_by_side(int count, const int64_t *weights, cv_sample_job *job, void *context,
                              cv_error *error) {
    const int threads = omp_get_max_threads();
    const int workers = (int)cv_min(count, most_at_once());
    if (workers <= 1) {
        for (int i = 0; i < count && !error->status; i++)
            job(context, i, error);
        return error->status;
    }
    double total = 1;
    for (int i = 0; i < count; i++)
        total += (double)weights[i];
    const int levels = omp_get_max_active_levels();
    omp_set_max_active_levels(2);
    atomic_int failed = count;
    cv_error first_failure = {0};
#pragma omp parallel for schedule(dynamic) num_threads(workers)
    for (int i = 0; i < count; i++) {
        if (i > failed)
            continue;
        const int64_t share = (int64_t)ceil(threads * (double)weights[i] / total);
        omp_set_num_threads((int)cv_max(share, threads / workers));
        cv_error failure = {0};
        job(context, i, &failure);
#pragma omp critical(cv_side_by_side)
        if (failure.status && i < failed) {
            failed = i;
            first_failure = failure;
        }
    }
    omp_set_max_active_levels(levels);
    return first_failure.status ? cv_fail(error, first_failure.status, "%s", first_failure.message)
                                : error->status;
}
