/* The XXH3-64 of an input file, computed in the background while the file is read. */
#ifndef CUDAVERSE_IO_CHECKSUM_H
#define CUDAVERSE_IO_CHECKSUM_H

#include <pthread.h>
#include <stdatomic.h>

#include "io/source.h"

typedef struct {
    cv_source source;
    cv_error error;
    int readers;
    pthread_t thread;
    bool started;
    atomic_bool abandoned;
    uint64_t value;
} cv_checksum;

void cv_checksum_start(cv_checksum *checksum, const cv_source *source);

/* Waits for the value, or gives it up if `error` already holds a failure. */
uint64_t cv_checksum_finish(cv_checksum *checksum, cv_error *error);

#endif
