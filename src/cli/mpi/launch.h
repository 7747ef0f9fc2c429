/* Holds --mpi against what the launcher says that it started. */
#pragma once

#include "cli/command_line.h"

/* With --mpi, joins the job and fits the line to this rank. Call it even if the line was refused,
 * so that one rank says so for all. */
cv_status join_ranks(char **words, command_line *line, cv_error *error);
