/* Writing result files, and reading them as inputs. */
#include "support/io/hdf5_fixtures.h"

#include <fcntl.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "io/formats/result/result.h"
#include "io/read.h"

static double scores[] = {1.5, -2, 3, 4};
static int32_t neighbours[] = {1, 0};
static int64_t iterations = INT64_C(1) << 60 | 1;

static const cv_labels cells = {.names = {3, (int64_t[]){2, 10, 0}, "b\0c\xc3\xa9lula\0gone"}};
static const cv_labels genes = {.names = {2, (int64_t[]){0, 3}, "g1\0g2"},
                                .ids = {2, (int64_t[]){0, 3}, "E1\0E2"}};
static const int32_t kept[] = {0, 2};

#define ALL_CELLS                                                                                  \
    { "observation", 3, &cells, NULL }
#define CELLS                                                                                      \
    { "observation", 2, &cells, kept }
#define GENES                                                                                      \
    { "feature", 2, &genes, NULL }
#define COMPONENTS                                                                                 \
    { "PC", 2, NULL, NULL }

/* Not in order of name. */
static const cv_array arrays[] = {
    {.path = "kmeans/iter", .type = CV_INT64, .data = &iterations},
    {"knn/index",
     CV_INT32,
     2,
     {2, 1},
     true,
     neighbours,
     {CELLS, {"rank", 1, NULL, NULL}},
     .refers_to = CELLS},
    {"filter/counts", CV_FLOAT64, 1, {3}, false, scores, .axes = {ALL_CELLS}},
    {"pca/x", CV_FLOAT64, 2, {2, 2}, false, scores, .axes = {CELLS, COMPONENTS}},
    {"pca/rotation", CV_FLOAT64, 2, {2, 2}, false, scores, .axes = {GENES, COMPONENTS}},
};

static const cv_labelled_matrix sparse = {
    {2, 2, 2, CV_FLOAT32, (float[]){7, 8}, (int64_t[]){0, 1, 2}, (int32_t[]){1, 0}, NULL},
    .axes = {CELLS, GENES}};
static const double sparse_values[] = {0, 7, 8, 0};

static int descriptor;

static cv_result_file *start_result(const cv_axis sides[2]) {
    cv_result_file *file = NULL;
    cv_error error = {0};
    descriptor = open(input_path, O_RDWR | O_CREAT | O_TRUNC, 0600);
    cv_result_create((cv_destination){descriptor, .name = input_path}, 0, &file, &error);
    assert_int_equal(cv_result_add_sides(file, sides, &error), CV_OK);
    return file;
}

/* Returns the checksums. */
static json_t *finish_result(cv_result_file *file, const char *current, cv_error *error) {
    json_t *checksums = NULL;
    cv_result_seal(file, &(cv_dataset){.current_path = current}, &checksums, error);
    cv_result_finish(file, "{\"run\": 1}", error);
    cv_result_close(file);
    close(descriptor);
    assert_string_equal(error->message, "");
    return checksums;
}

static void write_result(const char *matrix_path, const char *current, size_t array_count) {
    cv_result_file *file = start_result(sparse.axes);
    cv_error error = {0};
    if (matrix_path)
        cv_result_add_matrix(file, matrix_path, 0, &sparse, &error);
    for (size_t i = 0; i < array_count; i++)
        cv_result_add_array(file, &arrays[i], &error);
    json_decref(finish_result(file, current, &error));
}

static void assert_same_entries(const cv_axis *actual, const cv_axis *expected) {
    assert_string_equal(actual->word, expected->word);
    assert_int_equal(actual->count, expected->count);
    assert_int_equal(actual->labels != NULL, expected->labels != NULL);
    for (int64_t i = 0; expected->labels && i < expected->count; i++) {
        assert_string_equal(cv_axis_name(actual, i), cv_axis_name(expected, i));
        assert_string_equal(cv_axis_id(actual, i), cv_axis_id(expected, i));
        assert_int_equal(cv_axis_origin(actual, i), cv_axis_origin(expected, i));
    }
}

