/* Takes the last matrix from its stage in blocks of rows, so that it need not fit the device, nor
 * the host if only result files hold it. */
#pragma once

#include "cli/chain.h"

typedef struct {
    running_chain *chain;
    const cv_step *step;
    int64_t rows;       /* taken so far */
    uint64_t value_sum; /* of the digest's terms */
    cv_matrix whole;    /* empty unless an output needs it */
    sem_t free_slots;
    double seconds;
} row_stream;

/* Offers the stream to the step. */
void open_stream(row_stream *stream, running_chain *chain, cv_step *step);

/* If the stage used the stream, gives the matrix's digest and holds what was assembled. */
void close_stream(row_stream *stream, uint64_t *digest);
