/* Refuses a chain as soon as the shapes show that one of its stages cannot fit. */
#pragma once

#include "cli/chain.h"

/* Looks ahead from the stage at `first`, which is about to run, and names the greatest need. */
cv_status check_forecast(const running_chain *chain, int first, cv_error *error);
