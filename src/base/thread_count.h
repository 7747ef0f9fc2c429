/* How many threads a run takes when it is not told. */
#pragma once

enum {
    CV_MAX_THREADS = 1024
};

/* The first number of OMP_NUM_THREADS, or 0 if it has none. */
int cv_threads_from_environment(void);

/* That number, or else one for each CPU of the affinity mask, within a quota of `quota` CPUs.
 * Never more than OMP_THREAD_LIMIT. */
int cv_default_threads(double quota);
