/* Reads a dataset's stored elements on all threads. The library is only asked where they lie. */
#ifndef CUDAVERSE_IO_HDF5_RAW_H
#define CUDAVERSE_IO_HDF5_RAW_H

#include "io/hdf5/objects.h"

typedef struct {
    size_t element_size; /* in the file */
    void *copy;          /* if not NULL, receives the elements as they are, row-major */
    /* If not NULL, sees every run of elements once, on any thread, while it is in the cache.
     * `first` is the run's row-major position. */
    void (*visit)(void *context, const void *elements, int64_t first, int64_t count);
    void *context;
} cv_raw_sink;

/* Returns false, having read nothing, if the dataset is stored in a way that only the library
 * knows. Otherwise any failure is in the source's error. */
bool cv_dataset_read_raw(const cv_dataset *dataset, const cv_raw_sink *sink);

#endif
