/* Runs the recorded stages again, into a result that compares instead of storing, and gives each
 * stage a verdict. */
#pragma once

#include "engine/verify/state.h"

cv_status cv_recompute(cv_verification *check, cv_error *error);
