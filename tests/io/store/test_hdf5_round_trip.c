/* Seeded matrices, written by the library in every layout, type and order of filters, must read
 * back exactly. */
#include "support/io/hdf5_fixtures.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    ROUNDS = 200,
    NAME_ROOM = 24,
};

static uint64_t draws;

static uint64_t draw(uint64_t choices) {
    return scramble(draws++) % choices;
}

static hid_t draw_type(bool for_indices) {
    const hid_t types[] = {H5T_STD_I32LE,  H5T_STD_U32BE,      H5T_STD_I64LE,  H5T_STD_I64BE,
                           H5T_STD_U64LE,  H5T_IEEE_F32LE,     H5T_IEEE_F32BE, H5T_IEEE_F64LE,
                           H5T_IEEE_F64BE, H5T_NATIVE_LDOUBLE, /* the rest are too narrow */
                           H5T_STD_I8LE,   H5T_STD_U8BE,       H5T_STD_I16BE,  H5T_STD_U16LE};
    return types[draw(for_indices ? 10 : LENGTH(types))];
}

static storage draw_storage(hsize_t longest) {
    storage how = {0};
    if (draw(5) == 0)
        return how;
    how.chunk[0] = longest / 16 + 1 + draw(longest);
    how.chunk[1] = longest / 16 + 1 + draw(longest);
    how.shuffle = draw(2);
    how.gzip = draw(2);
    how.fletcher32 = draw(2);
    how.checksum_first = draw(2);
    return how;
}

/* The newest encodings index chunks in four other ways, and addresses may be short. */
static hid_t draw_file(void) {
    hid_t creation = H5Pcreate(H5P_FILE_CREATE);
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_userblock(creation, draw(2) * 1024);
    H5Pset_fclose_degree(access, H5F_CLOSE_STRONG);
    if (draw(2))
        H5Pset_libver_bounds(access, H5F_LIBVER_LATEST, H5F_LIBVER_LATEST);
    else if (draw(2))
        H5Pset_sizes(creation, 4, draw(2) ? 4 : 8);
    hid_t file = H5Fcreate(input_path, H5F_ACC_TRUNC, creation, access);
    H5Pclose(creation);
    H5Pclose(access);
    return file;
}

static void put_row_names(hid_t file, hsize_t rows, char (*names)[NAME_ROOM]) {
    const char **pointers = (const char **)calloc(rows, sizeof *pointers);
    for (hsize_t i = 0; i < rows; i++) {
        snprintf(names[i], NAME_ROOM, "%.*s%d", (int)draw(9), "ACGTACGT", (int)draw(1000));
        pointers[i] = names[i];
    }
    put_texts_attribute(put_group(file, "obs"), "_index", 1, TEXTS("cell"));
    put_group(file, "var");
    storage how = draw_storage(rows);
    if (draw(2))
        put_fixed_strings(file, "obs/cell", rows, pointers, how);
    else /* the library allows them no checksum */
        put_strings(file, "obs/cell", rows, pointers,
                    (storage){.chunk = {how.chunk[0]}, .shuffle = how.shuffle, .gzip = how.gzip});
    free((void *)pointers);
}

static void put_matrix(hid_t file, hsize_t rows, hsize_t columns, double *const values[2]) {
    const uint64_t form = draw(3);
    const hid_t type = draw_type(false);
    if (form == 2) {
        put_numbers(file, "X", type, rows, columns, values[0], draw_storage(rows));
        return;
    }
    const hid_t index_type = draw_type(true);
    hid_t group =
        put_compressed_rows(file, "X", form ? columns : rows, form ? rows : columns, values[form],
                            type, index_type, draw_storage(rows * columns / 4 + 1));
    put_texts_attribute(group, "encoding-type", 1, TEXTS(form ? "csc_matrix" : "csr_matrix"));
    put_integer_attribute(group, "shape", 2, (int64_t[]){(int64_t)rows, (int64_t)columns});
}

static void matrices_and_names_read_back(void **state) {
    (void)state;
    for (int round = 0; round < ROUNDS; round++) {
        /* Some are large enough to be read on several threads. */
        const int64_t rows = round % 25 ? 1 + (int64_t)draw(40) : 700;
        const int64_t columns = round % 25 ? 1 + (int64_t)draw(40) : 600;
        double *const values[2] = {calloc(rows * columns, sizeof(double)),
                                   calloc(rows * columns, sizeof(double))};
        char(*names)[NAME_ROOM] = calloc(rows, NAME_ROOM);
        const uint64_t spacing = 1 + draw(4);
        for (int64_t i = 0; i < rows * columns; i++)
            values[0][i] = values[1][i % columns * rows + i / columns] =
                draw(spacing) ? 0 : (double)draw(128);
        hid_t file = draw_file();
        put_matrix(file, rows, columns, values);
        put_row_names(file, rows, names);
        close_input(file);

        cv_input input = must_read(INPUT());
        assert_matrix(&input.matrix, rows, columns, values[0]);
        assert_int_equal(input.rows.names.count, rows);
        for (int64_t i = 0; i < rows; i++)
            assert_string_equal(cv_name_at(&input.rows.names, i), names[i]);
        cv_input_free(&input);
        assert_reads_as(INPUT(.orientation = CV_ORIENTATION_TRANSPOSED), columns, rows, values[1]);
        free(values[0]);
        free(values[1]);
        free(names);
    }
}

static void unwritten_chunks_hold_the_fill_value(void **state) {
    (void)state;
    for (int round = 0; round < 8; round++) {
        hid_t file = draw_file();
        hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
        H5Pset_chunk(creation, 2, (hsize_t[]){1, 2});
        H5Pset_fill_value(creation, H5T_NATIVE_INT, &(int){7});
        hid_t space = H5Screate_simple(2, (hsize_t[]){2, 3}, NULL);
        hid_t dataset =
            H5Dcreate2(file, "x", draw_type(false), space, H5P_DEFAULT, creation, H5P_DEFAULT);
        H5Sselect_elements(space, H5S_SELECT_SET, 1, (hsize_t[]){1, 0});
        H5Dwrite(dataset, H5T_NATIVE_INT, space, space, H5P_DEFAULT, (int[6]){[3] = 5});
        H5Sclose(space);
        H5Pclose(creation);
        close_input(file);
        assert_reads_as(INPUT(), 2, 3, (double[]){7, 7, 7, 5, 7, 7});
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(matrices_and_names_read_back),
        cmocka_unit_test(unwritten_chunks_hold_the_fill_value),
    };
    return RUN_TESTS(tests);
}
