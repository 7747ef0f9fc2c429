/* Computes a chain: read, upload once, run each stage. CUDA starts while the input is read, and
 * each stage's results are written while the next stage runs. */
#pragma once

#include "engine/chain/state.h"

/* Starts CUDA in the background. The caller may then set `kept`, `files` and `substitute`, and must
 * call the next two functions even after a failure. The chain must stay at one address. */
void cv_begin_chain(const cv_request *request, cv_chain *chain, cv_error *error);

/* Reads the inputs and runs the stages, unless `error` holds a failure already. */
cv_status cv_compute_chain(cv_chain *chain, cv_error *error);

void cv_free_chain(cv_chain *chain);

/* The stage's options as JSON, with the values that it settled itself. */
json_t *cv_stage_parameters(const cv_stage_record *stage);
