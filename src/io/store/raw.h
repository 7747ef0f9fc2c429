/* Reads a dataset's elements on all threads, asking the library only where they lie. The library
 * reads them, on one thread, if they need a conversion or a filter that we lack. */
#pragma once

#include "io/store/dataset.h"

typedef struct {
    hid_t type; /* of the elements in memory */
    void *copy; /* if not NULL, receives them, row-major */
    /* If not NULL, sees every run of elements once, on any thread, while it is in the cache.
     * `first` is the run's row-major position. */
    void (*visit)(void *context, const void *elements, int64_t first, int64_t count);
    void *context;
} cv_element_sink;

cv_status cv_hdf5_dataset_read_elements(const cv_hdf5_dataset *dataset,
                                        const cv_element_sink *sink);

/* A new type: that of a number, or the one behind a boolean, in this machine's byte order. */
hid_t cv_hdf5_in_native_order(hid_t type);
