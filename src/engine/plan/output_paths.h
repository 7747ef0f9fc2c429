/* Keeps a run from writing over the files that it reads, or twice to one place. */
#pragma once

#include "engine/plan/request.h"

cv_status cv_check_output_paths(const cv_request *request, cv_error *error);

/* The absolute path without links, of a file that need not exist yet. */
const char *cv_true_path(const char *path, cv_arena *arena);
