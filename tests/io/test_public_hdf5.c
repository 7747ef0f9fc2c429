/* HDF5 files that other programs wrote, against the answers of h5py and anndata. They are not part
 * of the repository: CUDAVERSE_TEST_DATA names their folder, and without it the tests skip. */
#include "support/io/blocks.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define PUBLIC(file, ...) ((cv_read_options){.path = (file), .flag_prefix = "--", __VA_ARGS__})

static void enter_folder(void) {
    assert_int_equal(chdir(public_data_folder()), 0);
}

/* Observations, features, nonzeros, and the sum to ten digits. */
static void assert_summary(cv_read_options options, const char *expected) {
    cv_input input = must_read(options);
    const cv_matrix *matrix = &input.matrix;
    int zeros = 0;
    long double total = 0;
    for (int64_t at = matrix->stored; at--;) {
        zeros += stored_value(matrix, at) == 0;
        total += stored_value(matrix, at);
    }
    char summary[100];
    snprintf(summary, sizeof summary, "%s %d x %d, %d, %.10Lg", input.format, (int)matrix->rows,
             (int)matrix->columns, (int)matrix->stored - zeros, fabsl(total) < 1e-11 ? 0 : total);
    assert_string_equal(summary, expected);
    cv_input_free(&input);
}

static void matrices_have_the_known_sums(void **state) {
    (void)state;
    enter_folder();
    const char *const cases[][3] = {
        {"real/pbmc_1k_citeseq.h5", NULL, "10x-h5 892 x 36601, 2009028, 6954542"},
        {"10x/v2_hg19_chr21.h5", NULL, "10x-h5 12 x 343, 12, 12"},
        {"10x/v2_two_genomes.h5", "hg19_chr21", "10x-h5 12 x 343, 12, 12"},
        {"10x/v2_two_genomes.h5", "another_genome", "10x-h5 12 x 343, 12, 13"},
        {"10x/v3_chr21.h5", NULL, "10x-h5 1107 x 507, 23866, 41549"},
        {"10x/visium_float_counts.h5", NULL, "10x-h5 100 x 100, 656, 932"},
        {"real/starmap_mpfc.loom", NULL, "loom 3704 x 158, 150007, 1616247"},
        {"loom/loom3.loom", NULL, "loom 200 x 20, 0, 0"},
        {"real/pbmc68k_reduced.h5ad", NULL, "h5ad 700 x 765, 535433, -243.681058"},
        {"real/pbmc68k_reduced.h5ad", "raw.X", "h5ad 700 x 765, 174400, 319044.2382"},
        {"h5ad/csr_h5sparse_kb.h5ad", NULL, "h5ad 29 x 17, 2, 2"},
        {"h5ad/csr_lzf_v0.7.8.h5ad", NULL, "h5ad 30 x 20, 239, 302"},
        {"h5ad/csr_lzf_v0.7.8.h5ad", "raw/X", "h5ad 30 x 40, 453, 568"},
        {"h5ad/csr_lzf_v0.7.8.h5ad", "layers/array", "h5ad 30 x 20, 600, 293.435472"},
        {"h5ad/csr_gzip_layers.h5ad", NULL, "h5ad 50 x 100, 4317, 4791.224941"},
        {"h5ad/csr_gzip_layers.h5ad", "layers/counts", "h5ad 50 x 100, 4317, 9805"},
        {"h5ad/csr_gzip_layers.h5ad", "layers/csc_counts", "h5ad 50 x 100, 4317, 9805"},
        {"h5ad/csr_gzip_layers.h5ad", "layers/dense_counts", "h5ad 50 x 100, 4317, 9805"},
        {"h5ad/csc_pbmc_small.h5ad", NULL, "h5ad 80 x 20, 1600, 0"},
        {"h5ad/dense_krumsiek11.h5ad", NULL, "h5ad 640 x 11, 7018, 2016.520801"},
        {"real/worm_neuron_2100.h5", NULL, "hdf5 2100 x 13488, 391566, 690167"},
        {"hdf5/matlab_v73.mat", "var1", "hdf5 128 x 128, 16384, 8144.986573"},
        {"hdf5/matlab_v73.mat", "var2", "hdf5 128 x 128, 16384, 8232.016257"},
        {"hdf5/gzip_lzf_types.hdf5", "float/float64", "hdf5 7 x 5, 34, 595"},
        {"hdf5/gzip_lzf_types.hdf5", "float/float32lzf", "hdf5 7 x 5, 34, 595"},
        {"hdf5/gzip_lzf_types.hdf5", "int/int8lzf", "hdf5 7 x 5, 34, 595"},
    };
    for (size_t i = 0; i < LENGTH(cases); i++)
        assert_summary(PUBLIC(cases[i][0], .dataset = cases[i][1]), cases[i][2]);
    assert_summary(PUBLIC("real/pbmc_1k_citeseq.h5", .feature_type = "all"),
                   "10x-h5 892 x 36611, 2017078, 8671085");
}

