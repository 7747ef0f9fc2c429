/* The common HDF5 filters, undone outside the library so that every thread can do it. */
#ifndef CUDAVERSE_IO_HDF5_FILTERS_H
#define CUDAVERSE_IO_HDF5_FILTERS_H

#include "io/hdf5/driver.h"

/* Each is a filter's bit in a chunk's mask, or 0 if the dataset does not use it. */
typedef struct {
    uint32_t shuffle;
    uint32_t gzip;
    uint32_t lzf;
} cv_filters;

/* False unless the pipeline is at most a shuffle followed by gzip or LZF. */
bool cv_filters_recognise(hid_t creation, size_t element_size, cv_filters *filters);

void cv_unshuffle(const void *from, int64_t count, size_t element_size, void *to);

/* Teaches the library h5py's LZF, for the datasets that are read through it. */
void cv_hdf5_register_lzf(void);

enum {
    CV_FILTER_LZF = 32000
};

#endif
