/* Reads a chunk and undoes its filters, outside the HDF5 library so that every thread can do it. */
#pragma once

#include "io/store/codecs.h"

enum {
    CV_MAX_FILTERS = 3
};

/* A dataset's filters, in the order in which the writer applied them. */
typedef struct {
    int count;
    H5Z_filter_t filters[CV_MAX_FILTERS];
    unsigned parameters[CV_MAX_FILTERS]; /* each filter's first parameter */
    int64_t chunk_bytes; /* before any filter; 0 where each chunk has its own size */
} cv_pipeline;

/* One thread's memory. Start it zeroed, with a source that has its own error. */
typedef struct {
    cv_source source;
    cv_decompressor decompressor;
    char *buffers[2];
    int64_t capacities[2];
    int64_t decoded_bytes; /* of the latest chunk that had a size of its own */
} cv_decoder;

/* False if there is no room for it, or it is a second compressor. */
bool cv_pipeline_add(cv_pipeline *pipeline, H5Z_filter_t filter, unsigned parameter);

/* False unless the filters are among shuffle, Fletcher-32 and one of gzip and LZF. */
bool cv_pipeline_recognise(hid_t creation, cv_pipeline *pipeline);

/* Yields `wanted` bytes of the chunk, from `start` on: at `place`, if that is given and needs no
 * copy, or else in one of the decoder's buffers. NULL if the chunk is damaged, or on a failure. */
char *cv_decode_chunk(cv_decoder *self, const cv_pipeline *pipeline, const cv_chunk *chunk,
                      int64_t start, int64_t wanted, char *place);

/* For a damaged chunk of the dataset at `path`. */
cv_status cv_refuse_chunk(const cv_source *source, const char *path, const cv_chunk *chunk);

/* The decoder's buffer 0 or 1, with room for `size` bytes. */
char *cv_decoder_buffer(cv_decoder *self, int which, int64_t size);
void cv_decoder_free(cv_decoder *self);
