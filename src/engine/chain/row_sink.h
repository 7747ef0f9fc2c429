/* Takes the last matrix from its stage in blocks of rows, so that it need not fit the device, nor
 * the host if only result files hold it. */
#pragma once

#include "engine/chain/state.h"

typedef struct {
    cv_chain *chain;
    const cv_step *step;
    int64_t rows;       /* taken so far */
    uint64_t value_sum; /* of the digest's terms */
    cv_matrix whole;    /* on the host; empty unless an output needs it */
    sem_t free_slots;
    double seconds; /* spent in the sink, which do not count as the stage's */
} cv_row_sink;

/* Offers the sink to the step, as its `take_rows`. */
void cv_open_sink(cv_row_sink *sink, cv_chain *chain, cv_step *step);

/* If the stage used the sink, gives the matrix's digest and holds what was assembled. */
void cv_close_sink(cv_row_sink *sink, uint64_t *digest);
