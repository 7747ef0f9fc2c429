/* distance, and knn among another matrix's rows, against direct float64 loops. */
#include <stdio.h>

#include "support/methods/hard_cases.h"

static void assert_distances(const cv_matrix *got, const cv_matrix *queries,
                             const cv_matrix *references) {
    assert_int_equal(got->stored, queries->rows * references->rows);
    for (int64_t at = 0; at < got->stored; at++) {
        long double square =
            direct_square(entry(queries, at / got->columns, 0),
                          entry(references, at % got->columns, 0), queries->columns);
        double expected = (double)sqrtl(square);
        assert_near(((double *)got->values)[at], expected, expected * 0x1p-52, "a distance");
    }
}

static void hard_cases_keep_every_digit(void **state) {
    cv_backend *backend = backend_for(state);
    for (hard_case kind = 0; kind < HARD_CASES; kind++) {
        cv_matrix matrix = hard_matrix(kind, 150, 19);
        cv_matrix few = cv_matrix_rows(&matrix, 70, 67);
        outcome all = run_stage(backend, &cv_distance_stage, &matrix, "last");
        outcome some =
            succeeded(try_stage(backend, &cv_distance_stage, &matrix, "--with FILE last", &few));
        assert_distances(&all.next, &matrix, &matrix);
        assert_distances(&some.next, &matrix, &few);
        free_outcome(&all);
        free_outcome(&some);
        cv_matrix_free(&matrix);
    }
}

static void blocks_fit_a_limit_that_the_whole_exceeds(void **state) {
    cv_backend *backend = backend_for(state);
    cv_matrix dense = count_matrix(500, 9, 0.5);
    cv_matrix sparse = recast(&dense, CV_FLOAT32, true);
    outcome whole = run_stage(backend, &cv_distance_stage, &dense, "");
    backend->memory_limit = 400000;
    outcome blocked = try_stage(backend, &cv_distance_stage, &sparse, "last", NULL);
    outcome refused = try_stage(backend, &cv_distance_stage, &sparse, "", NULL);
    backend->memory_limit = 0;
    assert_true(succeeded(blocked).blocks > 5);
    assert_matrix(&blocked.next, &whole.next, 0);
    assert_failed(refused, CV_NO_MEMORY, "make distance the last stage");
    free_outcome(&whole);
    free_outcome(&blocked);
    cv_matrix_free(&sparse);
    cv_matrix_free(&dense);
}

static void cosines_and_overflow_follow_the_definition(void **state) {
    cv_backend *backend = backend_for(state);
    cv_matrix matrix = cv_dense((double[]){1e308, 0, 0, 1e-300, -1e308, 0, 3, 4}, 4, 2);
    cv_matrix expected =
        cv_dense((double[]){0, 1, 2, 0.4, 1, 0, 1, 0.2, 2, 1, 0, 1.6, 0.4, 0.2, 1.6, 0}, 4, 4);
    outcome result = run_stage(backend, &cv_distance_stage, &matrix, "--metric cosine");
    assert_matrix(&result.next, &expected, 1e-15);
    free_outcome(&result);
    assert_refused(backend, &cv_distance_stage, &matrix, "",
                   "row 1, column 3 of the result is infinite");
    cv_matrix other = cv_dense((double[]){1, 1, 0, 0}, 2, 2);
    assert_failed(
        try_stage(backend, &cv_distance_stage, &matrix, "--with FILE --metric cosine", &other),
        CV_BAD_INPUT, "row 2 of the file is all zeros");
    other = cv_dense(other.values, 1, 4);
    assert_failed(try_stage(backend, &cv_distance_stage, &matrix, "--with FILE", &other),
                  CV_BAD_INPUT, "has 2 columns but the file has 4");
}

static void assert_same_cosines(cv_backend *backend, const cv_matrix *matrix) {
    enum {
        K = 60
    };
    outcome all = run_stage(backend, &cv_distance_stage, matrix, "--metric cosine");
    outcome near = run_stage(backend, &cv_knn_stage, matrix, "-k 60 --metric cosine");
    const int32_t *index = output(&near, "index");
    const double *distance = output(&near, "distance");
    for (int64_t at = 0; at < matrix->rows * K; at++)
        assert_memory_equal(distance + at, entry(&all.next, at / K, index[at]), sizeof *distance);
    free_outcome(&all);
    free_outcome(&near);
}

/* `distance` divides each value by its row's length; on a GPU, knn multiplies by the inverse. */
static void knn_reports_the_same_cosine_distances(void **state) {
    cv_backend *backend = backend_for(state);
    cv_matrix matrix = gaussian_matrix(1200, 45, 5);
    cv_matrix single = recast(&matrix, CV_FLOAT32, false);
    assert_same_cosines(backend, &single);
    for (int64_t at = 0; at < matrix.stored; at++) {
        double *value = (double *)matrix.values + at;
        *value = ldexp(*value, (int)(at / 45 % 7) * 150 - (at % 4 ? 0 : 950 + (int)(at % 120)));
    }
    assert_same_cosines(backend, &matrix);
    cv_matrix_free(&single);
    cv_matrix_free(&matrix);
}

/* Exactly k references rank no later than the last one reported, and those come in order. */
static bool has_its_neighbours(const double *query, const cv_matrix *references,
                               const int32_t *index, int64_t k) {
    long double last = -1;
    for (int64_t rank = 0; rank < k; rank++) {
        long double square =
            direct_square(query, entry(references, index[rank], 0), references->columns);
        if (square < last || (square == last && index[rank] <= index[rank - 1]))
            return false;
        last = square;
    }
    int64_t within = 0;
    for (int64_t row = 0; row < references->rows; row++) {
        long double square = direct_square(query, entry(references, row, 0), references->columns);
        within += square < last || (square == last && row <= index[k - 1]);
    }
    return within == k;
}

