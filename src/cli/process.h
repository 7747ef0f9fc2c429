/* The process's resources, and the ways it ends, none of which leaves a temporary file. */
#ifndef CLI_PROCESS_H
#define CLI_PROCESS_H

#include <pthread.h>
#include <stddef.h>
#include <stdint.h>

#include "cudaverse/status.h"

void prepare_process(void);

/* Flushes stdout, prints the failure if there is one, and returns the exit status. */
int report_outcome(cv_error *error);

/* Reports the outcome and exits at once. Any thread may call it. */
_Noreturn void end_process(cv_error *error);

/* For small bookkeeping: these end the process when memory has run out. */
void *require_memory(void *memory);
void *allocate_zeroed(size_t bytes);
char *format_text(const char *format, ...) __attribute__((format(printf, 1, 2)));
pthread_t start_thread(void *(*function)(void *), void *argument);

int64_t peak_host_bytes(void);

#endif
