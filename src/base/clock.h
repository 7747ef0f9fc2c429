/* Timing. */
#pragma once

#include <time.h>

/* Monotonic wall-clock time in seconds. */
static inline double cv_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
