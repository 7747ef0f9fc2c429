/* Plain HDF5 as MATLAB, R and scripts with h5py write it. tests/r has files from R itself. */
#include "support/io/hdf5_fixtures.h"

#include <string.h>

static const storage plain = {0};
static const double dense[] = {1, 0, 2, 0, 3, 0};

static hid_t put_variable(hid_t file, const char *path, const char *class, hsize_t rows,
                          hsize_t columns) {
    hid_t dataset = put_numbers(file, path, H5T_STD_U16LE, rows, columns, dense, plain);
    put_text_attribute(dataset, "MATLAB_class", class);
    return dataset;
}

static void matlab_has_one_matrix_among_its_variables(void **state) {
    (void)state;
    hid_t file = create_input(512);
    put_variable(file, "counts", "uint16", 2, 3);
    put_variable(file, "labels", "uint16", 1, 2);
    put_variable(file, "title", "char", 3, 2);
    put_variable(file, "#refs#/a", "uint16", 3, 2);
    put_integer_attribute(put_variable(file, "names", "string", 3, 2), "MATLAB_object_decode", 1,
                          &(int64_t){3});
    H5Lcreate_soft("/counts", file, "alias", H5P_DEFAULT, H5P_DEFAULT);
    close_input(file);
    cv_input input = must_read(INPUT());
    assert_matrix(&input.matrix, 2, 3, dense);
    assert_names(&input.other_datasets, "/labels");
    assert_non_null(strstr(input.note, "MATLAB stores matrices transposed"));
    cv_input_free(&input);

    input = must_read(INPUT(.dataset = "alias", .orientation = CV_ORIENTATION_TRANSPOSED));
    assert_string_equal(input.note, "");
    cv_input_free(&input);
    assert_refused(INPUT(.dataset = "title"), "/title is not a matrix of numbers");
}

/* In MATLAB both are 3 x 2, and `s` is [1 0; 0 3; 2 0]. */
static void matlab_sparse_matrices_lie_like_dense_ones(void **state) {
    (void)state;
    hid_t file = create_input(512);
    hid_t group = put_compressed_rows(file, "s", 2, 3, dense, H5T_IEEE_F64LE, H5T_STD_U64LE, plain);
    H5Lmove(group, "indptr", group, "jc", H5P_DEFAULT, H5P_DEFAULT);
    H5Lmove(group, "indices", group, "ir", H5P_DEFAULT, H5P_DEFAULT);
    put_integer_attribute(group, "MATLAB_sparse", 1, &(int64_t){3});
    put_integer_attribute(put_group(file, "zeros"), "MATLAB_sparse", 1, &(int64_t){3});
    put_numbers(file, "zeros/jc", H5T_STD_U64LE, 3, 0, (double[3]){0}, plain);
    close_input(file);
    assert_reads_as(INPUT(.dataset = "s"), 2, 3, dense);
    assert_reads_as(INPUT(.dataset = "s", .orientation = CV_ORIENTATION_TRANSPOSED), 3, 2,
                    (double[]){1, 0, 0, 3, 2, 0});
    assert_reads_as(INPUT(.dataset = "zeros"), 2, 3, (double[6]){0});
}

static void put_scipy(hid_t file, const char *path, hsize_t lines, hsize_t length,
                      const int64_t shape[2], const char *format) {
    hid_t group = put_compressed_rows(file, path, lines, length, dense, H5T_IEEE_F32LE,
                                      H5T_IEEE_F64LE, plain);
    put_integer_attribute(group, "shape", 2, shape);
    if (format)
        put_text_attribute(group, "format", format);
}

static void undeclared_sparse_groups_go_by_their_offsets(void **state) {
    (void)state;
    hid_t file = create_input(0);
    put_scipy(file, "csr", 2, 3, (int64_t[]){2, 3}, NULL);
    put_scipy(file, "csc", 2, 3, (int64_t[]){3, 2}, NULL);
    put_scipy(file, "square", 2, 2, (int64_t[]){2, 2}, NULL);
    put_scipy(file, "declared", 2, 2, (int64_t[]){2, 2}, "csc");
    put_scipy(file, "fraction", 2, 3, (int64_t[]){2, 3}, NULL);
    H5Ldelete(file, "fraction/indices", H5P_DEFAULT);
    put_numbers(file, "fraction/indices", H5T_IEEE_F32LE, 3, 0, (double[]){0, 1.5, 1}, plain);
    close_input(file);
    assert_reads_as(INPUT(.dataset = "csr"), 2, 3, dense);
    assert_reads_as(INPUT(.dataset = "csc"), 3, 2, (double[]){1, 0, 0, 3, 2, 0});
    assert_reads_as(INPUT(.dataset = "declared"), 2, 2, (double[]){1, 2, 0, 0});
    assert_refused(INPUT(.dataset = "square"), "does not say whether it is CSR or CSC");
    assert_refused(INPUT(.dataset = "fraction"), "indices[1] is 1.5, not a whole number");
}

