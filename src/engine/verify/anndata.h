/* An AnnData file as the subject of verify. The recomputed dataset is written out again, to a
 * temporary file without a name, and the two files are compared element by element. */
#pragma once

#include "io/formats/anndata/reopen.h"
#include "io/store/comparison.h"

/* Must stay at one address. It stays open while the chain is recomputed, so only the functions that
 * read it set the reading mark: a crash in between is not the file's doing. */
typedef struct {
    cv_read_options options;
    cv_source source;
    cv_tree file;
    cv_record record;
    json_t *found; /* its checksums as they are now */
} cv_stored_anndata;

/* NULL if the file is of another kind, or after a failure. It is closed with the arena. */
cv_stored_anndata *cv_open_stored_anndata(const char *path, cv_arena *arena);

/* The file's copy of the last matrix; absent if it has none. */
cv_status cv_read_last_matrix(const cv_stored_anndata *stored, cv_matrix *matrix, cv_error *error);

typedef struct {
    cv_comparison comparison;
    const char *holds; /* where a result file has those values, such as "pca/x"; "" for nowhere */
    int layer;         /* CV_COUNTS or CV_EXPRESSION if they are that and nothing else, or -1 */
} cv_compared;

/* The list lasts as long as the arena of `stored`, whose error gets any failure: that of a full
 * temporary folder, say, is no fault of the file. */
cv_compared *cv_compare_anndata(cv_stored_anndata *stored, const cv_dataset *fresh, int64_t *count);
