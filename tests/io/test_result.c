/* Writing result files, and reading them as inputs. */
#include "hdf5_fixtures.h"

#include <glob.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static const char provenance_path[] = "input.json";
static double scores[] = {1.5, -2, 3, 4};
static int32_t neighbours[] = {1, 0};
static int64_t iterations = INT64_C(1) << 60 | 1;

static const cv_array arrays[] = {
    {.path = "kmeans/iter", .type = CV_INT64, .data = &iterations},
    {"knn/index", CV_INT32, 2, {2, 1}, true, .data = neighbours},
    {"pca/rotation", CV_FLOAT64, 2, {2, 2}, false, .data = scores},
    {"pca/sdev", CV_FLOAT64, 1, {2}, false, .data = scores},
    {"pca/x", CV_FLOAT64, 2, {2, 2}, false, .data = scores},
};

/* The last two of three rows. */
static const cv_matrix sparse_view = {
    2, 2, 3, CV_FLOAT32, (float[]){9, 7, 8}, (int64_t[]){1, 2, 3}, (int32_t[]){0, 1, 0}};
static const double sparse_values[] = {0, 7, 8, 0};
static const cv_names cells = {2, (int64_t[]){2, 0}, "b\0c\xc3\xa9lula"};
static const cv_names genes = {2, (int64_t[]){0, 3}, "g1\0g2"};

static cv_result_file *start_result(void) {
    cv_result_file *file = NULL;
    cv_error error = {0};
    assert_int_equal(cv_result_create(input_path, provenance_path, 0, &file, &error), CV_OK);
    return file;
}

static void write_result(const char *matrix_path, const char *current, size_t array_count) {
    cv_result_file *file = start_result();
    cv_error error = {0};
    cv_result_add_names(file, "observations", &cells, &error);
    cv_result_add_names(file, "features", &genes, &error);
    if (matrix_path)
        cv_result_add_matrix(file, matrix_path, &sparse_view, &error);
    for (size_t i = 0; i < array_count; i++)
        cv_result_add_array(file, &arrays[i], &error);
    cv_result_sync(file, &error);
    cv_result_publish(file, current, "{\"run\": 1}", &error);
    cv_result_close(file);
    assert_string_equal(error.message, "");
}

static size_t temporary_files(void) {
    glob_t found = {0};
    glob(".*.tmp", 0, NULL, &found);
    size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

static void assert_first_result_stands(void) {
    assert_int_equal(temporary_files(), 0);
    assert_reads_as(INPUT(), 2, 2, sparse_values);
    size_t size = 0;
    char *json = read_file(provenance_path, &size);
    assert_string_equal(json, "{\"run\": 1}\n");
    free(json);
}

static void everything_is_carried(void **state) {
    (void)state;
    write_result("pre_pca", "pca/x", LENGTH(arrays));
    cv_input input = must_read(INPUT());
    assert_string_equal(input.format, "cudaverse-result");
    assert_matrix(&input.matrix, 2, 2, scores);
    assert_string_equal(name_at(&input.rows.names, 0), "c\xc3\xa9lula");
    assert_string_equal(name_at(&input.rows.names, 1), "b");
    assert_int_equal(input.columns.names.count, 0);

    const cv_carried *carried = input.carried;
    assert_int_equal(carried->index_base, 0);
    assert_string_equal(carried->matrix_path, "pca/x");
    assert_string_equal(carried->provenance, "{\"run\": 1}");
    assert_string_equal(name_at(&carried->features.names, 1), "g2");
    assert_int_equal(carried->pre_pca.type, CV_FLOAT32);
    assert_matrix(&carried->pre_pca, 2, 2, sparse_values);
    assert_int_equal(carried->array_count, LENGTH(arrays));
    for (size_t i = 0; i < LENGTH(arrays); i++) {
        const cv_array *array = &carried->arrays[i];
        assert_string_equal(array->path, arrays[i].path);
        assert_int_equal(array->type, arrays[i].type);
        assert_int_equal(array->rank, arrays[i].rank);
        assert_int_equal(array->is_index, arrays[i].is_index);
        assert_memory_equal(array->shape, arrays[i].shape, sizeof array->shape);
        assert_memory_equal(array->data, arrays[i].data,
                            cv_array_length(array) * cv_type_size(array->type));
    }
    cv_input_free(&input);
}

static void only_the_current_matrix_carries(void **state) {
    (void)state;
    write_result("pre_pca", "pca/x", LENGTH(arrays));
    const cv_read_options ways[] = {INPUT(.dataset = "/pca/x"), INPUT(.dataset = "pre_pca"),
                                    INPUT(.orientation = CV_ORIENTATION_TRANSPOSED)};
    for (size_t i = 0; i < LENGTH(ways); i++) {
        cv_input input = must_read(ways[i]);
        assert_int_equal(input.carried != NULL, i == 0);
        cv_input_free(&input);
    }
}

static void features_name_columns_until_pca(void **state) {
    (void)state;
    for (int after_pca = 0; after_pca <= 1; after_pca++) {
        write_result("matrix", "matrix", after_pca ? LENGTH(arrays) : 0);
        cv_input input = must_read(INPUT());
        assert_int_equal(input.columns.names.count, after_pca ? 0 : 2);
        cv_input_free(&input);
    }
}

static void a_result_without_a_matrix_names_both_remedies(void **state) {
    (void)state;
    write_result(NULL, NULL, 2);
    assert_refused(INPUT(), "'convert'");
    assert_refused(INPUT(), "/knn/index with --dataset");
    assert_reads_as(INPUT(.dataset = "knn/index"), 2, 1, (double[]){1, 0});
    char *json = NULL;
    cv_error error = {0};
    assert_int_equal(cv_read_provenance(input_path, &json, &error), CV_OK);
    assert_string_equal(json, "{\"run\": 1}");
    free(json);
    cv_read_provenance(provenance_path, &json, &error);
    assert_failed(&error, "is not an HDF5 file");
}

static void a_later_format_is_refused(void **state) {
    (void)state;
    hid_t file = create_input(0);
    put_text_attribute(file, "format", "cudaverse-result");
    put_integer_attribute(file, "format_version", 1, &(int64_t){2});
    close_input(file);
    assert_refused(INPUT(), "format version 2");
}

static herr_t assert_timeless(hid_t root, const char *name, const H5L_info_t *link, void *count) {
    (void)link;
    H5O_info_t facts;
#if H5_VERSION_GE(1, 12, 0)
    H5Oget_info_by_name3(root, name, &facts, H5O_INFO_TIME, H5P_DEFAULT);
#else
    H5Oget_info_by_name2(root, name, &facts, H5O_INFO_TIME, H5P_DEFAULT);
#endif
    assert_int_equal(facts.ctime | facts.mtime, 0);
    ++*(int *)count;
    return 0;
}

static void the_stock_library_finds_no_timestamps(void **state) {
    (void)state;
    write_result("matrix", "matrix", LENGTH(arrays));
    hid_t file = H5Fopen(input_path, H5F_ACC_RDONLY, H5P_DEFAULT);
    int objects = 0;
    H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, assert_timeless, &objects);
    assert_int_equal(objects, 15);
    H5Fclose(file);
}

