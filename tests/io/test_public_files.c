/* Files that other programs wrote, against the answers of SciPy and h5py. They are not part of the
 * repository: CUDAVERSE_TEST_DATA names their folder, and without it the test is skipped. */
#include "fixtures.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    EXIT_SKIPPED = 77
};

static const struct {
    const char *path;
    const char *dataset;
    int64_t rows;
    int64_t columns;
    int64_t nonzeros;
    double sum;
} answers[] = {
    {"real/worm_neuron_2100.h5", NULL, 2100, 13488, 391566, 690167},
    {"10x/v2_hg19_chr21/matrix.mtx", NULL, 343, 12, 12, 12},
    {"10x/v3_chr21/matrix.mtx.gz", NULL, 507, 1107, 23866, 41549},
    {"10x/v3_plain_integer_ids/matrix.mtx", NULL, 6, 5, 3, 8},
    {"h5ad/csr_lzf_v0.7.8.h5ad", NULL, 30, 20, 239, 302},
    {"h5ad/csr_lzf_v0.7.8.h5ad", "raw/X", 30, 40, 453, 568},
    {"h5ad/csr_lzf_v0.7.8.h5ad", "layers/array", 30, 20, 600, 293.43547197},
    {"h5ad/csr_gzip_layers.h5ad", NULL, 50, 100, 4317, 4791.22494066},
    {"h5ad/csr_gzip_layers.h5ad", "layers/counts", 50, 100, 4317, 9805},
    {"h5ad/csr_gzip_layers.h5ad", "layers/csc_counts", 50, 100, 4317, 9805},
    {"h5ad/csr_gzip_layers.h5ad", "layers/dense_counts", 50, 100, 4317, 9805},
    {"h5ad/csc_pbmc_small.h5ad", NULL, 80, 20, 1600, 0},
    {"h5ad/dense_krumsiek11.h5ad", NULL, 640, 11, 7018, 2016.52080127},
    {"hdf5/matlab_v73.mat", "var1", 128, 128, 16384, 8144.98657283},
    {"hdf5/matlab_v73.mat", "var2", 128, 128, 16384, 8232.01625716},
    {"hdf5/gzip_lzf_types.hdf5", "float/float64", 7, 5, 34, 595},
    {"hdf5/gzip_lzf_types.hdf5", "float/float32lzf", 7, 5, 34, 595},
    {"hdf5/gzip_lzf_types.hdf5", "int/int8lzf", 7, 5, 34, 595},
    {"mtx/crlf_uppercase.mtx", NULL, 5, 5, 8, 33.335},
    {"mtx/cr_only.mtx", NULL, 3, 3, 3, 3},
    {"mtx/real_general.mtx.gz", NULL, 3, 3, 3, 3},
    {"mtx/duplicates.mtx", NULL, 3, 3, 5, 120},
    {"mtx/skew.mtx", NULL, 3, 3, 4, 0},
    {"mtx/array_general.mtx", NULL, 3, 2, 6, 96},
    {"mtx/array_symmetric.mtx", NULL, 3, 3, 9, 204},
    {"mtx/integer_commented.mtx.gz", NULL, 4, 5, 8, 17},
    {"mtx/karate.mtx", NULL, 34, 34, 156, 156},
    {"mtx/LFAT5.mtx", NULL, 14, 14, 46, 12581499.9074},
    {"mtx/west0067_jumbled.mtx", NULL, 67, 67, 294, 34.3087486},
    {"mtx/kallisto_cells_x_tcc.mtx", NULL, 3788, 237, 4252, 6486},
};

static const char *const refusals[][2] = {
    {"mtx/complex.mtx", "complex"},
    {"mtx/truncated_counts.mtx", "declares 81920 entries but holds 298"},
    {"h5ad/no_X.h5ad", "holds no matrix"},
    {"h5ad/git_lfs_pointer.h5ad", "Git LFS pointer"},
    {"h5ad/nan_values.h5ad", "anndata 0.6"},
    {"h5ad/csr_h5sparse_kb.h5ad", "anndata 0.6"},
    {"hdf5/matlab_v73.mat", "/var1, /var2"},
    {"loom/loom3.loom", "is a loom file"},
    {"real/starmap_mpfc.loom", "is a loom file"},
    {"10x/v2_two_genomes.h5", "10x Genomics"},
    {"10x/v3_chr21.h5", "10x Genomics"},
    {"10x/v3_chr21", "folder"},
    {"csv/iris.csv.gz", "CSV"},
};

static void files_give_the_known_answers(void **state) {
    (void)state;
    for (size_t i = 0; i < LENGTH(answers); i++) {
        cv_input input = must_read((cv_read_options){
            .path = answers[i].path, .dataset = answers[i].dataset, .flag_prefix = "--"});
        int64_t nonzeros = 0;
        double sum = 0;
        for (int64_t at = 0; at < input.matrix.stored; at++) {
            nonzeros += stored_value(&input.matrix, at) != 0;
            sum += stored_value(&input.matrix, at);
        }
        /* The answers have 12 digits. */
        if (input.matrix.rows != answers[i].rows || input.matrix.columns != answers[i].columns ||
            nonzeros != answers[i].nonzeros ||
            !(fabs(sum - answers[i].sum) <= 1e-11 * fmax(1, answers[i].sum)))
            fail_msg("%s: %d x %d, %d nonzeros, sum %.12g", answers[i].path, (int)input.matrix.rows,
                     (int)input.matrix.columns, (int)nonzeros, sum);
        cv_input_free(&input);
    }
}

static void other_files_are_refused_by_name(void **state) {
    (void)state;
    for (size_t i = 0; i < LENGTH(refusals); i++)
        assert_refused((cv_read_options){.path = refusals[i][0], .flag_prefix = "--"},
                       refusals[i][1]);
}

int main(void) {
    const char *folder = getenv("CUDAVERSE_TEST_DATA");
    if (!folder || chdir(folder)) {
        puts("skipped: the folder of public files is missing");
        return EXIT_SKIPPED;
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(files_give_the_known_answers),
        cmocka_unit_test(other_files_are_refused_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
