/* filter against cases worked out by hand, and a direct loop. */
#include "support/methods/harness.h"

static void filter_drops_rows_before_it_counts_columns(void **state) {
    cv_backend *backend = backend_for(state);
    double values[] = {1, 4,  0, 0,  3, /* passes */
                       0, 9,  0, 0,  0, /* too few features */
                       5, 1,  1, 0,  0, /* too large a share */
                       2, 3,  3, 0,  0, /* at the limit of the share */
                       1, 1,  1, 1,  1, /* too many features */
                       0, 1,  0, 1,  0, /* too few counts */
                       0, 50, 0, 50, 0, /* too many */
                       0, 0,  0, 0,  0};
    cv_matrix dense = cv_dense(values, 8, 5);
    cv_matrix expected = cv_dense((double[]){1, 4, 2, 3}, 2, 2);
    cv_input input = {
        .columns = {.names = names_from("1 2 3 4 5"), .symbols = names_from("MT-A X MT Y Z")}};
    for (int form = 0; form < FORMS; form++) {
        input.matrix = in_form(&dense, form);
        outcome result =
            succeeded(try_on_files(backend, &cv_filter_stage, &input,
                                   "--min-features 2 --max-features 3 --min-counts 3 --max-counts "
                                   "8 --max-share MT-=0.25 --min-observations 2",
                                   NULL));
        assert_matrix(&result.next, &expected, 0);
        assert_memory_equal(output(&result, "observations"), ((int32_t[]){0, 3}), 8);
        assert_memory_equal(output(&result, "features"), ((int32_t[]){0, 1}), 8);
        assert_memory_equal(output(&result, "counts"), ((double[]){8, 9, 7, 8, 5, 2, 100, 0}), 64);
        assert_memory_equal(output(&result, "detected"), ((int32_t[]){3, 1, 3, 3, 5, 2, 2, 0}), 32);
        assert_memory_equal(output(&result, "share"),
                            ((double[]){0.125, 0, 5.0 / 7, 0.25, 0.2, 0, 0, 0}), 64);
        free_outcome(&result);
        assert_failed(try_on_files(backend, &cv_filter_stage, &input, "--max-share mt-=0.2", NULL),
                      CV_BAD_INPUT, "as 'MT-'");
        assert_failed(try_on_files(backend, &cv_filter_stage, &input, "--max-share RP=0.2", NULL),
                      CV_BAD_INPUT, "MT-A, X, MT");
        cv_matrix_free(&input.matrix);
    }
    assert_refused(backend, &cv_filter_stage, &dense, "--max-share MT-=0.2", "--column-names");
    assert_refused(backend, &cv_filter_stage, &dense, "--min-features 6",
                   "0 to 5 features and 0 to 100 counts");
    assert_refused(backend, &cv_filter_stage, &dense, "--min-observations 8",
                   "more than 7 of the 8");
    assert_failed(try_stage(backend, &cv_filter_stage, &dense, "--max-share MT-=20", NULL),
                  CV_USAGE, "from 0 to 1");
    assert_failed(
        try_stage(backend, &cv_filter_stage, &dense, "--min-counts 5 --max-counts 4", NULL),
        CV_USAGE, "no row can pass");
    cv_labels_free(&input.columns);
}

static void assert_counts_columns(cv_backend *backend, const cv_matrix *dense, int least_features) {
    cv_matrix sparse = recast(dense, CV_FLOAT32, true);
    char words[64];
    snprintf(words, sizeof words, "--min-observations 3 --min-features %d", least_features);
    outcome result = run_stage(backend, &cv_filter_stage, &sparse, words);
    const int32_t *features = output(&result, "detected");
    const int32_t *kept = output(&result, "features");
    int64_t count = 0;
    for (int64_t column = 0; column < dense->columns; column++) {
        int detected = 0;
        for (int64_t row = 0; row < dense->rows; row++)
            detected += *entry(dense, row, column) > 0 && features[row] >= least_features;
        if (detected >= 3)
            assert_int_equal(kept[count++], column);
    }
    assert_int_equal(result.next.columns, count);
    free_outcome(&result);
    cv_matrix_free(&sparse);
}

/* There are more columns than the GPU counts in shared memory. Row r has r / 40 of its share of
 * them, so the limits drop no rows, a few and most. */
static void filter_counts_every_column_among_the_kept_rows(void **state) {
    cv_backend *backend = backend_for(state);
    cv_matrix dense = count_matrix(40, 61000, 0.1);
    for (int64_t at = 0; at < dense.stored; at++)
        *entry(&dense, 0, at) *= at % 40 <= at / dense.columns;
    for (int least = 0; least <= 4000; least += 2000)
        assert_counts_columns(backend, &dense, least);
    cv_matrix_free(&dense);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        ON_CPU_AND_CUDA(filter_drops_rows_before_it_counts_columns),
        ON_CPU_AND_CUDA(filter_counts_every_column_among_the_kept_rows),
    };
    return RUN_TESTS(tests);
}
