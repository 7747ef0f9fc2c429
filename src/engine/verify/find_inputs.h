/* Finds the files that a result was made from, which may have moved with it. */
#pragma once

#include "engine/verify/state.h"

/* Points the request at the files as they lie now. False unless all are the same as recorded. */
bool cv_find_inputs(cv_verification *check, cv_error *error);
