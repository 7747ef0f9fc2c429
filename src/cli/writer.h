/* The thread that checksums, writes and frees a stage's results while the next stage runs. From
 * start_writer to stop_writer, HDF5 belongs to that thread. */
#pragma once

#include <semaphore.h>
#include <xxhash.h>

#include "io/formats/result/result.h"

typedef enum {
    JOB_STOP,
    JOB_ARRAY,
    JOB_MATRIX,
    JOB_NAMES,
    JOB_SIDES,
} job_kind;

/* What it points at must last until the writer has stopped. */
typedef struct {
    job_kind kind;
    cv_array array;
    XXH3_state_t *checksum; /* takes in the array's values, if set */
    const char *path;
    const cv_names *names;
    cv_labelled_matrix matrix; /* for JOB_SIDES, only its axes */
    int64_t first_row;
    bool frees_values; /* of the array or the matrix */
    sem_t *done;       /* posted afterwards, if set */
} write_job;

typedef struct result_writer result_writer;

/* Every job goes to each of the files, of which there may be none. They stay the caller's. */
result_writer *start_writer(cv_result_file *const *files, int file_count, int threads);

void add_job(result_writer *writer, write_job job);

bool writer_has_failed(const result_writer *writer);

/* Waits for the jobs, adds the time that they took to `seconds`, and frees the writer. */
cv_status stop_writer(result_writer *writer, double *seconds, cv_error *error);
