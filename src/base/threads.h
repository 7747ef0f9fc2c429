/* Threads outside OpenMP. */
#pragma once

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>

#include "base/status.h"

static inline cv_status cv_start_thread(pthread_t *thread, void *(*function)(void *),
                                        void *argument, cv_error *error) {
    if (pthread_create(thread, NULL, function, argument) == 0)
        return CV_OK;
    return cv_fail(error, CV_NO_MEMORY,
                   "cannot start a thread; raise the limits on memory and processes (ulimit -v, "
                   "ulimit -u)");
}

static inline void cv_wait_for(sem_t *semaphore) {
    while (sem_wait(semaphore) && errno == EINTR)
        continue;
}
