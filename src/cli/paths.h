/* Keeps a run from writing over the files that it reads, or twice to one place. */
#pragma once

#include "cli/request.h"

cv_status check_output_paths(const cli_request *request, cv_error *error);

/* The absolute path without links, of a file that need not exist yet; the caller frees it. */
char *true_path(const char *path);
