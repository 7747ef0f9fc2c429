/* The counts and the expression that --matrices put into the result that is INPUT. They have only
 * the rows and genes that it kept, so they serve as they are, and no stage is replayed on them. */
#pragma once

#include "engine/chain/state.h"

bool cv_input_stores(const cv_chain *chain, cv_matrix_ref matrix);

/* Fills a source whose `ref` is such a matrix. */
cv_status cv_read_stored_layer(const cv_chain *chain, cv_source_matrix *source, cv_error *error);
