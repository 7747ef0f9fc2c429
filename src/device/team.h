/* The ranks of an MPI job, as stages see them. Every rank runs the same code, and so makes the same
 * calls in the same order until one fails. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/status.h"

typedef struct cv_team {
    int rank;
    int size;
    /* Gives every rank `root`'s host bytes. A rank whose `error` holds a failure takes no part,
     * then or later: it goes on to report that, which ends every rank. */
    void (*broadcast)(struct cv_team *team, void *host, size_t bytes, int root, cv_error *error);
    int64_t bytes_sent; /* by this rank, counted once for each broadcast */
} cv_team;
