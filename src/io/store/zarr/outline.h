/* A Zarr store is opened as its outline: an HDF5 file in memory with the same groups, datasets and
 * attributes, but no values. Whatever asks about names, types, shapes or attributes thus serves
 * both kinds of tree, and only the values are fetched from the store's chunks. */
#pragma once

#include "io/store/zarr/array.h"

cv_status cv_zarr_open(const cv_source *source, cv_tree *file);

/* Accepts any tree. */
void cv_zarr_close(cv_tree *file);

/* None in an HDF5 file. */
const cv_zarr_array *const *cv_zarr_arrays(const cv_tree *file, int64_t *count);

/* The array behind a dataset of the outline; NULL in an HDF5 file. */
const cv_zarr_array *cv_zarr_array_of(const cv_tree *file, hid_t dataset);
