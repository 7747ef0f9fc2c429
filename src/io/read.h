/* Reading inputs. HDF5 is not thread-safe: one of these calls at a time. */
#pragma once

#include "base/dataset.h"
#include "io/source/options.h"

/* Recognises the format by content and reads on OpenMP's current thread count. */
cv_status cv_read(const cv_read_options *options, cv_input *input, cv_error *error);

/* Whether reading with these options would open the file at `path`, under any name: the input, a
 * member of a 10x folder, or a file of names. */
bool cv_reads_file(const cv_read_options *options, const char *path);

/* A text file with one name on each line. They go to input->rows.names; the matrix stays empty. */
cv_status cv_read_names(const char *path, cv_input *input, cv_error *error);

/* From a result, an .h5ad, a folder or a provenance file. The caller frees the JSON text. */
cv_status cv_read_provenance(const char *path, char **json, cv_error *error);
