/* A stored result under examination: what it holds now, and how a recomputation compares. */
#pragma once

#include <jansson.h>

#include "io/formats/result/result.h"

typedef struct cv_audit cv_audit;

/* One recomputed dataset against the stored one. */
typedef struct {
    char *path;
    bool fits; /* a dataset of that type and shape is stored; if not, the rest is 0 */
    bool is_real;
    int64_t different; /* values, by their bits */
    double largest_error;
    double largest_value; /* of the stored finite magnitudes */
} cv_comparison;

/* `error` must outlast the audit, which is closed even after a failure. */
cv_status cv_audit_open(const char *path, cv_audit **audit, cv_error *error);
void cv_audit_close(cv_audit *audit);

/* The stored text, and whether it is the one that was written. */
const char *cv_audit_provenance(const cv_audit *audit, bool *is_intact);

/* Whether the root's attributes are these. `matrix_path` is NULL for no current matrix. */
bool cv_audit_has_header(const cv_audit *audit, int index_base, const char *matrix_path);

/* The file's checksums as they are now, in the form of cv_result_seal; the caller releases them.
 * Values are read only where `recorded` has a dataset of the same layout. */
json_t *cv_audit_checksums(cv_audit *audit, const json_t *recorded);

bool cv_audit_is_group(const cv_audit *audit, const char *path);

/* A result file that stores nothing, and compares what it is given instead. */
cv_status cv_audit_shadow(cv_audit *audit, int index_base, cv_result_file **file, cv_error *error);
const cv_comparison *cv_audit_comparisons(const cv_audit *audit, int64_t *count);
