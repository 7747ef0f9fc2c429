/* Builds HDF5 inputs with the library's own driver, independently of the code under test. */
#ifndef CUDAVERSE_TESTS_IO_HDF5_FIXTURES_H
#define CUDAVERSE_TESTS_IO_HDF5_FIXTURES_H

#include <hdf5.h>

#include "fixtures.h"

/* Zero means contiguous and unfiltered. */
typedef struct {
    hsize_t chunk[2];
    bool compact;
    bool shuffle;
    bool gzip;
    bool lzf; /* only declared: the chunks stay as they are unless the test writes them raw */
    bool fletcher32;
} storage;

/* Replaces the scratch input. Closing the file closes all that is open in it. */
hid_t create_input(hsize_t user_block);
void close_input(hid_t file);

/* With 0 columns it is a vector. Groups on the path are created. */
hid_t create_dataset(hid_t file, const char *path, hid_t type, hsize_t rows, hsize_t columns,
                     storage how);
hid_t put_numbers(hid_t file, const char *path, hid_t type, hsize_t rows, hsize_t columns,
                  const double *values, storage how);
void put_strings(hid_t file, const char *path, hsize_t count, const char *const *strings,
                 storage how);
hid_t put_group(hid_t file, const char *path);
void put_text_attribute(hid_t object, const char *name, const char *text);
void put_integer_attribute(hid_t object, const char *name, hsize_t count, const int64_t *values);

#endif
