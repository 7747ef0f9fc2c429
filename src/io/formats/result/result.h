/* Reading and writing result files. HDF5 is not thread-safe: one of these calls at a time. */
#pragma once

#include "base/dataset.h"
#include "base/json.h"
#include "io/atomic/destination.h"
#include "io/store/comparison.h"

/* Where --matrices puts them. No group's name can start with an underscore. */
#define CV_RESULT_LAYERS "_layers"
#define CV_RESULT_COUNTS CV_RESULT_LAYERS "/counts"
#define CV_RESULT_EXPRESSION CV_RESULT_LAYERS "/expression"

/* Fills `stored`, the size and the checksum from a result file or an AnnData file that we wrote,
 * and reads no matrix. */
cv_status cv_read_model(const char *path, cv_input *input, cv_error *error);

/* Whether this regular file is a result whose chain left the input's matrix unwritten. Only
 * want of memory is a failure, which then replaces any in `error`. */
bool cv_result_lacks_matrix(const char *path, cv_error *error);

/* Whether the file keeps this name at its top level for itself. */
bool cv_result_reserves(const char *name);

/* A result file that is being written. What its axes point at must last until cv_result_seal. */
typedef struct cv_result_file cv_result_file;

/* Close the file even after a failure. */
cv_status cv_result_create(cv_destination destination, int index_base, cv_result_file **file,
                           cv_error *error);

/* How many rows the dataset has by now. From a far longer list on, arrays are compressed. */
void cv_result_set_row_count(cv_result_file *file, int64_t rows);

cv_status cv_result_add_array(cv_result_file *file, const cv_array *array, cv_error *error);

/* A dense matrix may also come in several calls, in order; the axes are those of the whole. */
cv_status cv_result_add_matrix(cv_result_file *file, const char *path, int64_t first_row,
                               const cv_labelled_matrix *block, cv_error *error);
/* The counts and the expression that the dataset's `matrices` chooses, along obs and var. */
cv_status cv_result_add_layers(cv_result_file *file, const cv_dataset *dataset, cv_error *error);
cv_status cv_result_add_names(cv_result_file *file, const char *path, const cv_names *names,
                              cv_error *error);

/* The labels of the observations and of the features. */
cv_status cv_result_add_sides(cv_result_file *file, const cv_axis sides[2], cv_error *error);

/* Stores the axes, obs and var, and where the dataset's current matrix lies. `checksums`
 * becomes a JSON object with the keys "datasets" and "layouts", which the caller releases. */
cv_status cv_result_seal(cv_result_file *file, const cv_dataset *dataset, json_t **checksums,
                         cv_error *error);

/* Adds the provenance and hands everything to the descriptor, which the caller syncs. */
cv_status cv_result_finish(cv_result_file *file, const char *provenance, cv_error *error);

/* Accepts NULL. */
void cv_result_close(cv_result_file *file);

/* A result file opened for verify: its checksums as they are now, and how the values of a
 * recomputation compare with its own. */
typedef struct cv_stored_result cv_stored_result;

/* `error` must outlast the result, which is closed even after a failure. */
cv_status cv_stored_result_open(const char *path, cv_stored_result **result, cv_error *error);
void cv_stored_result_close(cv_stored_result *result);

/* The stored text, and whether it is the one that was written. */
const char *cv_stored_result_provenance(const cv_stored_result *result, bool *is_intact);

/* Whether the root's attributes are these. `matrix_path` is NULL for no current matrix. */
bool cv_stored_result_has_header(const cv_stored_result *result, int index_base,
                                 const char *matrix_path);

/* The file's checksums as they are now, in the form of cv_result_seal; the caller releases them.
 * Values are read only where `recorded` has a dataset of the same layout. */
json_t *cv_stored_result_checksums(cv_stored_result *result, const json_t *recorded);

/* Whether a recomputation must give this path: no group does, nor a copy of a list in obs or var.
 */
bool cv_stored_result_compares(const cv_stored_result *result, const char *path);

/* A result file that stores nothing, and compares what it is given instead. */
cv_status cv_result_create_comparing(cv_stored_result *result, int index_base,
                                     cv_result_file **file, cv_error *error);
const cv_comparison *cv_stored_result_comparisons(const cv_stored_result *result, int64_t *count);
