/* Reads rows of a Zarr array of any type, rank and order of axes. Plain numbers, which make up the
 * matrices, take the shorter way of raw.h instead. */
#pragma once

#include "io/store/zarr/array.h"

/* Converts the elements to `type`, as H5Dread does: texts of any length come from malloc, and a
 * type of record gets the fields that it names. False after a failure of the source, or if there
 * is no such conversion. */
bool cv_zarr_read(const cv_source *source, const cv_zarr_array *array, int64_t first_row,
                  int64_t rows, hid_t type, void *elements);
