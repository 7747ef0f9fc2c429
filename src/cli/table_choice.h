/* Which table a text output holds. */
#pragma once

#include "cli/request.h"

/* Refuses a --table that the run certainly will not make, without reading the input. */
cv_status check_table(const cli_request *request, cv_error *error);

/* `matrix_path` is where the current matrix lies. The caller frees the name. */
char *choose_table(const cli_request *request, const char *matrix_path);