static void everything_is_read_back(void **state) {
    (void)state;
    write_result("pre_pca", "pca/x", LENGTH(arrays));
    cv_input input = must_read(INPUT());
    assert_string_equal(input.format, "cudaverse-result");
    assert_matrix(&input.matrix, 2, 2, scores);
    assert_string_equal(name_at(&input.rows.names, 0), "c\xc3\xa9lula");
    assert_string_equal(name_at(&input.rows.names, 1), "b");
    assert_memory_equal(input.rows.origins, kept, sizeof kept);
    assert_int_equal(input.columns.names.count, 0);

    const cv_dataset *stored = input.stored;
    assert_int_equal(stored->index_base, 0);
    assert_string_equal(stored->current_path, "pca/x");
    assert_string_equal(stored->provenance, "{\"run\": 1}");
    assert_string_equal(cv_axis_id(&stored->features, 1), "E2");
    assert_int_equal(stored->layers[CV_PRE_PCA].matrix.type, CV_FLOAT32);
    assert_matrix(&stored->layers[CV_PRE_PCA].matrix, 2, 2, sparse_values);
    assert_int_equal(stored->results.count, LENGTH(arrays));
    for (size_t i = 0; i < LENGTH(arrays); i++) {
        const cv_array *array = &stored->results.items[i];
        assert_string_equal(array->path, arrays[i].path);
        assert_int_equal(array->type, arrays[i].type);
        assert_int_equal(array->rank, arrays[i].rank);
        assert_int_equal(array->is_index, arrays[i].is_index);
        assert_memory_equal(array->shape, arrays[i].shape, sizeof array->shape);
        assert_memory_equal(array->data, arrays[i].data,
                            cv_array_length(array) * cv_type_size(array->type));
        assert_same_entries(&array->axes[0], &arrays[i].axes[0]);
        assert_same_entries(&array->axes[1], &arrays[i].axes[1]);
        assert_same_entries(&array->refers_to, &arrays[i].refers_to);
    }
    assert_true(cv_same_axis(&stored->results.items[1].refers_to, &stored->current.axes[0]));
    assert_ptr_equal(stored->results.items[2].axes[0].labels, stored->current.axes[0].labels);
    cv_input_free(&input);
}

static void a_model_needs_no_matrix(void **state) {
    (void)state;
    write_result("pre_pca", NULL, LENGTH(arrays));
    cv_input model;
    assert_int_equal(cv_read_model(input_path, &model, &(cv_error){0}), CV_OK);
    assert_int_equal(model.stored->results.count, LENGTH(arrays));
    assert_int_equal(model.stored->layers[CV_PRE_PCA].matrix.rows, 0);
    cv_input whole = must_read(INPUT(.dataset = "pca/x"));
    assert_true(model.bytes == whole.bytes && model.checksum == whole.checksum);
    cv_input_free(&whole);
    cv_input_free(&model);
}

static void an_index_past_its_axis_is_refused(void **state) {
    (void)state;
    neighbours[0] = 2;
    write_result("matrix", "matrix", 2);
    neighbours[0] = 1;
    assert_refused(INPUT(), "/knn/index does not fit");
}

static void only_the_current_matrix_carries(void **state) {
    (void)state;
    write_result("pre_pca", "pca/x", LENGTH(arrays));
    const cv_read_options ways[] = {INPUT(.dataset = "/pca/x"), INPUT(.dataset = "pre_pca"),
                                    INPUT(.orientation = CV_ORIENTATION_TRANSPOSED)};
    for (size_t i = 0; i < LENGTH(ways); i++) {
        cv_input input = must_read(ways[i]);
        assert_int_equal(input.stored != NULL, i == 0);
        cv_input_free(&input);
    }
}

static void any_dataset_is_read_with_its_own_names(void **state) {
    (void)state;
    write_result("matrix", "matrix", LENGTH(arrays));
    cv_input input = must_read(INPUT(.dataset = "pca/rotation"));
    assert_string_equal(name_at(&input.rows.names, 1), "g2");
    assert_int_equal(input.columns.names.count, 0);
    cv_input_free(&input);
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
    assert_int_equal(objects, 26);
    H5Fclose(file);
}

static void blocks_of_rows_give_the_whole_matrix(void **state) {
    (void)state;
    enum {
        ROWS = 70001,
        COLUMNS = 40
    };
    cv_matrix large = {.rows = ROWS, .columns = COLUMNS, .stored = (int64_t)ROWS * COLUMNS};
    double *values = large.values = calloc(large.stored, sizeof *values);
    for (int64_t i = 0; i < large.stored; i++)
        values[i] = (double)i;
    const int64_t heights[] = {ROWS, 999};
    json_t *checksums[LENGTH(heights)];
    for (size_t i = 0; i < LENGTH(heights); i++) {
        cv_labelled_matrix block = {
            .axes = {cv_numbered_axis("row", ROWS), cv_numbered_axis("column", COLUMNS)}};
        cv_result_file *file = start_result(block.axes);
        cv_error error = {0};
        for (int64_t row = 0; row < ROWS; row += block.matrix.rows) {
            block.matrix =
                cv_matrix_rows(&large, row, ROWS - row < heights[i] ? ROWS - row : heights[i]);
            cv_result_add_matrix(file, "matrix", row, &block, &error);
        }
        checksums[i] = finish_result(file, "matrix", &error);
        assert_reads_as(INPUT(), ROWS, COLUMNS, values);
    }
    assert_true(json_equal(checksums[0], checksums[1]));
    json_decref(checksums[0]);
    json_decref(checksums[1]);
    free(values);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(everything_is_read_back),
        cmocka_unit_test(only_the_current_matrix_carries),
        cmocka_unit_test(any_dataset_is_read_with_its_own_names),
        cmocka_unit_test(a_result_without_a_matrix_names_both_remedies),
        cmocka_unit_test(a_later_format_is_refused),
        cmocka_unit_test(the_stock_library_finds_no_timestamps),
        cmocka_unit_test(a_model_needs_no_matrix),
        cmocka_unit_test(an_index_past_its_axis_is_refused),
        cmocka_unit_test(blocks_of_rows_give_the_whole_matrix),
    };
    return RUN_TESTS(tests);
}
