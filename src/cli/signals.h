/* How the process ends, by a signal or in order. Neither way leaves a temporary file. */
#pragma once

#include <stdbool.h>

#include "base/status.h"

void catch_signals(void);

/* In a job of several ranks, rank 0 says that a signal ended it, and the others outlive it. */
void take_signals_as_rank(int rank);

/* For a failure that all ranks have before they can talk: leaves the message to rank 0. */
_Noreturn void end_after_rank_0(cv_status status);

/* Flushes stdout, prints the failure if there is one, and returns the exit status. */
int report_outcome(cv_error *error);
bool has_reported_outcome(void);
