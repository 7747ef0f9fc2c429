/* Goes on from a result file as INPUT, so that a chain split over two commands gives the results
 * of the whole chain. */
#pragma once

#include "engine/chain/state.h"

/* Sets the chain's history and lineage: the calls behind this input, if it is a result, and then
 * the request's. */
cv_status cv_trace_chain(cv_chain *chain, const cv_input *input, cv_error *error);

/* Moves the stored results and annotations into the chain's dataset, and takes the stored search
 * and graph that a stage will use. */
cv_status cv_resume(cv_chain *chain, cv_dataset *stored, cv_error *error);

/* Once the writer has started: takes over the rest of what the result stores. */
void cv_save_stored_parts(cv_chain *chain, cv_dataset *stored);
