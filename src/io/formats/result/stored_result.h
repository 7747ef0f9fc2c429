/* A result file opened for verify: its checksums as they are now, and how the values of a
 * recomputation compare with its own. */
#pragma once

#include <jansson.h>

#include "io/formats/result/result.h"

typedef struct cv_stored_result cv_stored_result;

/* One recomputed dataset against the stored one. */
typedef struct {
    char *path;
    bool fits; /* a dataset of that type and shape is stored; if not, the rest is 0 */
    bool is_real;
    int64_t different; /* values, by their bits */
    double largest_error;
    double largest_value; /* of the stored finite magnitudes */
} cv_comparison;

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

bool cv_stored_result_is_group(const cv_stored_result *result, const char *path);

/* A result file that stores nothing, and compares what it is given instead. */
cv_status cv_result_create_comparing(cv_stored_result *result, int index_base,
                                     cv_result_file **file, cv_error *error);
const cv_comparison *cv_stored_result_comparisons(const cv_stored_result *result, int64_t *count);