/* It is written in several pieces, and at first it does not fit. */
static void a_large_matrix_is_written_whole_or_not_at_all(void **state) {
    (void)state;
    write_result("matrix", "matrix", 0);
    cv_matrix large = {.rows = 70001, .columns = 40, .stored = INT64_C(70001) * 40};
    double *values = large.values = calloc(large.stored, sizeof *values);
    for (int64_t i = 0; i < large.stored; i++)
        values[i] = (double)i;

    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    cv_result_file *file = start_result();
    cv_error error = {0};
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){10 << 20, usual.rlim_max});
    cv_result_add_matrix(file, "matrix", &large, &error);
    setrlimit(RLIMIT_FSIZE, &usual);
    assert_failed(&error, "input: cannot be written (File too large)");
    assert_int_equal(cv_result_publish(file, "matrix", "{}", &(cv_error){0}), CV_BAD_INPUT);
    cv_result_close(file);
    assert_first_result_stands();

    file = start_result();
    assert_int_equal(cv_result_add_matrix(file, "matrix", &large, &(cv_error){0}), CV_OK);
    assert_int_equal(cv_result_publish(file, "matrix", "{}", &(cv_error){0}), CV_OK);
    cv_result_close(file);
    assert_reads_as(INPUT(), large.rows, large.columns, values);
    free(values);
}

static void an_abandoned_result_leaves_no_trace(void **state) {
    (void)state;
    write_result("matrix", "matrix", 0);
    cv_result_file *file = start_result();
    cv_error error = {0};
    assert_int_equal(cv_result_add_array(file, &arrays[0], &error), CV_OK);
    cv_result_add_array(file, &arrays[0], &error);
    assert_failed(&error, "could not store kmeans/iter");
    assert_int_equal(temporary_files(), 2);
    cv_remove_temporary_files();
    assert_first_result_stands();
    cv_result_close(file);
}

static void unusable_outputs_fail_at_once(void **state) {
    (void)state;
    assert_int_equal(mkfifo("pipe", 0600), 0);
    const char *const cases[][3] = {{"absent/out.h5", NULL, "create its folder"},
                                    {".", NULL, "is a folder"},
                                    {"pipe", NULL, "a pipe"},
                                    {"out.h5", "absent/out.json", "absent/out.json"}};
    for (size_t i = 0; i < LENGTH(cases); i++) {
        cv_result_file *file = NULL;
        cv_error error = {0};
        cv_result_create(cases[i][0], cases[i][1], 1, &file, &error);
        assert_failed(&error, cases[i][2]);
        assert_null(file);
        assert_int_equal(temporary_files(), 0);
    }
}

static void a_link_keeps_pointing_at_the_result(void **state) {
    (void)state;
    remove(input_path);
    write_file("target", "old", 3);
    assert_int_equal(symlink("target", input_path), 0);
    write_result("matrix", "matrix", 0);
    assert_reads_as((cv_read_options){.path = "target"}, 2, 2, sparse_values);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(everything_is_carried),
        cmocka_unit_test(only_the_current_matrix_carries),
        cmocka_unit_test(features_name_columns_until_pca),
        cmocka_unit_test(a_result_without_a_matrix_names_both_remedies),
        cmocka_unit_test(a_later_format_is_refused),
        cmocka_unit_test(the_stock_library_finds_no_timestamps),
        cmocka_unit_test(a_large_matrix_is_written_whole_or_not_at_all),
        cmocka_unit_test(an_abandoned_result_leaves_no_trace),
        cmocka_unit_test(unusable_outputs_fail_at_once),
        cmocka_unit_test(a_link_keeps_pointing_at_the_result),
    };
    return cmocka_run_group_tests(tests, enter_scratch_folder, leave_scratch_folder);
}
