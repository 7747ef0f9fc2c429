/* What changes when the ranks of an MPI job share a run, and what they must have in common. */
#pragma once

#include "engine/chain/state.h"

/* Fits a planned request to this rank: its share of the node's cores and GPUs, and no outputs
 * unless it is rank 0. Every rank calls it, with the same command. */
cv_status cv_share_among_ranks(cv_request *request, cv_team *team, cv_error *error);

/* Call it once the inputs are read and the device is chosen, before the first stage. */
cv_status cv_compare_ranks(const cv_chain *chain, cv_error *error);

/* Returns once every rank has come this far without a failure. */
cv_status cv_meet_ranks(const cv_request *request, cv_error *error);

/* Only rank 0 runs a stage whose work the ranks cannot share and whose results they do not need. */
bool cv_runs_here(const cv_request *request, int position);
