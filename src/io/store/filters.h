/* The common HDF5 filters, undone outside the library so that every thread can do it. */
#pragma once

#include "io/store/driver.h"

enum {
    CV_FILTER_LZF = 32000,
    CV_MAX_FILTERS = 3,
};

/* A dataset's filters, in the order in which the writer applied them. */
typedef struct {
    int count;
    H5Z_filter_t filters[CV_MAX_FILTERS];
    unsigned parameters[CV_MAX_FILTERS]; /* each filter's first parameter */
    int64_t chunk_bytes;                 /* before any filter */
} cv_pipeline;

/* One thread's memory. Start it zeroed, with a source that has its own error. */
typedef struct {
    cv_source source;
    struct libdeflate_decompressor *inflater;
    char *buffers[2];
    int64_t capacities[2];
} cv_decoder;

/* False unless the filters are among shuffle, Fletcher-32 and one of gzip and LZF. */
bool cv_pipeline_recognise(hid_t creation, cv_pipeline *pipeline);

/* Yields `wanted` bytes of the chunk, from `start` on: at `place`, if that is given and needs no
 * copy, or else in one of the decoder's buffers. NULL if the chunk is damaged, or on a failure. */
char *cv_decode_chunk(cv_decoder *self, const cv_pipeline *pipeline, const cv_chunk *chunk,
                      int64_t start, int64_t wanted, char *place);

/* The decoder's buffer 0 or 1, with room for `size` bytes. */
char *cv_decoder_buffer(cv_decoder *self, int which, int64_t size);
void cv_decoder_free(cv_decoder *self);

/* Teaches the library h5py's LZF, for the datasets that are read through it. */
void cv_hdf5_register_lzf(void);
