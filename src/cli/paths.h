/* Keeps a run from writing over the files that it reads, or twice to one file. */
#ifndef CLI_PATHS_H
#define CLI_PATHS_H

#include "cli/request.h"

cv_status check_output_paths(const cli_request *request, cv_error *error);

#endif
