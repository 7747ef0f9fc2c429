/* Which table a text output holds. */
#pragma once

#include "engine/plan/request.h"

/* Refuses a --table that the run certainly will not make, and tables that a folder could not tell
 * apart, without reading the input's matrix. */
cv_status cv_check_table(const cv_request *request, cv_error *error);

/* For an INPUT that proves sparse: refuses an output that would get it so and cannot hold that. */
cv_status cv_check_sparse_input(const cv_request *request, cv_error *error);

/* `current_path` is where the current matrix lies, as in cv_dataset. */
const char *cv_choose_table(const cv_request *request, const char *current_path, cv_arena *arena);
