/* Goes on from a result file as INPUT, so that a chain split over two commands gives the results
 * of the whole chain. */
#pragma once

#include "engine/chain/state.h"

/* Refuses a chain that conflicts with the stored results. Otherwise it moves them into the
 * chain's dataset, and takes the stored search and graph that a stage will use. */
cv_status cv_resume(cv_chain *chain, cv_dataset *stored, cv_error *error);
