/* What record_write.c and record_axes_write.c share. */
#pragma once

#include "io/formats/anndata/h5ad.h"
#include "io/formats/anndata/record.h"

/* Axes are told apart by their entries and numbered by first use, so a chain that is split over two
 * commands stores the same ones. */
typedef struct {
    cv_h5ad *out;
    cv_axis *axes; /* axis N is at N - 1 */
    int count;
} cv_axis_list;

/* Starts with obs and var, and has room for `most` others. */
cv_axis_list cv_begin_axes(cv_h5ad *out, int most);

/* The number of an axis, which joins the list if need be. Only an array's axis can be that of obs:
 * the names of obs may change, whereas a model must keep those of its columns. */
int cv_number_axis(cv_axis_list *list, const cv_axis *axis, bool may_be_obs);

/* Stores their selections and labels, and describes them in `contents`. */
void cv_put_axes(cv_axis_list *list, json_t *contents);

/* Stores names as bytes with a NUL after each, which is one plain write and keeps any encoding. */
void cv_put_name_bytes(cv_anndata *file, const char *path, const cv_names *names,
                       const cv_axis *entries);
