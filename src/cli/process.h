/* The process's resources, and the ways it ends, none of which leaves a temporary file. */
#pragma once

#include <pthread.h>
#include <stddef.h>
#include <stdint.h>

#include "base/status.h"

void prepare_process(void);

/* In a job of several ranks, rank 0 says that a signal ended it, and the others outlive it. */
void take_signals_as_rank(int rank);

/* For a failure that all ranks have before they can talk: leaves the message to rank 0. */
_Noreturn void end_after_rank_0(cv_status status);

/* Flushes stdout, prints the failure if there is one, and returns the exit status. */
int report_outcome(cv_error *error);

/* Reports the outcome and exits at once, along with any other ranks. Any thread may call it. */
_Noreturn void end_process(cv_error *error);

/* For small bookkeeping: these end the process when memory has run out. */
void *require_memory(void *memory);
void *allocate_zeroed(size_t bytes);
char *format_text(const char *format, ...) __attribute__((format(printf, 1, 2)));
pthread_t start_thread(void *(*function)(void *), void *argument);

int64_t peak_host_bytes(void);