static void blocks_equal_the_whole(void **state) {
    (void)state;
    enter_folder();
    const char *const cases[][2] = {
        {"real/pbmc_1k_citeseq.h5", NULL},
        {"10x/v2_two_genomes.h5", "another_genome"},
        {"10x/v3_chr21.h5", NULL},
        {"10x/visium_float_counts.h5", NULL},
        {"real/pbmc68k_reduced.h5ad", NULL},
        {"real/pbmc68k_reduced.h5ad", "raw.X"},
        {"real/pbmc68k_reduced.h5ad", "obsm/X_pca"},
        {"h5ad/csr_h5sparse_kb.h5ad", NULL},
        {"h5ad/csr_lzf_v0.7.8.h5ad", NULL},
        {"h5ad/csr_lzf_v0.7.8.h5ad", "layers/array"},
        {"h5ad/csr_gzip_layers.h5ad", NULL},
        {"h5ad/csr_gzip_layers.h5ad", "layers/dense_counts"},
        {"h5ad/dense_krumsiek11.h5ad", NULL},
        {"hdf5/matlab_v73.mat", "var1"},
        {"hdf5/gzip_lzf_types.hdf5", "int/int8lzf"},
    };
    for (size_t i = 0; i < LENGTH(cases); i++)
        assert_blocks_match(PUBLIC(cases[i][0], .dataset = cases[i][1]));
    assert_blocks_match(
        PUBLIC("h5ad/csc_pbmc_small.h5ad", .orientation = CV_ORIENTATION_TRANSPOSED));
    assert_read_whole(PUBLIC("h5ad/csc_pbmc_small.h5ad"));
    assert_read_whole(PUBLIC("real/starmap_mpfc.loom"));
}

static void unusable_files_are_refused(void **state) {
    (void)state;
    enter_folder();
    assert_refused(PUBLIC("h5ad/no_X.h5ad"), "holds no matrix");
    assert_refused(PUBLIC("h5ad/nan_values.h5ad"), "/X has NaN at row 1, column 6");
    assert_refused(PUBLIC("10x/v2_two_genomes.h5"), "/another_genome, /hg19_chr21");
    assert_refused(PUBLIC("hdf5/matlab_v73.mat"), "/var1, /var2");
}

static void every_column_is_kept(void **state) {
    (void)state;
    enter_folder();
    const struct {
        const char *path;
        int columns[2];
        int64_t first_categories; /* of the first column of obs; 0 if it is not categorical */
    } cases[] = {{"real/pbmc68k_reduced.h5ad", {8, 5}, 10},
                 {"h5ad/dense_krumsiek11.h5ad", {1, 0}, 5},
                 {"h5ad/csr_lzf_v0.7.8.h5ad", {5, 5}, 21},
                 {"h5ad/csr_gzip_layers.h5ad", {11, 11}, 0}};
    for (size_t i = 0; i < LENGTH(cases); i++) {
        cv_input input = must_read(PUBLIC(cases[i].path, .wants_annotations = true));
        assert_int_equal(input.rows.annotation_count, cases[i].columns[0]);
        assert_int_equal(input.columns.annotation_count, cases[i].columns[1]);
        const cv_annotation *first = input.rows.annotations;
        assert_int_equal(first->codes ? first->values.count : 0, cases[i].first_categories);
        assert_string_equal(input.note, "");
        cv_input_free(&input);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(matrices_have_the_known_sums),
        cmocka_unit_test(blocks_equal_the_whole),
        cmocka_unit_test(unusable_files_are_refused),
        cmocka_unit_test(every_column_is_kept),
    };
    return RUN_TESTS(tests);
}
