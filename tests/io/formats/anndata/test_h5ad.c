/* Sparse groups, and the names that AnnData gives their axes. */
#include "support/io/hdf5_fixtures.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    const char *encoding;
    int64_t shape[2];
    hsize_t offset_count;
    double offsets[4];
    hsize_t stored;
    double indices[5];
    double values[5];
} sparse;

static const storage plain = {0};
static const double dense[] = {1, 0, 2, 0, 3, 0};
static const sparse tidy = {"csr_matrix", {2, 3}, 3, {0, 2, 3}, 3, {0, 2, 1}, {1, 2, 3}};

static void put_sparse(hid_t file, const char *path, const sparse *matrix, bool wide) {
    hid_t group = put_group(file, path);
    hid_t index_type = wide ? H5T_STD_I64LE : H5T_STD_I32LE;
    storage how = wide ? (storage){.chunk = {2}, .shuffle = true, .gzip = true} : plain;
    put_text_attribute(group, "encoding-type", matrix->encoding);
    put_integer_attribute(group, "shape", 2, matrix->shape);
    put_numbers(group, "indptr", index_type, matrix->offset_count, 0, matrix->offsets, how);
    put_numbers(group, "indices", index_type, matrix->stored, 0, matrix->indices, how);
    put_numbers(group, "data", wide ? H5T_IEEE_F64LE : H5T_IEEE_F32LE, matrix->stored, 0,
                matrix->values, how);
}

static void write_sparse(const sparse *matrix, bool wide) {
    hid_t file = create_input(0);
    put_sparse(file, "X", matrix, wide);
    close_input(file);
}

static void put_table(hid_t file, const char *path, hsize_t count, const char *const *names,
                      storage how) {
    hid_t group = put_group(file, path);
    put_text_attribute(group, "_index", "id");
    put_strings(group, "id", count, names, how);
}

static void sparse_groups_become_sorted_csr(void **state) {
    (void)state;
    const sparse forms[] = {
        tidy,
        {"csr_matrix", {2, 3}, 3, {0, 2, 3}, 3, {2, 0, 1}, {2, 1, 3}},
        {"csr_matrix", {2, 3}, 3, {0, 3, 5}, 5, {2, 0, 2, 1, 1}, {0.5, 1, 1.5, 4, -1}},
        {"csc_matrix", {2, 3}, 4, {0, 1, 2, 3}, 3, {0, 1, 0}, {1, 3, 2}},
        {"csc_matrix", {2, 3}, 4, {0, 1, 3, 4}, 4, {0, 1, 1, 0}, {1, 1, 2, 2}},
    };
    for (size_t i = 0; i < 2 * LENGTH(forms); i++) {
        write_sparse(&forms[i / 2], i % 2);
        assert_reads_as(INPUT(), 2, 3, dense);
        assert_reads_as(INPUT(.orientation = CV_ORIENTATION_TRANSPOSED), 3, 2,
                        (double[]){1, 0, 0, 3, 2, 0});
    }
    write_sparse(&(sparse){.encoding = "csr_matrix", .shape = {1, 2}, .offset_count = 2}, false);
    assert_reads_as(INPUT(), 1, 2, (double[]){0, 0});
}

static void broken_sparse_groups_are_refused(void **state) {
    (void)state;
    const struct {
        sparse matrix;
        const char *fragment;
    } cases[] = {
        {{"csr_matrix", {2, 3}, 3, {0, 2, 3}, 3, {0, 3, 1}, {1}},
         "/X/indices[1] is 3, outside 0 to 2"},
        {{"csr_matrix", {2, 3}, 3, {0, 2, 3}, 3, {0, 1, -1}, {1}}, "/X/indices[2] is -1"},
        {{"csc_matrix", {2, 3}, 4, {0, 1, 2, 3}, 3, {0, 2, 0}, {1}}, "is 2, outside 0 to 1"},
        {{"csr_matrix", {2, 3}, 3, {0, 4, 3}, 3, {0}, {1}}, "/X/indptr[1] is 4"},
        {{"csr_matrix", {2, 3}, 3, {1, 2, 3}, 3, {0}, {1}}, "/X/indptr[0] is 1"},
        {{"csr_matrix", {2, 3}, 3, {0, 1, 2}, 3, {0}, {1}}, "/X/indptr[2] is 2"},
        {{"csr_matrix", {3, 3}, 4, {0, 2, 1, 3}, 3, {0}, {1}}, "/X/indptr[2] is 1"},
        {{"csr_matrix", {2000000000, 3}, 3, {0, 2, 3}, 3, {0}, {1}}, "calls for 2000000001"},
        {{"csr_matrix", {-2, 3}, 3, {0, 2, 3}, 3, {0}, {1}}, "/X is -2 x 3"},
        {{"csc_matrix", {2, 3}, 4, {0, 1, 1, 3}, 3, {0, 0, 1}, {1, NAN}}, "NaN at row 1, column 3"},
    };
    for (size_t i = 0; i < 2 * LENGTH(cases); i++) {
        write_sparse(&cases[i / 2].matrix, i % 2);
        assert_refused(INPUT(), cases[i / 2].fragment);
    }
    /* It would be in range if it were cut to 32 bits. */
    write_sparse(&(sparse){"csr_matrix", {2, 3}, 3, {0, 2, 3}, 3, {0, 0x1p32 + 1}, {1}}, true);
    assert_refused(INPUT(), "is 4294967297");
}

