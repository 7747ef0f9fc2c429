/* Finds the chunks of a Zarr array in the store's files. */
#pragma once

#include "io/store/zarr/array.h"

/* The chunks in `rows` rows of the array's grid, from row `top` on, in row-major order. One that
 * holds only the fill value has size 0. The caller frees the list, which holds the files' names
 * too. NULL after a failure. */
cv_chunk *cv_zarr_locate(const cv_source *source, const cv_zarr_array *array, int64_t top,
                         int64_t rows);

/* The chunks in one row of the grid. */
int64_t cv_zarr_chunks_across(const cv_zarr_array *array);

/* Splits a row-major position in a grid of this shape into a place along each axis. */
static inline void cv_zarr_unravel(int64_t position, const int64_t *shape, int rank,
                                   int64_t *place) {
    for (int axis = rank - 1; axis >= 0; axis--) {
        const int64_t length = cv_max(shape[axis], 1);
        place[axis] = position % length;
        position /= length;
    }
}
