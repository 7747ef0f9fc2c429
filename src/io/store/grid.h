/* Where a dataset's elements lie in the file: a grid of chunks, each a grid of cells. A cell is an
 * element, or the record that holds a field. Contiguous data is one column, cut into chunks of
 * CV_READ_BYTES. */
#pragma once

#include <stdatomic.h>

#include "io/store/dataset.h"
#include "io/store/filters.h"

enum {
    CV_READ_BYTES = 1 << 20 /* few system calls, yet still in L2 when it is checked */
};

typedef struct {
    const cv_tree_dataset *dataset;
    int64_t shape[2]; /* in cells */
    int64_t chunk_shape[2];
    int64_t chunks_across;
    int64_t chunk_count;
    int64_t cell_bytes;
    int64_t element_bytes;
    int64_t cell_elements; /* more than 1 for a field that is an array */
    int64_t field_offset;
    cv_pipeline pipeline;
    cv_chunk *chunks;        /* one that was never written has size 0 */
    char *fill;              /* the cell that such a chunk is full of */
    _Atomic int64_t located; /* how many chunks are known so far */
} cv_grid;

/* Works out the grid, whose `chunks` and `fill` the caller frees. False if only the library can
 * read the dataset, or on a failure. */
bool cv_grid_plan(const cv_tree_dataset *dataset, cv_grid *grid);

/* Asks the library for the chunks in order, while other threads read those already located. False
 * if the dataset's index is damaged; `located` then stops short. */
bool cv_grid_locate(cv_grid *grid);

static inline int64_t cv_chunk_top(const cv_grid *grid, int64_t index) {
    return index / grid->chunks_across * grid->chunk_shape[0];
}

static inline int64_t cv_chunk_left(const cv_grid *grid, int64_t index) {
    return index % grid->chunks_across * grid->chunk_shape[1];
}
