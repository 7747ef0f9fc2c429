/* Builds HDF5 inputs with the library's own driver, independently of the code under test. */
#pragma once

#include <hdf5.h>

#include "support/io/fixtures.h"

#define TEXTS(...) ((const char *[]){__VA_ARGS__})

/* Zero means contiguous and unfiltered. */
typedef struct {
    hsize_t chunk[2];
    bool compact;
    bool shuffle;
    bool gzip;
    bool lzf; /* only declared: the chunks stay as they are unless the test writes them raw */
    bool fletcher32;
    bool checksum_first; /* Fletcher-32 before the other filters, as netCDF has it */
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
hid_t put_fixed_strings(hid_t file, const char *path, hsize_t count, const char *const *strings,
                        storage how);
hid_t put_group(hid_t file, const char *path);
void put_text_attribute(hid_t object, const char *name, const char *text);
void put_texts_attribute(hid_t object, const char *name, hsize_t count, const char *const *texts);
void put_integer_attribute(hid_t object, const char *name, hsize_t count, const int64_t *values);

/* Adds `data`, `indices` and `indptr` for the rows of a dense matrix to a new group. */
hid_t put_compressed_rows(hid_t file, const char *path, hsize_t rows, hsize_t columns,
                          const double *dense, hid_t value_type, hid_t index_type, storage how);

/* New types. */
hid_t variable_string_type(void);
hid_t boolean_type(void);
