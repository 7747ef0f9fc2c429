/* Writes a dataset as an AnnData file: what write.c, keys.c, neighbours.c and uns.c share. */
#pragma once

#include "io/formats/anndata/anndata.h"
#include "methods/stage/history.h"

#define CV_H5AD_PROVENANCE "/uns/cudaverse/provenance"

enum {
    OBS,
    VAR
};

typedef struct {
    cv_anndata file;
    const cv_dataset *dataset;
    cv_history history;
    cv_data_frame frames[2];
} cv_h5ad;

cv_status cv_write_h5ad(const cv_dataset *dataset, cv_destination destination, cv_error *error);

const char *cv_h5ad_group(cv_h5ad *out, const cv_array *array);

/* A key from the description of the array's stage, with the group in place of any '*'. NULL if
 * `key` is, or if it is scanpy's and the group was renamed. */
const char *cv_h5ad_expand(cv_h5ad *out, const cv_array *array, const char *key);

/* The array's key by its description, or NULL; and that or else GROUP_NAME. */
const char *cv_h5ad_own_key(cv_h5ad *out, const cv_array *array);
const char *cv_h5ad_key(cv_h5ad *out, const cv_array *array);

/* Any name can be given to a group, so its key may be taken; underscores then follow it. */
const char *cv_h5ad_free_path(cv_h5ad *out, const char *parent, const char *key);

/* Makes uns/NAME if need be, and returns its path. */
const char *cv_h5ad_uns(cv_h5ad *out, const char *name);

/* Whether `index`, which may be NULL, lists each row's neighbours among the same rows. */
bool cv_h5ad_is_self_search(cv_h5ad *out, const cv_array *index);
void cv_h5ad_put_search(cv_h5ad *out, const cv_array *index);

/* These add to uns what an array's description asks for, and each stage's GROUP/params. */
void cv_h5ad_put_additions(cv_h5ad *out, const cv_array *array);
void cv_h5ad_put_parameters(cv_h5ad *out);
