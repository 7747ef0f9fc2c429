#include "support/io/hdf5_fixtures.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    LZF = 32000
};

static hid_t parents_too(void) {
    hid_t links = H5Pcreate(H5P_LINK_CREATE);
    H5Pset_create_intermediate_group(links, 1);
    return links;
}

hid_t create_input(hsize_t user_block) {
    hid_t creation = H5Pcreate(H5P_FILE_CREATE);
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_userblock(creation, user_block);
    H5Pset_fclose_degree(access, H5F_CLOSE_STRONG);
    /* The same structures with any version of the library, for the tests that damage them. */
    H5Pset_libver_bounds(access, H5F_LIBVER_EARLIEST, H5F_LIBVER_LATEST);
    hid_t file = H5Fcreate(input_path, H5F_ACC_TRUNC, creation, access);
    assert_true(file >= 0);
    H5Pclose(creation);
    H5Pclose(access);
    return file;
}

void close_input(hid_t file) {
    assert_true(H5Fclose(file) >= 0);
}

hid_t create_dataset(hid_t file, const char *path, hid_t type, hsize_t rows, hsize_t columns,
                     storage how) {
    const int rank = columns ? 2 : 1;
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    if (how.compact)
        H5Pset_layout(creation, H5D_COMPACT);
    if (how.chunk[0])
        H5Pset_chunk(creation, rank, how.chunk);
    if (how.fletcher32 && how.checksum_first)
        H5Pset_fletcher32(creation);
    if (how.shuffle)
        H5Pset_shuffle(creation);
    if (how.gzip)
        H5Pset_deflate(creation, 1);
    if (how.lzf) {
        /* The reader registers a filter that cannot encode, which would block the creation. */
        if (H5Zfilter_avail(LZF) > 0)
            H5Zunregister(LZF);
        H5Pset_filter(creation, LZF, H5Z_FLAG_OPTIONAL, 0, NULL);
    }
    if (how.fletcher32 && !how.checksum_first)
        H5Pset_fletcher32(creation);
    const bool overhangs = how.chunk[0] > rows || (columns && how.chunk[1] > columns);
    hid_t space = H5Screate_simple(rank, (hsize_t[]){rows, columns},
                                   overhangs ? (hsize_t[]){H5S_UNLIMITED, H5S_UNLIMITED} : NULL);
    hid_t links = parents_too();
    hid_t dataset = H5Dcreate2(file, path, type, space, links, creation, H5P_DEFAULT);
    assert_true(dataset >= 0);
    H5Pclose(links);
    H5Sclose(space);
    H5Pclose(creation);
    return dataset;
}

hid_t put_numbers(hid_t file, const char *path, hid_t type, hsize_t rows, hsize_t columns,
                  const double *values, storage how) {
    hid_t dataset = create_dataset(file, path, type, rows, columns, how);
    assert_true(H5Dwrite(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0);
    return dataset;
}

hid_t variable_string_type(void) {
    hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, H5T_VARIABLE);
    H5Tset_cset(type, H5T_CSET_UTF8);
    return type;
}

hid_t boolean_type(void) {
    hid_t type = H5Tenum_create(H5T_NATIVE_INT8);
    H5Tenum_insert(type, "FALSE", &(int8_t){0});
    H5Tenum_insert(type, "TRUE", &(int8_t){1});
    return type;
}

void put_strings(hid_t file, const char *path, hsize_t count, const char *const *strings,
                 storage how) {
    hid_t type = variable_string_type();
    hid_t dataset = create_dataset(file, path, type, count, 0, how);
    assert_true(H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, (const void *)strings) >= 0);
    H5Tclose(type);
}

/* The longest has no NUL after it. */
hid_t put_fixed_strings(hid_t file, const char *path, hsize_t count, const char *const *strings,
                        storage how) {
    size_t size = 1;
    for (hsize_t i = 0; i < count; i++)
        size = strlen(strings[i]) > size ? strlen(strings[i]) : size;
    char *padded = calloc(count + 1, size);
    for (hsize_t i = 0; i < count; i++)
        strncpy(padded + i * size, strings[i], size);
    hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, size);
    H5Tset_strpad(type, H5T_STR_NULLPAD);
    hid_t dataset = create_dataset(file, path, type, count, 0, how);
    assert_true(H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, padded) >= 0);
    H5Tclose(type);
    free(padded);
    return dataset;
}

hid_t put_group(hid_t file, const char *path) {
    hid_t links = parents_too();
    hid_t group = H5Gcreate2(file, path, links, H5P_DEFAULT, H5P_DEFAULT);
    assert_true(group >= 0);
    H5Pclose(links);
    return group;
}

static void put_attribute(hid_t object, const char *name, hid_t type, hsize_t count,
                          const void *data) {
    hid_t space = H5Screate_simple(1, &count, NULL);
    hid_t attribute = H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    assert_true(H5Awrite(attribute, type, data) >= 0);
    H5Aclose(attribute);
    H5Sclose(space);
}

/* Of fixed length and unterminated, as R writes it; result files cover the variable length. */
void put_text_attribute(hid_t object, const char *name, const char *text) {
    hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, strlen(text));
    H5Tset_strpad(type, H5T_STR_NULLPAD);
    put_attribute(object, name, type, 1, text);
    H5Tclose(type);
}

void put_texts_attribute(hid_t object, const char *name, hsize_t count, const char *const *texts) {
    hid_t type = variable_string_type();
    put_attribute(object, name, type, count, (const void *)texts);
    H5Tclose(type);
}

void put_integer_attribute(hid_t object, const char *name, hsize_t count, const int64_t *values) {
    put_attribute(object, name, H5T_NATIVE_INT64, count, values);
}

hid_t put_compressed_rows(hid_t file, const char *path, hsize_t rows, hsize_t columns,
                          const double *dense, hid_t value_type, hid_t index_type, storage how) {
    double *values = calloc(2 * rows * columns + rows + 1, sizeof *values);
    double *indices = values + rows * columns;
    double *offsets = indices + rows * columns;
    hsize_t stored = 0;
    for (hsize_t i = 0; i < rows * columns; i++) {
        if (dense[i] != 0) {
            values[stored] = dense[i];
            indices[stored++] = (double)(i % columns);
        }
        offsets[i / columns + 1] = (double)stored;
    }
    hid_t group = put_group(file, path);
    put_numbers(group, "data", value_type, stored, 0, values, how);
    put_numbers(group, "indices", index_type, stored, 0, indices, how);
    put_numbers(group, "indptr", index_type, rows + 1, 0, offsets, how);
    free(values);
    return group;
}
