/* Settles which matrices the outputs get as counts and expression, and which file's other elements
 * they take along. */
#pragma once

#include "engine/chain/state.h"

/* It may read sources, so call it before the writer starts. */
cv_status cv_choose_output_layers(cv_chain *chain, cv_error *error);
