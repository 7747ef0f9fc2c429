/* Matrices that stay in their files. */
#include "support/io/blocks.h"

#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    ROWS = 61,
    COLUMNS = 23,
    CELLS = ROWS * COLUMNS,
    PER_ROW = 9, /* entries in a row of the untidy group */
};

static const storage plain = {0};
static const storage packed = {.chunk = {16, 5}, .shuffle = true, .gzip = true};
static const storage layouts[] = {
    {.chunk = {0}},
    {.chunk = {10, 4}},
    {.chunk = {10, COLUMNS}, .gzip = true},
    {.chunk = {16, 5}, .shuffle = true, .gzip = true, .fletcher32 = true},
    {.chunk = {1, 30}, .fletcher32 = true},
    {.chunk = {2000, 3}, .shuffle = true},
    {.chunk = {13, 7}, .lzf = true},
};

/* A third are nonzero, and rows 20 to 29 are empty. */
static double *counts(void) {
    static double values[CELLS];
    for (int i = 0; i < CELLS; i++)
        values[i] = scramble(i) % 3 || i / COLUMNS / 10 == 2 ? 0 : (double)(scramble(i) % 100 + 1);
    return values;
}

static void declare(hid_t group, const char *encoding, int64_t rows, int64_t columns) {
    put_text_attribute(group, "encoding-type", encoding);
    put_integer_attribute(group, "shape", 2, (int64_t[]){rows, columns});
}

/* The same rows as /dense, /csr and, transposed, /csc. */
static void write_forms(const double *values, hid_t type, storage how) {
    hid_t file = create_input(512);
    put_numbers(file, "dense", type, ROWS, COLUMNS, values, how);
    declare(put_compressed_rows(file, "csr", ROWS, COLUMNS, values, type, H5T_STD_I32LE, how),
            "csr_matrix", ROWS, COLUMNS);
    declare(put_compressed_rows(file, "csc", ROWS, COLUMNS, values, type, H5T_STD_I64BE, how),
            "csc_matrix", COLUMNS, ROWS);
    close_input(file);
}

static cv_read_options form(int which) {
    return INPUT(.dataset = TEXTS("dense", "csr", "csc")[which],
                 .orientation = which == 2 ? CV_ORIENTATION_TRANSPOSED : CV_ORIENTATION_UNSTATED);
}

static cv_error failure_of_block(const cv_input *input, int64_t first, int64_t count) {
    cv_error error = {0};
    cv_matrix block;
    if (input->reader->read(input->reader, first, count, &block, &error))
        assert_null(block.values);
    cv_matrix_free(&block);
    return error;
}

/* The first 40 rows are sound, and the rest fail as the whole does. */
static void assert_fails_late(cv_read_options options, const char *fragment) {
    cv_input input;
    cv_error whole = {0};
    cv_read(&options, &input, &whole);
    assert_failed(&whole, fragment);
    input = must_leave_in_file(options);
    assert_int_equal(failure_of_block(&input, 0, 40).status, CV_OK);
    const cv_error late = failure_of_block(&input, 40, ROWS - 40);
    assert_failed(&late, whole.message);
    cv_input_free(&input);
}

static void blocks_equal_the_whole_in_every_layout(void **state) {
    (void)state;
    const hid_t types[] = {H5T_IEEE_F32LE, H5T_IEEE_F64BE, H5T_STD_U16LE};
    for (size_t i = 0; i < LENGTH(layouts) * LENGTH(types); i++) {
        write_forms(counts(), types[i % LENGTH(types)], layouts[i / LENGTH(types)]);
        for (int which = 0; which < 3; which++)
            assert_blocks_match(form(which));
    }
}

static void large_blocks_are_read_on_all_threads(void **state) {
    (void)state;
    const int side = 1100;
    double *values = calloc((size_t)side * side, sizeof *values);
    for (int i = 0; i < side * side; i++)
        values[i] = i;
    for (int chunked = 0; chunked < 2; chunked++) {
        hid_t file = create_input(0);
        put_numbers(file, "x", H5T_IEEE_F32LE, side, side, values,
                    chunked ? (storage){.chunk = {300, 200}, .shuffle = true} : plain);
        close_input(file);
        assert_blocks_match(INPUT());
    }
    free(values);
}

