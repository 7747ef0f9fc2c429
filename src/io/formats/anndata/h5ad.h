/* An AnnData file in the making, which h5ad_write.c and h5ad_graphs.c fill. */
#pragma once

#include <string.h>

#include "io/formats/anndata/frame.h"
#include "io/formats/anndata/history.h"
#include "io/text/table.h"

enum {
    OBS,
    VAR
};

typedef struct {
    cv_anndata file;
    const cv_outcome *outcome;
    cv_history history;
    cv_frame frames[2];
} cv_h5ad;

static inline bool cv_has_leaf(const cv_array *array, const char *leaf) {
    return strcmp(cv_leaf_name(array->path), leaf) == 0;
}

const char *cv_h5ad_group(cv_h5ad *out, const cv_array *array);
const char *cv_h5ad_key(cv_h5ad *out, const cv_array *array);

/* Any name can be given to a group, so its key may be taken; underscores then follow it. */
const char *cv_h5ad_free_path(cv_h5ad *out, const char *parent, const char *key);

/* Makes uns/NAME if need be, and returns its path. */
const char *cv_h5ad_uns(cv_h5ad *out, const char *name);

/* Whether `index`, which may be NULL, lists each row's neighbours among the same rows. */
bool cv_h5ad_is_self_search(cv_h5ad *out, const cv_array *index);
void cv_h5ad_put_search(cv_h5ad *out, const cv_array *index);

/* Writes a graph, or what scanpy keeps in uns beside a clustering or a layout; for any other array,
 * nothing. It comes after all else, since its keys can give way. */
void cv_h5ad_put_extras(cv_h5ad *out, const cv_array *array);
