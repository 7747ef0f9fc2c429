/* Reads strings and other values of variable length from the file's global heap. A dataset or
 * attribute holds a reference to each. The library fetches them one by one, and allocates whatever
 * length a damaged reference claims; this asks it only for the references, and reads each
 * collection of the heap once.
 *
 * On a million 18-letter names written by h5py, one thread takes 25 ms of CPU time and 0.13e9
 * instructions. H5Dread, even with an allocator that only advances a pointer, takes 132 ms and
 * 1.38e9 (HDF5 1.10.8, AMD EPYC, warm cache; medians of 9 runs, counts by cachegrind). */
#pragma once

#include "io/store/driver.h"

enum {
    CV_HEAP_HEADER = 16 /* bytes before a collection's objects, and before each object's data */
};

size_t cv_heap_reference_size(const cv_tree *file);

/* A new memory type in which values of variable length are their references, of this size. */
hid_t cv_heap_reference_type(size_t size);

/* Fetches `count` sequences of items, each followed by a NUL; one more offset marks the end. False
 * if something is damaged or, with a failure of the source, memory is short. */
bool cv_heap_fetch(const cv_tree *file, const void *references, int64_t count, size_t item_size,
                   cv_names *sequences);

/* Makes names of texts as the library hands them out, and frees those and their list. */
cv_status cv_take_texts(char **texts, int64_t count, cv_names *names, cv_error *error);

/* Of a string of fixed length, which is padded with NULs or with spaces. */
static inline size_t cv_unpadded_length(const char *text, size_t size, bool spaces) {
    size_t length = strnlen(text, size);
    while (spaces && length && text[length - 1] == ' ')
        length--;
    return length;
}
