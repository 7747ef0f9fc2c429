/* Reads the files that a request names. */
#pragma once

#include "engine/chain/state.h"

/* Reads every file, and hands each to the option that named it. */
cv_status cv_read_inputs(cv_chain *chain, cv_error *error);

cv_status cv_read_named_file(const cv_named_file *file, cv_input *contents, cv_error *error);
