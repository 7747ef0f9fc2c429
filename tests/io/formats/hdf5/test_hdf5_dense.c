#include "support/io/hdf5_fixtures.h"

#include <lzf.h>
#include <math.h>
#include <stdlib.h>

static const storage plain = {0};
static const double six[] = {1, 2, 3, 4, 5, 100};

static void write_six(hid_t type, const double *values) {
    hid_t file = create_input(0);
    put_numbers(file, "x", type, 2, 3, values, plain);
    close_input(file);
}

static void write_bytes(hid_t type, const void *six_values) {
    hid_t file = create_input(0);
    hid_t dataset = create_dataset(file, "x", type, 2, 3, plain);
    assert_true(H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, six_values) >= 0);
    close_input(file);
}

static void every_numeric_type(void **state) {
    (void)state;
    const hid_t types[] = {H5T_IEEE_F32LE, H5T_IEEE_F32BE, H5T_IEEE_F64LE,    H5T_IEEE_F64BE,
                           H5T_STD_I8LE,   H5T_STD_U8LE,   H5T_STD_I16LE,     H5T_STD_U16LE,
                           H5T_STD_I32LE,  H5T_STD_U32LE,  H5T_STD_I64LE,     H5T_STD_U64LE,
                           H5T_STD_I16BE,  H5T_STD_U64BE,  H5T_NATIVE_LDOUBLE};
    for (size_t i = 0; i < LENGTH(types); i++) {
        const bool is_unsigned =
            H5Tget_class(types[i]) == H5T_INTEGER && H5Tget_sign(types[i]) == H5T_SGN_NONE;
        const double top_bit = ldexp(1, 8 * (int)H5Tget_size(types[i]) - 1);
        const double values[] = {0, 1, 2, 3, 127, is_unsigned ? top_bit : -128};
        write_six(types[i], values);
        cv_input input = must_read(INPUT());
        assert_string_equal(input.format, "hdf5");
        assert_string_equal(input.dataset, "/x");
        assert_int_equal(input.matrix.type, i < 2 ? CV_FLOAT32 : CV_FLOAT64);
        assert_matrix(&input.matrix, 2, 3, values);
        cv_input_free(&input);
    }
}

static void half_precision(void **state) {
    (void)state;
    hid_t half = H5Tcopy(H5T_NATIVE_FLOAT);
    H5Tset_fields(half, 15, 10, 5, 0, 10);
    H5Tset_size(half, 2);
    H5Tset_ebias(half, 15);
    write_bytes(half, (uint16_t[]){0, 0x3c00, 0xc100, 0x7bff, 0x0001, 0x0400});
    assert_reads_as(INPUT(), 2, 3, (double[]){0, 1, -2.5, 65504, 0x1p-24, 0x1p-14});
    write_bytes(half, (uint16_t[]){0, 0, 0, 0, 0xfc00, 0});
    assert_refused(INPUT(), "infinite value at row 2, column 2");
    H5Tclose(half);
}

static void boolean_enumerations(void **state) {
    (void)state;
    hid_t boolean = boolean_type();
    H5Tenum_insert(boolean, "NA", &(int8_t){2});
    write_bytes(boolean, (int8_t[]){1, 0, 0, 1, 1, 0});
    assert_reads_as(INPUT(), 2, 3, (double[]){1, 0, 0, 1, 1, 0});
    write_bytes(boolean, (int8_t[]){1, 0, 2, 1, 1, 0});
    assert_refused(INPUT(), "R's NA at row 1, column 3");
    H5Tclose(boolean);
}

static void every_layout_behind_a_user_block(void **state) {
    (void)state;
    const int64_t rows = 701;
    const int64_t columns = 433;
    double *values = calloc(rows * columns, sizeof *values);
    for (int64_t i = 0; i < rows * columns; i++)
        values[i] = (double)(scramble(i) % 30000);
    const storage layouts[] = {
        plain,
        {.chunk = {100, columns}},
        {.chunk = {1, 400}},
        {.chunk = {64, 50}},
        {.chunk = {rows, columns}, .gzip = true},
        {.chunk = {100, columns}, .shuffle = true, .gzip = true},
        {.chunk = {300, 1}, .shuffle = true},
        {.chunk = {64, 50}, .shuffle = true, .gzip = true, .fletcher32 = true},
    };
    const hid_t types[] = {H5T_IEEE_F64LE, H5T_IEEE_F32LE, H5T_STD_I16LE};
    for (size_t i = 0; i < LENGTH(layouts) * LENGTH(types); i++) {
        hid_t file = create_input(i % 2 ? 512 : 2048);
        put_numbers(file, "x", types[i % LENGTH(types)], rows, columns, values,
                    layouts[i / LENGTH(types)]);
        close_input(file);
        assert_reads_as(INPUT(), rows, columns, values);
    }
    free(values);
    hid_t file = create_input(0);
    put_numbers(file, "x", H5T_STD_I32LE, 2, 3, six, (storage){.compact = true});
    close_input(file);
    assert_reads_as(INPUT(.orientation = CV_ORIENTATION_TRANSPOSED), 3, 2,
                    (double[]){1, 4, 2, 5, 3, 100});
}