/* An empty name leaves the axis without a scale. */
static void attach_scales(hid_t file, hid_t dataset, const char *const scales[2]) {
    hobj_ref_t references[2];
    hvl_t lists[2];
    for (int axis = 0; axis < 2; axis++) {
        lists[axis] = (hvl_t){.len = *scales[axis] != '\0', .p = &references[axis]};
        if (lists[axis].len)
            H5Rcreate(&references[axis], file, scales[axis], H5R_OBJECT, -1);
    }
    hid_t type = H5Tvlen_create(H5T_STD_REF_OBJ);
    hid_t space = H5Screate_simple(1, &(hsize_t){2}, NULL);
    hid_t attribute = H5Acreate2(dataset, "DIMENSION_LIST", type, space, H5P_DEFAULT, H5P_DEFAULT);
    assert_true(H5Awrite(attribute, type, lists) >= 0);
    H5Sclose(space);
    H5Tclose(type);
}

static void dimension_scales_are_names(void **state) {
    (void)state;
    hid_t file = create_input(512);
    put_strings(file, "names/samples", 2, TEXTS("s1", "s2"), plain);
    put_numbers(file, "years", H5T_STD_I32LE, 3, 0, (double[]){1999, 2000, 2001}, plain);
    put_numbers(file, "depths", H5T_IEEE_F32BE, 3, 0, dense, plain);
    attach_scales(file, put_numbers(file, "both", H5T_IEEE_F64LE, 2, 3, dense, plain),
                  TEXTS("names/samples", "years"));
    attach_scales(file, put_numbers(file, "neither", H5T_IEEE_F64LE, 2, 3, dense, plain),
                  TEXTS("", "depths"));
    put_text_attribute(put_fixed_strings(file, "rows in R", 2, TEXTS("a", "b"), plain), "NAME",
                       "dimnames");
    attach_scales(file, put_numbers(file, "square", H5T_IEEE_F64LE, 2, 2, dense, plain),
                  TEXTS("rows in R", ""));
    close_input(file);
    cv_input input = must_read(INPUT(.dataset = "both", .orientation = CV_ORIENTATION_TRANSPOSED));
    assert_names(&input.rows.names, "1999|2000|2001");
    assert_names(&input.columns.names, "s1|s2");
    cv_input_free(&input);
    input = must_read(INPUT(.dataset = "square"));
    assert_names(&input.rows.names, "");
    assert_names(&input.columns.names, "a|b");
    assert_non_null(strstr(input.note, "R stores matrices transposed"));
    cv_input_free(&input);
    input = must_read(INPUT(.dataset = "neither"));
    assert_int_equal(input.rows.names.count + input.columns.names.count, 0);
    cv_input_free(&input);
}

static void narrow_and_wide_na_need_the_mark_of_rhdf5(void **state) {
    (void)state;
    const hid_t types[] = {H5T_STD_I8LE, H5T_STD_I16LE, H5T_STD_I64LE};
    const double missing[] = {INT8_MIN, INT16_MIN, INT32_MIN};
    for (size_t i = 0; i < LENGTH(types); i++) {
        const double values[] = {missing[i] + 1, missing[i]};
        hid_t file = create_input(0);
        put_numbers(file, "unmarked", types[i], 1, 2, values, plain);
        put_integer_attribute(put_numbers(file, "marked", types[i], 1, 2, values, plain),
                              "rhdf5-NA.OK", 1, &(int64_t){1});
        close_input(file);
        assert_reads_as(INPUT(.dataset = "unmarked"), 1, 2, values);
        assert_refused(INPUT(.dataset = "marked", .orientation = CV_ORIENTATION_AS_STORED),
                       "R's NA at row 1, column 2");
    }
}