static void x_is_chosen_and_axes_are_named(void **state) {
    (void)state;
    hid_t file = create_input(0);
    put_sparse(file, "X", &tidy, false);
    put_numbers(file, "layers/scaled", H5T_IEEE_F32LE, 2, 3, dense, plain);
    put_numbers(file, "obsm/X_pca", H5T_IEEE_F32LE, 2, 3, dense, plain);
    put_numbers(file, "layers/wrong", H5T_IEEE_F32LE, 3, 2, dense, plain);
    put_table(file, "obs", 2, (const char *[]){"c\xc3\xa9lula", ""}, (storage){.compact = true});
    hid_t var = put_group(file, "var");
    put_text_attribute(var, "_index", "id");
    put_text_attribute(put_group(var, "id"), "encoding-type", "nullable-string-array");
    put_strings(var, "id/values", 3, (const char *[]){"A", NULL, "MT-CO1"}, plain);
    close_input(file);

    cv_input input = must_read(INPUT());
    assert_string_equal(input.format, "h5ad");
    assert_matrix(&input.matrix, 2, 3, dense);
    assert_int_equal(input.other_datasets.count, 3);
    assert_string_equal(name_at(&input.rows.names, 0), "c\xc3\xa9lula");
    assert_string_equal(name_at(&input.rows.names, 1), "");
    assert_string_equal(name_at(&input.columns.names, 1), "");
    cv_input_free(&input);

    input = must_read(INPUT(.dataset = "layers/scaled", .orientation = CV_ORIENTATION_TRANSPOSED));
    assert_string_equal(name_at(&input.rows.names, 2), "MT-CO1");
    assert_int_equal(input.columns.names.count, 2);
    cv_input_free(&input);

    input = must_read(INPUT(.dataset = "/obsm/X_pca"));
    assert_int_equal(input.rows.names.count, 2);
    assert_int_equal(input.columns.names.count, 0);
    cv_input_free(&input);
    assert_refused(INPUT(.dataset = "layers/wrong"), "/obs/id has 2 elements where the matrix");
}

static void without_x_nothing_is_guessed(void **state) {
    (void)state;
    hid_t file = create_input(0);
    put_text_attribute(file, "encoding-type", "anndata");
    put_sparse(file, "layers/counts", &tidy, false);
    close_input(file);
    assert_refused(INPUT(), "without X; pick one of /layers/counts with --dataset");
}

static void many_names_span_heap_collections(void **state) {
    (void)state;
    const int count = 40000;
    char **names = (char **)calloc(count, sizeof *names);
    double *zeros = calloc(count, sizeof *zeros);
    for (int i = 0; i < count; i++)
        assert_true(asprintf(&names[i], "%0*d", i % 9999 ? (int)(scramble(i) % 40) : 70000, i) > 0);
    const storage layouts[] = {plain, {.chunk = {999}, .gzip = true}};
    for (size_t l = 0; l < LENGTH(layouts); l++) {
        hid_t file = create_input(512 * l);
        put_numbers(file, "X", H5T_IEEE_F32LE, count, 1, zeros, plain);
        put_table(file, "obs", count, (const char *const *)names, layouts[l]);
        put_group(file, "var");
        close_input(file);
        cv_input input = must_read(INPUT());
        assert_int_equal(input.rows.names.count, count);
        for (int i = 0; i < count; i++)
            assert_string_equal(name_at(&input.rows.names, i), names[i]);
        cv_input_free(&input);
    }
    for (int i = 0; i < count; i++)
        free(names[i]);
    free((void *)names);
    free(zeros);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sparse_groups_become_sorted_csr),
        cmocka_unit_test(broken_sparse_groups_are_refused),
        cmocka_unit_test(x_is_chosen_and_axes_are_named),
        cmocka_unit_test(without_x_nothing_is_guessed),
        cmocka_unit_test(many_names_span_heap_collections),
    };
    return RUN_TESTS(tests);
}
