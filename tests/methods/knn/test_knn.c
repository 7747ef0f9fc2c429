/* kNN against a direct float64 search. */
#include <omp.h>
#include <stdio.h>

#include "support/methods/direct_search.h"

/* Checks every row of a small matrix, and evenly spaced rows of a large one. */
static outcome check_search(cv_backend *backend, const cv_matrix *dense, const cv_matrix *input,
                            int64_t k, bool cosine) {
    char words[64];
    snprintf(words, sizeof words, "-k %d --metric %s", (int)k, cosine ? "cosine" : "euclidean");
    outcome result = run_stage(backend, &cv_knn_stage, input, words);
    direct_search direct = new_direct_search(cosine ? CV_COSINE : CV_EUCLIDEAN, dense, NULL);
    assert_nearest(&direct, k, &result, (dense->rows * dense->stored / 100000000) | 1);
    free_direct_search(&direct);
    return result;
}

/* Returns the detail named `key`. */
static double check_case(cv_backend *backend, hard_case kind, int64_t rows, int64_t columns,
                         int64_t k, bool cosine, const char *key) {
    cv_matrix matrix = hard_matrix(kind, rows, columns);
    outcome result = check_search(backend, &matrix, &matrix, k, cosine);
    double number = detail(&result, key)->number;
    free_outcome(&result);
    cv_matrix_free(&matrix);
    return number;
}

static void check_shapes(cv_backend *backend, const int (*shapes)[3], int count) {
    for (int shape = 0; shape < count; shape++)
        for (int cosine = 0; cosine < (shapes[shape][1] > 1 ? 2 : 1); cosine++)
            assert_true(check_case(backend, PLAIN, shapes[shape][0], shapes[shape][1],
                                   shapes[shape][2], cosine, "float64_rows") == 0);
}

/* Rows, columns and k, on both sides of every width at which the kernel changes. */
static void awkward_shapes_need_no_fallback(void **state) {
    const int shapes[][3] = {{2, 1, 1},     {31, 2, 30},  {33, 30, 5},  {257, 31, 15},
                             {400, 62, 1},  {65, 63, 50}, {300, 94, 2}, {129, 95, 7},
                             {300, 142, 2}, {500, 143, 2}};
    check_shapes(backend_for(state), shapes, COUNT_OF(shapes));
}

static void long_rows_and_large_k_need_no_fallback(void **state) {
    const int shapes[][3] = {{400, 1000, 20}, {2500, 10, 200}, {1200, 5, 1199}};
    check_shapes(backend_for(state), shapes, COUNT_OF(shapes));
}

static void hard_cases_are_exact(void **state) {
    cv_backend *backend = backend_for(state);
    for (hard_case kind = 0; kind < HARD_CASES; kind++) {
        check_case(backend, kind, 2200, 12, 15, false, "cells");
        check_case(backend, kind, 700, 12, 4, true, "cells");
        check_case(backend, kind, 400, 150, 40, false, "cells");
    }
}

static void skipped_cells_hide_no_neighbour(void **state) {
    cv_backend *backend = backend_for(state);
    const hard_case kinds[] = {SORTED_GROUPS, INTEGER_GRID, SCALED_COLUMNS, HEAVY_TAILS};
    for (int kind = 0; kind < COUNT_OF(kinds); kind++)
        assert_true(check_case(backend, kinds[kind], 34000, 5, 10, false, "cells") > 1);
    assert_true(check_case(backend, PLAIN, 70000, 2, 3, false, "cells") > 32);
    assert_true(check_case(backend, SORTED_GROUPS, 33000, 150, 5, false, "cells") > 1);
}

static void ordinary_oddities_stay_on_the_filter(void **state) {
    cv_backend *backend = backend_for(state);
    const hard_case kinds[] = {HALF_DUPLICATES, ALL_EQUAL,   MANY_OF_ONE_ROW, OFFSET,
                               HUGE_VALUES,     TINY_VALUES, ONE_OUTLIER,     SORTED_GROUPS};
    for (int kind = 0; kind < COUNT_OF(kinds); kind++)
        assert_true(check_case(backend, kinds[kind], 3000, 20, 15, false, "float64_rows") <= 1);
}

static void tight_groups_are_reframed_or_retried(void **state) {
    cv_backend *backend = backend_for(state);
    assert_true(check_case(backend, TIGHT_GROUPS, 2400, 6, 5, false, "retried_rows") > 1000);
    assert_true(check_case(backend, TIGHT_GROUPS, 14000, 3, 1, false, "reframed_rows") > 10000);
    assert_true(check_case(backend, TIGHT_GROUPS, 6000, 20, 9, true, "reframed_rows") > 4000);
}

static void every_storage_gives_the_same_answer(void **state) {
    cv_backend *backend = backend_for(state);
    cv_matrix counts = count_matrix(500, 70, 0.3);
    for (int form = 0; form < 8; form++) {
        cv_matrix input = recast(&counts, form & 1 ? CV_FLOAT32 : CV_FLOAT64, form & 2);
        outcome result = check_search(backend, &counts, &input, 9, form & 4);
        free_outcome(&result);
        cv_matrix_free(&input);
    }
    cv_matrix_free(&counts);
}

static void threads_and_memory_change_no_byte(void **state) {
    cv_backend *backend = backend_for(state);
    cv_matrix matrix = hard_matrix(HEAVY_TAILS, 5000, 8);
    outcome roomy = run_stage(backend, &cv_knn_stage, &matrix, "-k 6");
    int threads = omp_get_max_threads();
    omp_set_num_threads(3);
    backend->memory_limit = 4 << 20;
    outcome cramped = try_stage(backend, &cv_knn_stage, &matrix, "-k 6", NULL);
    backend->memory_limit = 400 << 10;
    outcome starved = try_stage(backend, &cv_knn_stage, &matrix, "-k 6", NULL);
    backend->memory_limit = 0;
    omp_set_num_threads(threads);
    assert_same_outputs(&roomy, &cramped);
    assert_int_equal(starved.error.status, CV_NO_MEMORY);
    free_outcome(&roomy);
    free_outcome(&cramped);
    cv_matrix_free(&matrix);
}

static void bad_requests_are_refused(void **state) {
    cv_backend *backend = backend_for(state);
    cv_matrix matrix = gaussian_matrix(6, 2, 1);
    *entry(&matrix, 3, 0) = *entry(&matrix, 3, 1) = 0;
    assert_refused(backend, &cv_knn_stage, &matrix, "-k 6", "use 5 or fewer");
    assert_refused(backend, &cv_knn_stage, &matrix, "-k 2 --metric cosine",
                   "row 4 of the matrix is all zeros");
    cv_matrix_free(&matrix);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        ON_CPU_AND_CUDA(awkward_shapes_need_no_fallback),
        ON_CPU_AND_CUDA(long_rows_and_large_k_need_no_fallback),
        ON_CPU_AND_CUDA(hard_cases_are_exact),
        ON_CPU_AND_CUDA(skipped_cells_hide_no_neighbour),
        ON_CPU_AND_CUDA(ordinary_oddities_stay_on_the_filter),
        ON_CPU_AND_CUDA(tight_groups_are_reframed_or_retried),
        ON_CPU_AND_CUDA(every_storage_gives_the_same_answer),
        ON_CPU_AND_CUDA(threads_and_memory_change_no_byte),
        ON_CPU_AND_CUDA(bad_requests_are_refused),
    };
    return RUN_TESTS(tests);
}
