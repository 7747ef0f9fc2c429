/* A dataset's annotations go through a result file's obs and var, and come back as they were. */
#include "support/io/hdf5_fixtures.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/annotation.h"

#define THREE_TEXTS(text, second, third)                                                           \
    {                                                                                              \
        CV_CELLS_TEXT, 3, .texts = { 3, (int64_t[]){0, second, third}, text }                      \
    }
#define NUMBERS(kind, type, ...)                                                                   \
    {                                                                                              \
        kind, 3, sizeof(type), .numbers = (type[]) {                                               \
            __VA_ARGS__                                                                            \
        }                                                                                          \
    }

static cv_annotation columns[] = {
    {"z", .values = NUMBERS(CV_CELLS_REAL, double, 0.1, NAN, -1e300)},
    {"a/b", .values = NUMBERS(CV_CELLS_REAL, float, 0.1F, 2, 3)},
    {"a_b", NUMBERS(CV_CELLS_SIGNED, int16_t, -3, 0, 7), .missing = (uint8_t[]){0, 1, 0}},
    {".", .values = NUMBERS(CV_CELLS_UNSIGNED, uint64_t, UINT64_MAX, 0, 1)},
    {"", NUMBERS(CV_CELLS_BOOLEAN, uint8_t, 1, 0, 0), .missing = (uint8_t[]){0, 0, 1}},
    {"_index", .values = THREE_TEXTS("\0 x \0NA", 1, 5)},
    {"_exact", THREE_TEXTS("caf\xe9\0\0\xc3\xa9", 5, 6), .missing = (uint8_t[]){0, 1, 0}},
    {"\xe9t\xe9", THREE_TEXTS("\xe9\0\\xE9\0unused", 2, 7), (int32_t[]){1, -1, 0}, .ordered = true},
    {"dose", NUMBERS(CV_CELLS_SIGNED, int64_t, 10, 5, 1), .codes = (int32_t[]){2, 2, 0}},
    {"empty", {.kind = CV_CELLS_TEXT}, .codes = (int32_t[]){-1, -1, -1}},
};

static double values[] = {1, 2, 3, 4, 5, 6};

/* A matrix of 3 x 2, whose rows have these labels. */
static void write_result(const cv_labels *rows, const cv_array *array) {
    static const cv_labels genes = {0};
    const cv_dataset dataset = {
        .current = {cv_dense(values, 3, 2), .axes = {cv_file_axis("observation", 3, rows),
                                                     cv_file_axis("feature", 2, &genes)}},
        .current_path = "matrix",
        .genes = cv_file_axis("feature", 2, &genes),
        .results = {(cv_array *)array, .count = array != NULL}};
    const int descriptor = open(input_path, O_RDWR | O_CREAT | O_TRUNC, 0600);
    cv_result_file *file = NULL;
    json_t *checksums = NULL;
    cv_error error = {0};
    cv_result_create((cv_destination){descriptor, .name = input_path}, 0, &file, &error);
    cv_result_add_sides(file, dataset.current.axes, &error);
    cv_result_add_matrix(file, "matrix", 0, &dataset.current, &error);
    if (array)
        cv_result_add_array(file, array, &error);
    cv_result_seal(file, &dataset, &checksums, &error);
    cv_result_finish(file, "{}", &error);
    cv_result_close(file);
    json_decref(checksums);
    close(descriptor);
    assert_string_equal(error.message, "");
}

static void assert_same_column(const cv_annotation *actual, const cv_annotation *expected) {
    const cv_cell_values *cells = &expected->values;
    assert_string_equal(actual->name, expected->name);
    assert_int_equal(actual->values.kind, cells->kind);
    assert_int_equal(actual->values.count, cells->count);
    assert_int_equal(actual->ordered, expected->ordered);
    if (cells->kind != CV_CELLS_TEXT)
        assert_memory_equal(actual->values.numbers, cells->numbers, cells->count * cells->size);
    for (int64_t i = 0; i < cells->texts.count; i++)
        assert_string_equal(name_at(&actual->values.texts, i), name_at(&cells->texts, i));
    assert_int_equal(!actual->codes, !expected->codes);
    assert_int_equal(!actual->missing, !expected->missing);
    if (expected->codes)
        assert_memory_equal(actual->codes, expected->codes, 3 * sizeof(int32_t));
    if (expected->missing)
        assert_memory_equal(actual->missing, expected->missing, 3);
}

