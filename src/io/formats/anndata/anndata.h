/* The elements of AnnData's on-disk format. The first failure stays in `error`, after which these
 * functions do nothing. */
#pragma once

#include "io/atomic/destination.h"
#include "io/store/writer.h"

typedef struct {
    cv_hdf5_store store;
    hid_t boolean_type; /* from a byte that is 0 or 1 */
    cv_error *error;
    cv_arena arena; /* lasts until the file is finished */
} cv_anndata;

void cv_anndata_start(cv_destination destination, cv_error *error, cv_anndata *file);
cv_status cv_anndata_finish(cv_anndata *file);

static inline bool cv_anndata_ok(const cv_anndata *file) {
    return file->error->status == CV_OK;
}

/* Python reads only UTF-8, so in any other text the bytes above 127 are spelled as \xE9. */
const char *cv_anndata_readable(cv_anndata *file, const char *text);

/* Makes texts readable, and gives repeats -1, -2, ... as anndata does. Returns whether any was
 * a repeat. */
bool cv_anndata_make_unique(cv_anndata *file, const char **texts, int64_t count);

void cv_anndata_check(cv_anndata *file, bool succeeded, const char *path);
bool cv_anndata_has(const cv_anndata *file, const char *path);

/* Does nothing if the group is there. */
void cv_anndata_group(cv_anndata *file, const char *path, const char *encoding);

/* Numbers, booleans or texts, by `type`; a scalar if `rank` is 0. */
void cv_anndata_array(cv_anndata *file, const char *path, hid_t type, int rank,
                      const int64_t *shape, const void *data);
void cv_anndata_matrix(cv_anndata *file, const char *path, const cv_matrix *matrix);
void cv_anndata_text(cv_anndata *file, const char *group, const char *name, const char *text);
void cv_anndata_integer(cv_anndata *file, const char *group, const char *name, int64_t value);

/* How two axes line up, between which a chain may have dropped entries. */
typedef struct {
    bool related;          /* both axes choose from the same entries */
    bool complete;         /* related, and the source has every wanted entry */
    const int32_t *places; /* of each wanted entry in the source, or -1; NULL if they are equal */
} cv_alignment;

cv_alignment cv_align(cv_anndata *file, const cv_axis *source, const cv_axis *wanted);

/* Writes the matrix, which may be of any type if dense, with its rows and columns at the places.
 * Those at -1 are zero. */
void cv_anndata_aligned(cv_anndata *file, const char *path, const cv_matrix *matrix,
                        const int32_t *row_places, int64_t rows, const int32_t *column_places,
                        int64_t columns);

/* obs or var, while it is being written. */
typedef struct {
    cv_anndata *file;
    const char *path;
    cv_axis axis;
    const char **columns; /* their names: first a place for each of the input's */
    int column_count;
    int input_count;
} cv_data_frame;

/* Leaves room for `most_columns` calls of cv_data_frame_add. */
void cv_data_frame_begin(cv_anndata *file, const char *path, const cv_axis *axis, int most_columns,
                         cv_data_frame *frame);

/* Row i is entry places[i] of the column, or missing if that is negative; NULL for entry i. */
void cv_data_frame_add(cv_data_frame *frame, const char *name, const cv_annotation *column,
                       const int32_t *places);

/* Writes the index, from the symbols if `by_symbol`, and the input's columns. */
void cv_data_frame_finish(cv_data_frame *frame, bool by_symbol, int index_base);
