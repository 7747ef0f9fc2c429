/* The names and annotations of the rows that aggregate makes. */
#pragma once

#include "methods/shared/groups/groups.h"

/* An entry for each group. Its annotations are the keys, n_cells, and every other annotation of the
 * rows that is constant within each group. It lasts as long as the step. */
cv_axis cv_label_groups(cv_step *step, const cv_groups *groups);
