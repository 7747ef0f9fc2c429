/* The result files, and the thread that checksums, writes and frees a stage's results while the
 * next stage runs. From start_writer to stop_writer, HDF5 belongs to that thread. */
#ifndef CLI_WRITER_H
#define CLI_WRITER_H

#include <xxhash.h>

#include "cli/request.h"

typedef struct result_writer result_writer;

/* Fails at once if an output cannot be written. */
cv_status create_writer(const cli_request *request, result_writer **writer, cv_error *error);
void start_writer(result_writer *writer);

/* These take the array or the matrix over and leave it zeroed. `checksum` may be NULL. */
void write_array(result_writer *writer, cv_array *array, XXH3_state_t *checksum);
void write_matrix(result_writer *writer, const char *path, cv_matrix *matrix);

/* The names stay the caller's. */
void write_names(result_writer *writer, const char *path, const cv_names *names);

bool writer_has_failed(const result_writer *writer);

/* Waits until everything is on disk, and gives the time that was spent writing. */
cv_status stop_writer(result_writer *writer, double *seconds, cv_error *error);

cv_status publish_results(result_writer *writer, const char *matrix_path, const char *provenance,
                          cv_error *error);

/* Removes what was not published. Accepts NULL. */
void free_writer(result_writer *writer);

#endif