static void write_untidy(double late_index, double late_value) {
    double offsets[ROWS + 1];
    double indices[ROWS * PER_ROW];
    double values[ROWS * PER_ROW];
    for (int row = 0; row <= ROWS; row++)
        offsets[row] = row * PER_ROW;
    for (size_t i = 0; i < LENGTH(values); i++) {
        indices[i] = i / PER_ROW == 50 ? late_index : (double)(scramble(i) % COLUMNS);
        values[i] = i / PER_ROW == 50 ? late_value : 1 / (double)(i + 1);
    }
    hid_t file = create_input(0);
    hid_t group = put_group(file, "X");
    declare(group, "csr_matrix", ROWS, COLUMNS);
    put_numbers(group, "indptr", H5T_STD_I32LE, LENGTH(offsets), 0, offsets, packed);
    put_numbers(group, "indices", H5T_STD_I32LE, LENGTH(indices), 0, indices, packed);
    put_numbers(group, "data", H5T_IEEE_F32LE, LENGTH(values), 0, values, packed);
    close_input(file);
}

static void blocks_are_sorted_and_repeats_added(void **state) {
    (void)state;
    write_untidy(3, 0.1);
    assert_blocks_match(INPUT());
}

static void late_faults_are_placed_in_the_whole_file(void **state) {
    (void)state;
    write_untidy(COLUMNS, 1);
    assert_fails_late(INPUT(), "/X/indices[450] is 23");
    write_untidy(3, 3e38);
    assert_fails_late(INPUT(), "observation 51, feature 4 add up to infinity");
    double *values = counts();
    values[50 * COLUMNS + 6] = NAN;
    write_forms(values, H5T_IEEE_F32LE, packed);
    for (int which = 0; which < 3; which++)
        assert_fails_late(form(which),
                          which == 2 ? "NaN at row 7, column 51" : "NaN at row 51, column 7");
}

static void only_what_is_large_and_in_rows_stays(void **state) {
    (void)state;
    write_forms(counts(), H5T_IEEE_F32LE, plain);
    assert_read_whole(INPUT(.dataset = "csc"));
    assert_read_whole(INPUT(.dataset = "csr", .orientation = CV_ORIENTATION_TRANSPOSED));
    assert_read_whole(INPUT(.dataset = "dense", .orientation = CV_ORIENTATION_TRANSPOSED));
    cv_input input = must_read(INPUT(.dataset = "dense", .most_bytes = CELLS * sizeof(float)));
    assert_null(input.reader);
    cv_input_free(&input);
    write_forms(counts(), H5T_IEEE_F32LE, (storage){.compact = true});
    assert_read_whole(form(0));
    assert_read_whole(form(1));
}

static void a_pass_reads_each_byte_once(void **state) {
    (void)state;
    for (int chunked = 0; chunked < 2; chunked++) {
        hid_t file = create_input(0);
        const hsize_t stored = H5Dget_storage_size(put_numbers(
            file, "x", H5T_IEEE_F32LE, ROWS, COLUMNS, counts(), chunked ? packed : plain));
        close_input(file);
        cv_input input = must_leave_in_file(INPUT(.skips_checksum = true));
        assert_true(input.checksum == 0 && input.bytes > 0);
        for (int row = 0; row < ROWS; row++)
            assert_int_equal(failure_of_block(&input, row, 1).status, CV_OK);
        assert_int_equal(input.reader->bytes_read, stored);
        cv_input_free(&input);
    }
}

static void the_file_may_move_but_not_change(void **state) {
    (void)state;
    write_forms(counts(), H5T_IEEE_F32LE, plain);
    assert_false(utimensat(AT_FDCWD, input_path, (struct timespec[]){{1, 0}, {1, 0}}, 0));
    cv_input input = must_leave_in_file(form(1));
    assert_false(rename(input_path, "moved"));
    assert_int_equal(failure_of_block(&input, 0, ROWS).status, CV_OK);
    const int descriptor = open("moved", O_WRONLY | O_CLOEXEC);
    assert_int_equal(write(descriptor, "x", 1), 1);
    close(descriptor);
    const cv_error error = failure_of_block(&input, 0, ROWS);
    assert_failed(&error, "changed while it was being read");
    cv_input_free(&input);
}

