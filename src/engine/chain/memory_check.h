/* Refuses a chain as soon as the shapes show that one of its stages cannot fit. */
#pragma once

#include "engine/chain/state.h"

/* Looks ahead from the stage at `first`, which is about to run, and names the greatest need. */
cv_status cv_check_memory(const cv_chain *chain, int first, cv_error *error);

/* The estimate for the stage that is about to run. */
double cv_least_memory(const cv_chain *chain, int position);