static void assert_comes_back(const cv_labels *rows) {
    cv_input input = must_read(INPUT(.wants_annotations = true));
    const cv_placed_annotations *stored = &input.stored->annotations;
    assert_int_equal(stored->count, rows->annotation_count);
    for (int i = 0; i < stored->count; i++) {
        assert_same_column(&stored->items[i].column, &rows->annotations[i]);
        assert_same_column(&input.rows.annotations[i], &rows->annotations[i]);
        assert_true(cv_same_axis(&stored->items[i].axis, &input.stored->current.axes[0]));
    }
    cv_input_free(&input);
}

static bool has(const char *path) {
    hid_t file = H5Fopen(input_path, H5F_ACC_RDONLY, H5P_DEFAULT);
    const bool found = H5Lexists(file, path, H5P_DEFAULT) > 0;
    H5Fclose(file);
    return found;
}

static void every_type_and_name_comes_back(void **state) {
    (void)state;
    const cv_labels rows = {.annotations = columns, .annotation_count = LENGTH(columns)};
    write_result(&rows, NULL);
    assert_comes_back(&rows);
    assert_true(has("obs") && !has("var"));
}

/* Their names take more than the 64 KiB of an ordinary attribute. */
static void thousands_of_columns_come_back(void **state) {
    (void)state;
    enum {
        COUNT = 4200
    };
    static cv_annotation many[COUNT];
    static char names[COUNT][12];
    for (int i = 0; i < COUNT; i++) {
        snprintf(names[i], sizeof names[i], "%d", COUNT - i);
        many[i] = (cv_annotation){names[i], .values = columns[0].values};
    }
    const cv_labels rows = {.annotations = many, .annotation_count = COUNT};
    write_result(&rows, NULL);
    assert_comes_back(&rows);
}

static void a_list_is_shown_but_stays_a_result(void **state) {
    (void)state;
    const cv_labels rows = {.annotations = columns, .annotation_count = 1};
    const cv_array list = {
        "obs/sum", CV_FLOAT64,     1,
        {3},       .data = values, .axes = {cv_file_axis("observation", 3, &rows)}};
    write_result(&rows, &list);
    assert_true(has("obs/sum") && has("_obs/obs_sum") && has("_obs/z"));
    assert_comes_back(&rows);

    cv_input input = must_read(INPUT(.wants_annotations = true));
    assert_int_equal(input.stored->results.count, 1);
    assert_memory_equal(cv_find_annotation(&input.rows, "obs_sum")->values.numbers, values, 24);
    cv_input_free(&input);

    input = must_read(INPUT(.wants_annotations = true, .orientation = CV_ORIENTATION_TRANSPOSED));
    assert_int_equal(input.rows.annotation_count, 0);
    assert_int_equal(input.columns.annotation_count, 2);
    assert_same_column(&input.columns.annotations[0], &columns[0]);
    cv_input_free(&input);
}

static void a_column_that_is_gone_is_refused(void **state) {
    (void)state;
    write_result(&(cv_labels){.annotations = columns, .annotation_count = 1}, NULL);
    hid_t file = H5Fopen(input_path, H5F_ACC_RDWR, H5P_DEFAULT);
    H5Ldelete(file, "obs/z", H5P_DEFAULT);
    H5Fclose(file);
    assert_refused(INPUT(), "/obs/z does not fit the rest of the result");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_type_and_name_comes_back),
        cmocka_unit_test(thousands_of_columns_come_back),
        cmocka_unit_test(a_list_is_shown_but_stays_a_result),
        cmocka_unit_test(a_column_that_is_gone_is_refused),
    };
    return RUN_TESTS(tests);
}
