#include "support/cli/fixtures.h"

#include <hdf5.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "support/cli/harness.h"

double *planted_counts(int rows, int columns) {
    unsigned short state[3] = {1, 2, 3};
    double *counts = scratch_memory(sizeof *counts * rows * columns);
    for (int row = 0; row < rows; row++) {
        for (int column = 0; column < columns; column++) {
            bool is_marker = column % PLANTED_GROUPS == row % PLANTED_GROUPS;
            int draw = (int)(nrand48(state) >> 8) % 20;
            counts[row * columns + column] = is_marker ? 30 + draw : draw < 5;
        }
    }
    return counts;
}

int64_t write_sparse(const char *path, const double *values, int rows, int columns) {
    int nonzeros = 0;
    for (int i = 0; i < rows * columns; i++)
        nonzeros += values[i] != 0;
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fprintf(file, "%s%d %d %d\n", COORDINATE_BANNER, rows, columns, nonzeros);
    for (int i = 0; i < rows * columns; i++)
        if (values[i] != 0)
            fprintf(file, "%d %d %.17g\n", i / columns + 1, i % columns + 1, values[i]);
    assert_int_equal(fclose(file), 0);
    return nonzeros;
}

int64_t write_counts(void) {
    return write_sparse("counts.mtx", planted_counts(COUNTS_ROWS, COUNTS_COLUMNS), COUNTS_ROWS,
                        COUNTS_COLUMNS);
}

static void add_dataset(hid_t parent, const char *name, hid_t type, int rank, const hsize_t *shape,
                        const void *data) {
    hid_t space = H5Screate_simple(rank, shape, NULL);
    hid_t links = H5Pcreate(H5P_LINK_CREATE);
    H5Pset_create_intermediate_group(links, 1);
    hid_t dataset = H5Dcreate2(parent, name, type, space, links, H5P_DEFAULT, H5P_DEFAULT);
    H5Pclose(links);
    assert_true(H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, data) >= 0);
    H5Dclose(dataset);
    H5Sclose(space);
}

void write_dense(const char *path, const char *dataset, const double *values, int rows,
                 int columns) {
    hid_t file = access(path, F_OK) == 0 ? H5Fopen(path, H5F_ACC_RDWR, H5P_DEFAULT)
                                         : H5Fcreate(path, H5F_ACC_EXCL, H5P_DEFAULT, H5P_DEFAULT);
    add_dataset(file, dataset, H5T_NATIVE_DOUBLE, 2, (hsize_t[]){rows, columns}, values);
    assert_true(H5Fclose(file) >= 0);
}

static void add_attribute(hid_t object, const char *name, hid_t text_type, const char *text) {
    hid_t space = H5Screate(H5S_SCALAR);
    hid_t attribute = H5Acreate2(object, name, text_type, space, H5P_DEFAULT, H5P_DEFAULT);
    assert_true(H5Awrite(attribute, text_type, &text) >= 0);
    H5Aclose(attribute);
    H5Sclose(space);
}

static void add_index(hid_t file, const char *frame, hid_t text_type, const char *stem, int count) {
    const char **names = scratch_memory(count * sizeof *names);
    for (int i = 0; i < count; i++)
        names[i] = text_of("%s%d", stem, i + 1);
    hid_t group = H5Gcreate2(file, frame, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    add_attribute(group, "encoding-type", text_type, "dataframe");
    add_attribute(group, "_index", text_type, "_index");
    add_dataset(group, "_index", text_type, 1, (hsize_t[]){count}, names);
    H5Gclose(group);
}

void write_scattered(const char *path, int rows, int columns) {
    double *values = scratch_memory((size_t)rows * columns * sizeof *values);
    uint64_t state = 1;
    for (int64_t row = 0, at = 0; row < rows; row++)
        for (int column = 0; column < columns; column++, at++) {
            state = state * UINT64_C(6364136223846793005) + 1;
            const double value = ((double)(state >> 32) * 0x1p-31 - 1) * (column < 3 ? 1 : 0.01);
            values[at] = row % 50 == 49 ? values[row / 3 * columns + column] : value;
        }
    write_dense(path, "x", values, rows, columns);
}

void write_anndata(const char *path, const double *values, int rows, int columns) {
    write_dense(path, "X", values, rows, columns);
    hid_t file = H5Fopen(path, H5F_ACC_RDWR, H5P_DEFAULT);
    hid_t text_type = H5Tcopy(H5T_C_S1);
    H5Tset_size(text_type, H5T_VARIABLE);
    add_attribute(file, "encoding-type", text_type, "anndata");
    add_index(file, "obs", text_type, "cell", rows);
    add_index(file, "var", text_type, "gene", columns);
    H5Tclose(text_type);
    assert_true(H5Fclose(file) >= 0);
}

void write_dealt_samples(int rows, int columns, int samples) {
    double *counts = planted_counts(rows, columns);
    for (int at = 0; at < rows * columns; at++)
        counts[at] = (int)counts[at] % (2 + at % columns % 11);
    write_anndata("uneven.h5ad", counts, rows, columns);
    FILE *table = fopen("in_turns.csv", "w");
    assert_non_null(table);
    fputs("name,sample\n", table);
    for (int row = 0; row < rows; row++)
        fprintf(table, "cell%d,s%d\n", row + 1, row % samples);
    assert_int_equal(fclose(table), 0);
}
