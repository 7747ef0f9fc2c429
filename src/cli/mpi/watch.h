/* Ends the job when a rank fails, whatever the others are doing. Failures go to rank 0, which
 * removes its temporary files, prints one of them, and then tells every rank to exit. */
#pragma once

#include "cli/mpi/team.h"

/* Starts the thread that listens for those messages. */
void start_watch(const cv_team *team);
void stop_watch(void);

/* Any thread may call it. */
_Noreturn void end_job(const cv_error *error);
