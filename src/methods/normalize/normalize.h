/* Normalization for callers other than the stage's own run. */
#pragma once

#include "methods/normalize/operations.h"
#include "methods/shared/matrix/summaries.h"

/* Checks the step's matrix and returns it normalised. It finds `how.sums` itself.
 * `if_empty` is the remedy for a sum of 0. */
cv_matrix cv_normalized(cv_step *step, cv_normalization how, const char *if_empty);