static void a_small_matrix_beside_larger_data_is_no_default(void **state) {
    (void)state;
    hid_t file = create_input(0);
    hid_t space = H5Screate_simple(3, (hsize_t[]){2, 2, 2}, NULL);
    H5Dcreate2(file, "images", H5T_STD_U8LE, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    H5Sclose(space);
    put_numbers(file, "labels", H5T_STD_I32LE, 2, 1, dense, plain);
    close_input(file);
    assert_refused(INPUT(), "/images, has more than 2 dimensions");
    assert_reads_as(INPUT(.dataset = "labels"), 2, 1, dense);

    file = create_input(0);
    put_numbers(file, "counts/data", H5T_IEEE_F64LE, 6, 0, dense, plain);
    put_numbers(file, "embedding", H5T_IEEE_F64LE, 2, 2, dense, plain);
    close_input(file);
    assert_refused(INPUT(), "its largest dataset, /counts/data, is not a matrix");
}

static void write_pandas_frame(const char *type, int64_t blocks) {
    hid_t file = create_input(0);
    put_text_attribute(file, "PYTABLES_FORMAT_VERSION", "2.1");
    hid_t frame = put_group(file, "df");
    put_text_attribute(frame, "pandas_type", type);
    put_integer_attribute(frame, "nblocks", 1, &blocks);
    put_numbers(frame, "axis1", H5T_STD_I64LE, 2, 0, (double[]){7, 9}, plain);
    put_fixed_strings(frame, "block0_items", 3, TEXTS("a", "b", "c"), plain);
    put_numbers(frame, "block0_values", H5T_IEEE_F64LE, 2, 3, dense, plain);
    if (blocks > 1)
        put_numbers(frame, "block1_values", H5T_STD_I64LE, 2, 1, dense, plain);
    close_input(file);
}

static void a_pandas_frame_is_read_whole_or_refused(void **state) {
    (void)state;
    write_pandas_frame("frame", 1);
    cv_input input = must_read(INPUT());
    assert_matrix(&input.matrix, 2, 3, dense);
    assert_names(&input.rows.names, "7|9");
    assert_names(&input.columns.names, "a|b|c");
    cv_input_free(&input);
    write_pandas_frame("frame", 2);
    assert_refused(INPUT(), "not one block of numbers");
    assert_reads_as(INPUT(.dataset = "df/block0_values"), 2, 3, dense);
    write_pandas_frame("frame_table", 1);
    assert_refused(INPUT(), "format='fixed'");
}

static void netcdf_fill_values_are_missing(void **state) {
    (void)state;
    const hid_t types[] = {H5T_STD_I16LE, H5T_IEEE_F32LE, H5T_IEEE_F64LE};
    for (size_t i = 0; i < LENGTH(types); i++) {
        hid_t file = create_input(0);
        hid_t gaps = put_numbers(file, "gaps", types[i], 1, 2, (double[]){1, -9999}, plain);
        hid_t whole = put_numbers(file, "whole", types[i], 2, 3, dense, plain);
        put_integer_attribute(gaps, i ? "_FillValue" : "missing_value", 1, &(int64_t){-9999});
        put_integer_attribute(whole, "_FillValue", 1, &(int64_t){-9999});
        put_integer_attribute(whole, "add_offset", 1, &(int64_t){273});
        close_input(file);
        assert_refused(INPUT(.dataset = "gaps"), "marks a missing one at row 1, column 2");
        cv_input input = must_read(INPUT(.dataset = "whole"));
        assert_non_null(strstr(input.note, "without their scale_factor and add_offset"));
        cv_input_free(&input);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(matlab_has_one_matrix_among_its_variables),
        cmocka_unit_test(matlab_sparse_matrices_lie_like_dense_ones),
        cmocka_unit_test(undeclared_sparse_groups_go_by_their_offsets),
        cmocka_unit_test(dimension_scales_are_names),
        cmocka_unit_test(narrow_and_wide_na_need_the_mark_of_rhdf5),
        cmocka_unit_test(a_small_matrix_beside_larger_data_is_no_default),
        cmocka_unit_test(a_pandas_frame_is_read_whole_or_refused),
        cmocka_unit_test(netcdf_fill_values_are_missing),
    };
    return RUN_TESTS(tests);
}