/* Only the last entries are written, so the file has a hole where the first row lies. */
static void put_tail(hid_t group, const char *name, hid_t type, hsize_t count, const double *tail) {
    hid_t dataset = create_dataset(group, name, type, count, 0, plain);
    hid_t stored = H5Dget_space(dataset);
    hid_t given = H5Screate_simple(1, (hsize_t[]){2}, NULL);
    H5Sselect_hyperslab(stored, H5S_SELECT_SET, (hsize_t[]){count - 2}, NULL, (hsize_t[]){2}, NULL);
    assert_true(H5Dwrite(dataset, H5T_NATIVE_DOUBLE, given, stored, H5P_DEFAULT, tail) >= 0);
    H5Sclose(given);
    H5Sclose(stored);
}

static void offsets_pass_32_bits(void **state) {
    (void)state;
    const double entries = 0x1p32 + 5;
    hid_t file = create_input(0);
    hid_t group = put_group(file, "X");
    declare(group, "csr_matrix", 2, 3);
    put_numbers(group, "indptr", H5T_STD_I64LE, 3, 0, (double[]){0, entries - 2, entries}, plain);
    put_tail(group, "indices", H5T_STD_I32LE, (hsize_t)entries, (double[]){2, 0});
    put_tail(group, "data", H5T_IEEE_F32LE, (hsize_t)entries, (double[]){7, 8});
    close_input(file);
    cv_input input = must_leave_in_file(INPUT(.skips_checksum = true));
    assert_int_equal(input.matrix.stored, (int64_t)entries);
    cv_matrix block;
    cv_error error = {0};
    assert_int_equal(input.reader->read(input.reader, 1, 1, &block, &error), CV_OK);
    assert_matrix(&block, 1, 3, (double[]){8, 0, 7});
    cv_matrix_free(&block);
    cv_input_free(&input);
}

static void other_feature_types_are_dropped_from_blocks(void **state) {
    (void)state;
    const char *types[COLUMNS];
    for (int i = 0; i < COLUMNS; i++)
        types[i] = i % 4 ? "Gene Expression" : "Peaks";
    hid_t file = create_input(0);
    hid_t group = put_compressed_rows(file, "matrix", ROWS, COLUMNS, counts(), H5T_STD_I32LE,
                                      H5T_STD_I64LE, packed);
    put_numbers(group, "shape", H5T_STD_I32LE, 2, 0, (double[]){COLUMNS, ROWS}, plain);
    put_numbers(group, "barcodes", H5T_STD_I32LE, ROWS, 0, counts(), plain);
    put_fixed_strings(group, "features/feature_type", COLUMNS, types, plain);
    close_input(file);
    assert_blocks_match(INPUT());
    assert_blocks_match(INPUT(.feature_type = "Peaks"));
    assert_read_whole(INPUT(.orientation = CV_ORIENTATION_AS_STORED));
}

static void a_refusal_names_the_forms_that_stay(void **state) {
    (void)state;
    hid_t file = create_input(0);
    hid_t dataset = create_dataset(file, "x", H5T_IEEE_F32LE, 1 << 20, 1 << 19, plain);
    hid_t corner = H5Dget_space(dataset);
    hid_t one = H5Screate(H5S_SCALAR);
    H5Sselect_elements(corner, H5S_SELECT_SET, 1, (hsize_t[]){(1 << 20) - 1, (1 << 19) - 1});
    assert_true(H5Dwrite(dataset, H5T_NATIVE_INT, one, corner, H5P_DEFAULT, &(int){1}) >= 0);
    H5Sclose(one);
    H5Sclose(corner);
    close_input(file);
    cv_input input;
    cv_error error = {0};
    const cv_read_options options =
        INPUT(.orientation = CV_ORIENTATION_TRANSPOSED, .most_bytes = 1, .skips_checksum = true);
    assert_int_equal(cv_read(&options, &input, &error), CV_NO_MEMORY);
    assert_non_null(strstr(error.message, "read in blocks: .h5ad with a CSR or dense X"));
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks_equal_the_whole_in_every_layout),
        cmocka_unit_test(large_blocks_are_read_on_all_threads),
        cmocka_unit_test(blocks_are_sorted_and_repeats_added),
        cmocka_unit_test(late_faults_are_placed_in_the_whole_file),
        cmocka_unit_test(only_what_is_large_and_in_rows_stays),
        cmocka_unit_test(a_pass_reads_each_byte_once),
        cmocka_unit_test(the_file_may_move_but_not_change),
        cmocka_unit_test(offsets_pass_32_bits),
        cmocka_unit_test(other_feature_types_are_dropped_from_blocks),
        cmocka_unit_test(a_refusal_names_the_forms_that_stay),
    };
    return RUN_TESTS(tests);
}
