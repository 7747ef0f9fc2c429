/* The thread that checksums, writes and frees a stage's results while the next stage runs. From
 * cv_start_writer to cv_stop_writer, HDF5 is for its jobs alone. */
#pragma once

#include "base/threads.h"
#include "io/formats/result/result.h"
#include "io/source/checksum.h"

typedef enum {
    CV_WRITE_ARRAY,
    CV_WRITE_MATRIX,
    CV_WRITE_NAMES,
    CV_WRITE_ROW_COUNT, /* of the dataset, for the arrays that follow */
    CV_WRITE_SIDES,     /* the labels of the observations and the features */
    CV_WRITE_OTHER,     /* whatever `call` does, once */
} cv_job_kind;

/* What it points at must last until the writer has stopped. */
typedef struct {
    cv_job_kind kind;
    cv_array array;
    XXH3_state_t *checksum; /* takes in the array's values, if set */
    const char *path;
    const cv_names *names;
    cv_labelled_matrix matrix; /* for CV_WRITE_SIDES, only its axes */
    int64_t first_row;
    int64_t row_count;
    cv_status (*call)(void *argument, cv_error *error); /* may be NULL */
    void *argument;
    bool frees_values; /* of the array or the matrix */
    sem_t *done;       /* posted afterwards, if set */
} cv_write_job;

/* What a job with a `checksum` does to that. */
void cv_add_to_checksum(XXH3_state_t *checksum, const cv_array *array);

typedef struct cv_writer cv_writer;

/* Every job goes to each of the files, of which there may be none. They stay the caller's. */
cv_writer *cv_start_writer(cv_result_file *const *files, int file_count, int threads,
                           cv_error *error);

void cv_queue_job(cv_writer *writer, cv_write_job job);

/* Waits for the jobs so far, and does this one on the caller's thread. */
void cv_do_job_now(cv_writer *writer, cv_write_job job);

bool cv_writer_has_failed(const cv_writer *writer);

/* Waits for the jobs, adds the time that they took to `seconds`, and frees the writer. Its failure
 * replaces any in `error`, since it is why a stage was cut short. Accepts NULL. */
cv_status cv_stop_writer(cv_writer *writer, double *seconds, cv_error *error);
