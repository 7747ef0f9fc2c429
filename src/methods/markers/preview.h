/* The expression of the top markers in a sample of the rows, taken while the matrix is at hand so
 * that the report can colour a layout by it. */
#pragma once

#include "methods/shared/groups/groups.h"

/* `scores` is the resident table of groups x columns. */
void cv_output_preview(cv_step *step, const cv_groups *groups, const double *scores);
