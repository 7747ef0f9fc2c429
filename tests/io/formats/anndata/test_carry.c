/* An AnnData output takes its input's other elements along, or says why not. tests/python compares
 * every kind of element with anndata's own result. */
#include "support/io/hdf5_fixtures.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "io/formats/anndata/h5ad.h"

static const char output_path[] = "out.h5ad";
static const double values[] = {1, 0, 2, 0, 3, 4};
static char notes[8192];

static void keep_note(void *listener, const char *text) {
    (void)listener;
    snprintf(notes + strlen(notes), sizeof notes - strlen(notes), "%s\n", text);
}

static void assert_noted(const char *fragment) {
    if (!strstr(notes, fragment))
        fail_msg("'%s' is not among the notes: %s", fragment, notes);
}

static hid_t put_sparse(hid_t file, const char *path) {
    hid_t group =
        put_compressed_rows(file, path, 3, 2, values, H5T_STD_I16LE, H5T_STD_I32LE, (storage){0});
    put_text_attribute(group, "encoding-type", "csr_matrix");
    put_integer_attribute(group, "shape", 2, (int64_t[]){3, 2});
    return group;
}

static hid_t start_input(void) {
    hid_t file = create_input(0);
    put_numbers(file, "X", H5T_IEEE_F32LE, 3, 2, values, (storage){0});
    put_strings(file, "obs/_index", 3, TEXTS("a", "b", "c"), (storage){0});
    put_strings(file, "var/_index", 2, TEXTS("g", "h"), (storage){0});
    put_sparse(file, "layers/sound");
    return file;
}

/* Writes the last and the first row of a file, which was read `seconds` before its last change. */
static cv_error write_two_rows(const char *path, int seconds) {
    cv_input input = must_read((cv_read_options){.path = path, .wants_annotations = true});
    const int32_t rows[] = {(int32_t)input.matrix.rows - 1, 0};
    struct stat facts;
    assert_int_equal(stat(path, &facts), 0);
    facts.st_mtim.tv_sec -= seconds;
    cv_dataset dataset = {.current.axes = {{"observation", 2, &input.rows, rows},
                                           {"feature", input.matrix.columns, &input.columns, NULL}},
                          .source = {.path = path,
                                     .matrix = "/X",
                                     .labels = {&input.rows, &input.columns},
                                     .bytes = facts.st_size,
                                     .modified = facts.st_mtim},
                          .provenance = "{}",
                          .warn = keep_note};
    dataset.features = dataset.genes = dataset.current.axes[1];
    cv_error error = {0};
    const int descriptor = open(output_path, O_RDWR | O_CREAT | O_TRUNC, 0600);
    notes[0] = '\0';
    const cv_destination destination = {descriptor, .name = output_path};
    cv_finish_h5ad(cv_begin_h5ad(&dataset, destination, &error), &error);
    close(descriptor);
    cv_input_free(&input);
    return error;
}

static cv_read_options in_output(const char *matrix) {
    return (cv_read_options){.path = output_path, .dataset = matrix, .flag_prefix = "--"};
}

static void a_changed_input_is_refused(void **state) {
    (void)state;
    close_input(start_input());
    const cv_error error = write_two_rows(input_path, 1);
    assert_failed(&error, "changed");
    assert_failed(&error, input_path);
    unlink(output_path);
}

static void what_cannot_be_read_is_named_and_the_rest_is_kept(void **state) {
    (void)state;
    hid_t file = start_input();
    put_numbers(file, "obsm/short", H5T_IEEE_F32LE, 2, 3, values, (storage){0});
    hid_t broken = put_sparse(file, "layers/broken");
    H5Ldelete(broken, "indices", H5P_DEFAULT);
    put_numbers(broken, "indices", H5T_STD_I32LE, 4, 0, (double[]){0, 0, 0, 7}, (storage){0});
    put_numbers(file, "uns/circle/first", H5T_STD_I32LE, 6, 0, values, (storage){0});
    H5Lcreate_soft("/uns/circle", file, "uns/circle/self", H5P_DEFAULT, H5P_DEFAULT);
    H5Lcreate_external("absent.h5", "/a", file, "uns/elsewhere", H5P_DEFAULT, H5P_DEFAULT);
    put_numbers(file, "uns/sound", H5T_STD_I32LE, 3, 2, values, (storage){0});
    put_group(file, "stranger");
    close_input(file);

    assert_string_equal(write_two_rows(input_path, 0).message, "");
    assert_noted("left out layers/broken");
    assert_noted("/obsm/short has 2 entries along an axis of 3");
    assert_noted("left out uns/circle");
    assert_noted("left out uns/elsewhere");
    assert_noted("no part of the AnnData object: /stranger");
    assert_reads_as(in_output("layers/sound"), 2, 2, (double[]){3, 4, 1, 0});
    assert_reads_as(in_output("uns/sound"), 3, 2, values);
    assert_refused(in_output("layers/broken"), "has nothing at");
    assert_refused(in_output("uns/circle"), "has nothing at");
    unlink(output_path);
}

static void old_layouts_get_todays(void **state) {
    (void)state;
    static const char *const cases[][3] = {
        {"real/pbmc68k_reduced.h5ad", "raw.X", "raw/X"},
        {"real/pbmc68k_reduced.h5ad", "obsm/X_umap", "obsm/X_umap"},
        {"h5ad/csr_lzf_v0.7.8.h5ad", "layers/array", "layers/array"},
        {"h5ad/csr_gzip_layers.h5ad", "layers/csc_counts", "layers/csc_counts"}};
    for (size_t i = 0; i < LENGTH(cases); i++) {
        char path[CV_TREE_MAX_PATH];
        cv_tree_join(public_data_folder(), cases[i][0], path);
        assert_string_equal(write_two_rows(path, 0).message, "");
        assert_string_equal(notes, "");
        cv_input whole =
            must_read((cv_read_options){.path = path, .dataset = cases[i][1], .flag_prefix = "--"});
        cv_input part = must_read(in_output(cases[i][2]));
        const int64_t length = cv_row_start(&whole.matrix, 1);
        assert_int_equal(part.matrix.stored - cv_row_start(&part.matrix, 1), length);
        for (int64_t at = 0; at < length; at++)
            assert_true(stored_value(&part.matrix, part.matrix.stored - length + at) ==
                        stored_value(&whole.matrix, at));
        cv_input_free(&whole);
        cv_input_free(&part);
        unlink(output_path);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_changed_input_is_refused),
        cmocka_unit_test(what_cannot_be_read_is_named_and_the_rest_is_kept),
        cmocka_unit_test(old_layouts_get_todays),
    };
    return RUN_TESTS(tests);
}