/* Returns how many queries the filter left to float64. */
static double check_search(cv_backend *backend, const cv_matrix *queries,
                           const cv_matrix *references, int k) {
    char words[32];
    snprintf(words, sizeof words, "-k %d --reference FILE", k);
    outcome result = succeeded(try_stage(backend, &cv_knn_stage, queries, words, references));
    cv_matrix own = recast(queries, CV_FLOAT64, false);
    cv_matrix other = recast(references, CV_FLOAT64, false);
    const int32_t *index = output(&result, "index");
    int64_t wrong = -1;
#pragma omp parallel for reduction(max : wrong)
    for (int64_t query = 0; query < own.rows; query++)
        if (!has_its_neighbours(entry(&own, query, 0), &other, index + query * k, k))
            wrong = query;
    assert_int_equal(wrong, -1);
    double direct = detail(&result, "float64_rows")->number;
    free_outcome(&result);
    cv_matrix_free(&own);
    cv_matrix_free(&other);
    return direct;
}

static void references_of_any_kind_give_exact_neighbours(void **state) {
    cv_backend *backend = backend_for(state);
    cv_matrix plain = gaussian_matrix(70, 12, 9);
    for (hard_case kind = 0; kind < HARD_CASES; kind++) {
        cv_matrix matrix = hard_matrix(kind, 1500, 12);
        cv_matrix queries = cv_matrix_rows(&matrix, 0, 300);
        cv_matrix references = cv_matrix_rows(&matrix, 250, 1250);
        check_search(backend, &queries, &references, 10);
        check_search(backend, &plain, &references, 1);
        check_search(backend, &queries, &plain, 70);
        cv_matrix_free(&matrix);
    }
    cv_matrix single = recast(&plain, CV_FLOAT32, false);
    cv_matrix one = cv_matrix_rows(&plain, 3, 1);
    assert_true(check_search(backend, &plain, &single, 5) +
                    check_search(backend, &single, &plain, 5) +
                    check_search(backend, &one, &plain, 5) ==
                0);
    check_search(backend, &plain, &one, 1);
    assert_failed(try_stage(backend, &cv_knn_stage, &plain, "--reference FILE", &one), CV_BAD_INPUT,
                  "-k is 15 but the file has 1 rows");
    cv_matrix_free(&single);
    cv_matrix_free(&plain);
}

/* Queries between the groups lie in the gaps that the references' own cells leave. */
static void queries_between_cells_miss_nothing(void **state) {
    cv_backend *backend = backend_for(state);
    cv_matrix references = grouped_matrix(34000, 3, 12, 30);
    cv_matrix queries = gaussian_matrix(600, 3, 7);
    for (int64_t at = 0; at < queries.stored; at++) {
        int64_t row = at / 3;
        double share = row < 300 ? 0.5 : cv_uniform(8, (uint64_t)row);
        *entry(&queries, row, at % 3) =
            share * *entry(&references, row, at % 3) +
            (1 - share) * *entry(&references, row + 1 + row / 12, at % 3);
    }
    assert_true(check_search(backend, &queries, &references, 15) < 10);
    cv_matrix_free(&references);
    cv_matrix_free(&queries);
}

static void neighbours_vote_and_the_nearer_breaks_ties(void **state) {
    cv_backend *backend = backend_for(state);
    cv_array labels = {
        "fine/cluster", CV_INT32, 1, {6}, true, .data = (int32_t[]){3, 1, 1, 3, 2, 2}};
    labels.output = cv_find_output(&cv_kmeans_stage, "cluster");
    cv_dataset stored = {.index_base = 1, .results = {&labels, .count = 1}};
    cv_input atlas = {.matrix = cv_dense((double[]){0, 1, 2, 3, 4, 5}, 6, 1), .stored = &stored};
    cv_input sample = {.matrix = cv_dense((double[]){0.1, 1.1, 3.1}, 3, 1)};
    outcome result = succeeded(try_on_files(backend, &cv_knn_stage, &sample,
                                            "-k 4 --reference FILE --transfer fine", &atlas));
    assert_memory_equal(output(&result, "label"), ((int32_t[]){2, 0, 1}), 12);
    assert_memory_equal(output(&result, "vote"), ((double[]){0.5, 0.5, 0.5}), 24);
    free_outcome(&result);
    assert_failed(try_on_files(backend, &cv_knn_stage, &sample,
                               "-k 4 --reference FILE --transfer kmeans", &atlas),
                  CV_BAD_INPUT, "'kmeans', but the file has labels only in fine");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        ON_CPU_AND_CUDA(hard_cases_keep_every_digit),
        ON_CPU_AND_CUDA(blocks_fit_a_limit_that_the_whole_exceeds),
        ON_CPU_AND_CUDA(cosines_and_overflow_follow_the_definition),
        ON_CPU_AND_CUDA(knn_reports_the_same_cosine_distances),
        ON_CPU_AND_CUDA(references_of_any_kind_give_exact_neighbours),
        ON_CPU_AND_CUDA(queries_between_cells_miss_nothing),
        ON_CPU_AND_CUDA(neighbours_vote_and_the_nearer_breaks_ties),
    };
    return RUN_TESTS(tests);
}
