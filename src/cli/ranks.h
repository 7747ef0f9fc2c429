/* What --mpi changes about a run, and what the ranks must have in common. */
#pragma once

#include "cli/record.h"

/* With --mpi, joins the job and fits the request to this rank. Call it even if the line was
 * refused, so that one rank says so for all. */
cv_status join_ranks(cli_request *request, cv_error *error);

/* Call it once the inputs are read and the device is chosen, before the first stage. */
cv_status compare_ranks(const chain_record *record, cv_error *error);

/* Returns once every rank has come this far without a failure. */
cv_status meet_ranks(const cli_request *request, cv_error *error);

static inline bool writes_outputs(const cli_request *request) {
    return !request->team || request->team->rank == 0;
}
