/* Ends the job when a rank fails, whatever the others are doing. Failures go to rank 0, which
 * removes its temporary files, prints one of them, and then tells every rank to exit. */
#pragma once

#include "device/backend.h"

/* Starts the thread that listens for those messages. */
cv_status start_watch(const cv_team *team, cv_error *error);
void stop_watch(void);

/* Any thread may call it. */
_Noreturn void end_job(const cv_error *error);
