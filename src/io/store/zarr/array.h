/* What the metadata of a Zarr array says, in one form for versions 2 and 3. */
#pragma once

#include "base/json.h"
#include "io/store/filters.h"

enum {
    CV_ZARR_MAX_RANK = 8
};

/* The attribute by which our own arrays say that a missing chunk is a lost one. */
#define CV_ZARR_HAS_EVERY_CHUNK "has-every-chunk"

typedef struct cv_zarr_array {
    const char *path; /* within the store, without a leading slash */
    /* If set, why its values cannot be read: the rest of a sentence that starts with its path. */
    const char *problem;
    hid_t type;
    int64_t element_bytes;
    bool holds_texts; /* of any length; an element is then a `char *` */
    const char *fill; /* the element, or the text, in a missing chunk; NULL if there is none */
    bool has_every_chunk;

    bool is_scalar; /* which counts below as a list of one */
    int rank;
    int64_t shape[CV_ZARR_MAX_RANK];
    int64_t chunk_shape[CV_ZARR_MAX_RANK]; /* of what is compressed as one */
    int64_t chunk_elements;
    int axis_order[CV_ZARR_MAX_RANK]; /* within a chunk, from the slowest */
    cv_pipeline pipeline;

    /* Each file holds one chunk, or a shard of chunks with an index. */
    int64_t file_chunks[CV_ZARR_MAX_RANK]; /* along each axis */
    bool is_sharded;
    bool index_is_first;
    cv_pipeline index_pipeline;
    bool keys_start_with_c;
    char separator; /* between the numbers in a file's name */
} cv_zarr_array;

/* An array that belongs to the arena, or NULL with a failure there. Faulty metadata gives one with
 * a `problem`, since the command may never need its values. */
cv_zarr_array *cv_zarr_parse_array(const char *path, const json_t *metadata, cv_arena *arena);

static inline int64_t cv_zarr_chunks_along(const cv_zarr_array *array, int axis) {
    return cv_divide_up(array->shape[axis], array->chunk_shape[axis]);
}
