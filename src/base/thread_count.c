#include "base/thread_count.h"

#include <math.h>
#include <omp.h>
#include <stdlib.h>

#include "base/scalars.h"

/* Not omp_get_max_threads, which an earlier run in this process has set. */
int cv_threads_from_environment(void) {
    const char *text = getenv("OMP_NUM_THREADS");
    return text ? (int)cv_min(cv_max(strtol(text, NULL, 10), 0), CV_MAX_THREADS) : 0;
}

int cv_default_threads(double quota) {
    const int asked = cv_threads_from_environment();
    const int usable = (int)fmin(fmin(omp_get_num_procs(), ceil(quota)), CV_MAX_THREADS);
    return (int)cv_min(asked ? asked : usable, omp_get_thread_limit());
}
