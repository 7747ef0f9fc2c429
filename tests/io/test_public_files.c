/* Text files that other programs wrote, against the answers of SciPy and pandas. They are not part
 * of the repository: CUDAVERSE_TEST_DATA names their folder, and without it the tests skip. */
#include "support/io/fixtures.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const struct {
    const char *path;
    const char *format;
    int64_t rows;
    int64_t columns;
    int64_t nonzeros;
    double sum;
} answers[] = {
    {"real/mixology_dropseq.counts.csv.gz", "csv", 15127, 225, 1290921, 5830998},
    {"csv/USArrests.csv", "csv", 50, 4, 200, 13266},
    {"csv/iris.csv.gz", "csv", 150, 5, 700, 2228.2},
    {"csv/empty_corner.csv", "csv", 3, 2, 4, 15},
    {"csv/comments.tsv", "tsv", 3, 2, 4, 15},
    {"10x/v2_hg19_chr21", "10x-mtx", 12, 343, 12, 12},
    {"10x/v3_chr21", "10x-mtx", 1107, 507, 23866, 41549},
    {"10x/v3_plain_integer_ids", "10x-mtx", 5, 6, 3, 8},
    {"10x/v2_hg19_chr21/matrix.mtx", "matrix-market", 343, 12, 12, 12},
    {"10x/v3_chr21/matrix.mtx.gz", "matrix-market", 507, 1107, 23866, 41549},
    {"10x/v3_plain_integer_ids/matrix.mtx", "matrix-market", 6, 5, 3, 8},
    {"mtx/crlf_uppercase.mtx", "matrix-market", 5, 5, 8, 33.335},
    {"mtx/cr_only.mtx", "matrix-market", 3, 3, 3, 3},
    {"mtx/real_general.mtx.gz", "matrix-market", 3, 3, 3, 3},
    {"mtx/duplicates.mtx", "matrix-market", 3, 3, 5, 120},
    {"mtx/skew.mtx", "matrix-market", 3, 3, 4, 0},
    {"mtx/array_general.mtx", "matrix-market", 3, 2, 6, 96},
    {"mtx/array_symmetric.mtx", "matrix-market", 3, 3, 9, 204},
    {"mtx/integer_commented.mtx.gz", "matrix-market", 4, 5, 8, 17},
    {"mtx/karate.mtx", "matrix-market", 34, 34, 156, 156},
    {"mtx/LFAT5.mtx", "matrix-market", 14, 14, 46, 12581499.9074},
    {"mtx/west0067_jumbled.mtx", "matrix-market", 67, 67, 294, 34.3087486},
    {"mtx/kallisto_cells_x_tcc.mtx", "matrix-market", 3788, 237, 4252, 6486},
};

static const char *const refusals[][2] = {
    {"mtx/complex.mtx", "complex"},
    {"mtx/truncated_counts.mtx", "declares 81920 entries but holds 298"},
    {"h5ad/git_lfs_pointer.h5ad", "Git LFS pointer"},
};

static void files_give_the_known_answers(void **state) {
    (void)state;
    assert_int_equal(chdir(public_data_folder()), 0);
    for (size_t i = 0; i < LENGTH(answers); i++) {
        cv_input input = must_read((cv_read_options){.path = answers[i].path, .flag_prefix = "--"});
        assert_string_equal(input.format, answers[i].format);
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
    assert_int_equal(chdir(public_data_folder()), 0);
    for (size_t i = 0; i < LENGTH(refusals); i++)
        assert_refused((cv_read_options){.path = refusals[i][0], .flag_prefix = "--"},
                       refusals[i][1]);
}

/* Cell Ranger wrote both from one run. */
static void folder_equals_its_hdf5_twin(void **state) {
    (void)state;
    assert_int_equal(chdir(public_data_folder()), 0);
    cv_input folder = must_read((cv_read_options){.path = "10x/v3_chr21", .flag_prefix = "--"});
    cv_input twin = must_read((cv_read_options){.path = "10x/v3_chr21.h5", .flag_prefix = "--"});
    assert_int_equal(folder.matrix.stored, twin.matrix.stored);
    for (int64_t i = 0; i < twin.matrix.stored; i++) {
        assert_int_equal(folder.matrix.column_indices[i], twin.matrix.column_indices[i]);
        assert_true(stored_value(&folder.matrix, i) == stored_value(&twin.matrix, i));
    }
    for (int64_t i = 0; i < twin.matrix.rows; i++) {
        assert_int_equal(folder.matrix.row_offsets[i], twin.matrix.row_offsets[i]);
        assert_string_equal(name_at(&folder.rows.names, i), name_at(&twin.rows.names, i));
    }
    for (int64_t i = 0; i < twin.matrix.columns; i++) {
        assert_string_equal(name_at(&folder.columns.names, i), name_at(&twin.columns.names, i));
        assert_string_equal(name_at(&folder.columns.symbols, i), name_at(&twin.columns.symbols, i));
    }
    cv_input_free(&folder);
    cv_input_free(&twin);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(files_give_the_known_answers),
        cmocka_unit_test(folder_equals_its_hdf5_twin),
        cmocka_unit_test(other_files_are_refused_by_name),
    };
    return RUN_TESTS(tests);
}
