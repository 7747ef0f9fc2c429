/* knn --metric dot against direct float64 inner products. */
#include <stdio.h>

#include "support/methods/direct_search.h"

/* `input` has the values of `dense` in any form. Returns the rows that float64 alone searched. */
static double check_search(cv_backend *backend, const cv_matrix *dense, const cv_matrix *input,
                           const cv_matrix *references, int k) {
    char words[64];
    snprintf(words, sizeof words, "-k %d --metric dot%s", k, references ? " --reference FILE" : "");
    outcome result = succeeded(try_stage(backend, &cv_knn_stage, input, words, references));
    direct_search direct = new_direct_search(CV_DOT, dense, references);
    assert_nearest(&direct, k, &result, 1);
    const double direct_rows = detail(&result, "float64_rows")->number;
    free_direct_search(&direct);
    free_outcome(&result);
    return direct_rows;
}

/* Frees the matrix. */
static double check_rows(cv_backend *backend, cv_matrix matrix, int k) {
    const double direct_rows = check_search(backend, &matrix, &matrix, NULL, k);
    cv_matrix_free(&matrix);
    return direct_rows;
}

/* Row r is multiplied by factors[r % 3]. */
static cv_matrix scaled_rows(int64_t rows, int64_t columns, const double factors[3]) {
    cv_matrix matrix = gaussian_matrix(rows, columns, 3);
    for (int64_t at = 0; at < matrix.stored; at++)
        ((double *)matrix.values)[at] *= factors[at / columns % 3];
    return matrix;
}

/* The points have one more column, which moves the widths at which the kernel changes. */
static void awkward_shapes_need_no_fallback(void **state) {
    cv_backend *backend = backend_for(state);
    const int shapes[][3] = {{2, 2, 1},    {31, 3, 30},  {257, 29, 15}, {129, 30, 5},
                             {200, 61, 1}, {65, 62, 50}, {130, 142, 2}, {100, 700, 9}};
    for (int at = 0; at < COUNT_OF(shapes); at++)
        assert_true(check_rows(backend, gaussian_matrix(shapes[at][0], shapes[at][1], 1),
                               shapes[at][2]) == 0);
}

static void hard_cases_are_exact(void **state) {
    cv_backend *backend = backend_for(state);
    for (hard_case kind = PLAIN; kind < HARD_CASES; kind++)
        if (kind != HUGE_VALUES && kind != FULL_RANGE && kind != MIXED_MAGNITUDES) {
            check_rows(backend, hard_matrix(kind, backend->is_cuda ? 2500 : 600, 12), 8);
            check_rows(backend, hard_matrix(kind, 200, 1), 3);
        }
}

/* Products that underflow tie at 0, as do all those of a row of zeros. */
static void rows_of_any_length_are_exact(void **state) {
    cv_backend *backend = backend_for(state);
    const double factors[][3] = {{0, 1, 1},
                                 {0, 0, 0},
                                 {1e-6, 1, 1e6},
                                 {1e149, 1e149, 1},
                                 {1e-149, 1, 1e149},
                                 {1e-160, 1e-161, 1e-162},
                                 {1e-320, 1, 1e-10},
                                 {1e-320, 1e149, 1e9},
                                 {1e-310, 1e-310, 1e-5}};
    for (int at = 0; at < COUNT_OF(factors); at++) {
        cv_matrix matrix = scaled_rows(300, 6, factors[at]);
        check_search(backend, &matrix, &matrix, NULL, 5);
        for (int other = 0; other < COUNT_OF(factors); other++) {
            cv_matrix references = scaled_rows(200, 6, factors[other]);
            check_search(backend, &matrix, &matrix, &references, 4);
            cv_matrix_free(&references);
        }
        cv_matrix_free(&matrix);
    }
}

/* Every product with a query is negative, so the shortest references win. */
static void opposite_references_are_exact(void **state) {
    cv_backend *backend = backend_for(state);
    cv_matrix queries = count_matrix(200, 10, 1);
    cv_matrix references = hard_matrix(HEAVY_TAILS, 900, 10);
    for (int64_t at = 0; at < references.stored; at++)
        ((double *)references.values)[at] = -fabs(cv_value_at(&references, at));
    check_search(backend, &queries, &queries, &references, 7);
    cv_matrix_free(&queries);
    cv_matrix_free(&references);
}

static void every_storage_gives_the_same_answer(void **state) {
    cv_backend *backend = backend_for(state);
    cv_matrix counts = count_matrix(400, 20, 0.2);
    for (int form = 0; form < FORMS; form++) {
        cv_matrix input = in_form(&counts, form);
        check_search(backend, &counts, &input, NULL, 9);
        cv_matrix_free(&input);
    }
    /* Finite float16 values of either sign, subnormal ones too. */
    uint16_t *bits = allocate(counts.stored, sizeof *bits);
    for (int64_t at = 0; at < counts.stored; at++) {
        bits[at] = (uint16_t)(cv_random(1, at) % 0x7c00 | (cv_random(2, at) & 0x8000));
        ((double *)counts.values)[at] = cv_half_value(bits[at]);
    }
    cv_matrix half = {counts.rows, counts.columns, counts.stored, CV_FLOAT16, .values = bits};
    check_search(backend, &counts, &half, NULL, 9);
    cv_matrix_free(&half);
    cv_matrix_free(&counts);
}

static void products_that_could_overflow_are_refused(void **state) {
    cv_backend *backend = backend_for(state);
    cv_matrix huge = hard_matrix(HUGE_VALUES, 20, 3);
    cv_matrix plain = hard_matrix(PLAIN, 20, 3);
    assert_refused(backend, &cv_knn_stage, &huge, "--metric dot", "the matrix has a row longer");
    assert_failed(try_stage(backend, &cv_knn_stage, &plain, "--metric dot --reference FILE", &huge),
                  CV_BAD_INPUT, "the file has a row longer");
    cv_matrix_free(&huge);
    cv_matrix_free(&plain);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        ON_CPU_AND_CUDA(awkward_shapes_need_no_fallback),
        ON_CPU_AND_CUDA(hard_cases_are_exact),
        ON_CPU_AND_CUDA(rows_of_any_length_are_exact),
        ON_CPU_AND_CUDA(opposite_references_are_exact),
        ON_CPU_AND_CUDA(every_storage_gives_the_same_answer),
        ON_CPU_AND_CUDA(products_that_could_overflow_are_refused),
    };
    return RUN_TESTS(tests);
}
