/* This process as a rank of an MPI job. */
#pragma once

#include "cli/command_line.h"

/* launch.c: with --mpi, joins the job and fits the line to this rank. Call it even if the line was
 * refused, so that one rank says so for all. */
cv_status join_ranks(char **words, command_line *line, cv_error *error);

/* NULL on failure. Call it before there are threads. */
cv_team *join_job(cv_error *error);

/* Returns once every rank has succeeded, or at once if this process is in no job. A failure on any
 * rank ends all of them instead, with one message; any thread may bring one. */
void leave_job(cv_error *error);
