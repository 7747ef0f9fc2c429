/* reduce against direct loops. */
#include <stdio.h>

#include "support/methods/harness.h"

static void sums_and_means_count_implicit_zeros(void **state) {
    cv_backend *backend = backend_for(state);
    const char *margins[] = {"all", "rows", "columns"};
    cv_matrix dense = count_matrix(130, 67, 0.02);
    for (int variant = 0; variant < 6 * FORMS; variant++) {
        int margin = variant % 3;
        bool mean = variant / 3 % 2;
        cv_matrix expected =
            cv_dense(allocate(130, sizeof(double)), margin == 1 ? 130 : 1, margin == 2 ? 67 : 1);
        for (int64_t at = 0; at < dense.stored; at++)
            *entry(&expected, at / 67 % expected.rows, at % expected.columns) +=
                ((double *)dense.values)[at];
        for (int64_t at = 0; mean && at < expected.stored; at++)
            ((double *)expected.values)[at] /= (double)dense.stored / (double)expected.stored;
        char words[64];
        snprintf(words, sizeof words, "--margin %s --op %s", margins[margin],
                 mean ? "mean" : "sum");
        cv_matrix matrix = in_form(&dense, variant / 6);
        outcome result = run_stage(backend, &cv_reduce_stage, &matrix, words);
        assert_matrix(&result.next, &expected, 0);
        free_outcome(&result);
        cv_matrix_free(&matrix);
        cv_matrix_free(&expected);
    }
    *entry(&dense, 2, 0) = *entry(&dense, 2, 1) = 1e308;
    assert_refused(backend, &cv_reduce_stage, &dense, "--margin rows", "row 3");
    cv_matrix_free(&dense);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        ON_CPU_AND_CUDA(sums_and_means_count_implicit_zeros),
    };
    return RUN_TESTS(tests);
}