/* Three chunks of one row: compressed, stored with the filter skipped, and compressed or never
 * written. */
static void lzf_chunks_and_filter_masks(void **state) {
    (void)state;
    for (int complete = 1; complete >= 0; complete--) {
        double values[3][64] = {{[5] = 1}, {[9] = 2}, {[5] = complete}};
        char packed[sizeof values[0]];
        size_t size = lzf_compress(values[0], sizeof values[0], packed, sizeof packed);
        hid_t file = create_input(0);
        hid_t dataset = create_dataset(file, "x", H5T_NATIVE_DOUBLE, 3, 64,
                                       (storage){.chunk = {1, 64}, .lzf = true});
        H5Dwrite_chunk(dataset, H5P_DEFAULT, 0, (hsize_t[]){0, 0}, size, packed);
        H5Dwrite_chunk(dataset, H5P_DEFAULT, 1, (hsize_t[]){1, 0}, sizeof values[1], values[1]);
        if (complete)
            H5Dwrite_chunk(dataset, H5P_DEFAULT, 0, (hsize_t[]){2, 0}, size, packed);
        close_input(file);
        assert_reads_as(INPUT(), 3, 64, (const double *)values);
    }
}

static void the_first_missing_value_is_named(void **state) {
    (void)state;
    const hid_t floats[] = {H5T_IEEE_F32LE, H5T_IEEE_F64LE, H5T_IEEE_F32BE};
    for (size_t i = 0; i < LENGTH(floats); i++) {
        hid_t file = create_input(0);
        put_numbers(file, "x", floats[i], 2, 3, (double[]){1, 2, NAN, INFINITY, 5, 6},
                    (storage){.chunk = {2, 1}});
        close_input(file);
        assert_refused(INPUT(), "/x has NaN at row 1, column 3");
    }
    write_six(H5T_STD_I32LE, (double[]){1, 2, INT32_MIN + 1, INT32_MIN, 5, 6});
    assert_refused(INPUT(), "R's NA at row 2, column 1");
}

static void rhdf5_needs_an_orientation(void **state) {
    (void)state;
    hid_t file = create_input(0);
    const int64_t yes = 1;
    put_integer_attribute(put_numbers(file, "x", H5T_IEEE_F64LE, 2, 3, six, plain), "rhdf5-NA.OK",
                          1, &yes);
    put_integer_attribute(
        put_numbers(file, "flags", H5T_STD_I8LE, 1, 2, (double[]){1, -128}, plain), "rhdf5-NA.OK",
        1, &yes);
    close_input(file);
    assert_refused(
        (cv_read_options){.path = input_path, .dataset = "x", .flag_prefix = "--centers-"},
        "or --centers-no-transpose");
    assert_reads_as(INPUT(.dataset = "x", .orientation = CV_ORIENTATION_AS_STORED), 2, 3, six);
    assert_refused(INPUT(.dataset = "flags", .orientation = CV_ORIENTATION_TRANSPOSED), "R's NA");
}

static void choosing_among_datasets(void **state) {
    (void)state;
    hid_t file = create_input(0);
    put_numbers(file, "b/c", H5T_IEEE_F64LE, 3, 2, six, plain);
    put_numbers(file, "a", H5T_IEEE_F64LE, 2, 3, six, plain);
    put_numbers(file, "labels", H5T_IEEE_F64LE, 6, 0, six, plain);
    H5Lcreate_external("other.h5", "a", file, "elsewhere", H5P_DEFAULT, H5P_DEFAULT);
    close_input(file);
    assert_refused(INPUT(), "holds several matrices; pick one of /a, /b/c with --dataset");
    assert_refused(INPUT(.dataset = "d"), "has nothing at /d; pick one of /a, /b/c");
    assert_refused(INPUT(.dataset = "b"), "/b is not a matrix");
    assert_refused(INPUT(.dataset = "labels"), "/labels is 1-dimensional");
    assert_refused(INPUT(.dataset = "elsewhere"), "link into another file");
    cv_input input = must_read(INPUT(.dataset = "b/c"));
    assert_matrix(&input.matrix, 3, 2, six);
    assert_int_equal(input.other_datasets.count, 1);
    assert_string_equal(name_at(&input.other_datasets, 0), "/a");
    cv_input_free(&input);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_numeric_type),
        cmocka_unit_test(half_precision),
        cmocka_unit_test(boolean_enumerations),
        cmocka_unit_test(every_layout_behind_a_user_block),
        cmocka_unit_test(lzf_chunks_and_filter_masks),
        cmocka_unit_test(the_first_missing_value_is_named),
        cmocka_unit_test(rhdf5_needs_an_orientation),
        cmocka_unit_test(choosing_among_datasets),
    };
    return RUN_TESTS(tests);
}
