/* Failures travel as a status and one sentence; only the command line prints them. */
#pragma once

/* The values are the program's exit codes. */
typedef enum {
    CV_OK = 0,
    CV_BAD_INPUT = 1,
    CV_USAGE = 2,
    CV_NO_CUDA = 3,
    CV_NO_MEMORY = 4,
} cv_status;

typedef struct {
    cv_status status;
    char message[2048]; /* the place, the value and the remedy, without a final full stop */
} cv_error;

/* Records the failure unless an earlier one stands, and returns the status that stands. */
cv_status cv_fail(cv_error *error, cv_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* For a small allocation that failed. */
static inline cv_status cv_fail_allocating(cv_error *error) {
    return cv_fail(error, CV_NO_MEMORY, "out of host memory; use a machine or a job with more");
}
