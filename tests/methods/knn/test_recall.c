/* knn --recall against the exact search of every row, and the note before a long search. */
#include <omp.h>
#include <stdio.h>

#include "methods/shared/search/neighbours.h"
#include "support/methods/direct_search.h"

enum {
    ROWS = 9000, /* just enough to be probed */
    NEIGHBOURS = 8,
};

static outcome search(cv_backend *backend, const cv_matrix *matrix, const cv_matrix *references,
                      cv_metric metric, double recall) {
    char words[128];
    snprintf(words, sizeof words, "-k %d --metric %s --recall %g%s", NEIGHBOURS,
             metric_name(metric), recall, references ? " --reference FILE" : "");
    return succeeded(try_stage(backend, &cv_knn_stage, matrix, words, references));
}

static double recorded_recall(const outcome *result) {
    return *(const double *)output(result, "recall");
}

static double true_recall(const outcome *result, const outcome *exact, int64_t rows) {
    const int32_t *listed = output(result, "index");
    const int32_t *wanted = output(exact, "index");
    int64_t found = 0;
    for (int64_t at = 0; at < rows * NEIGHBOURS; at++)
        for (int rank = 0; rank < NEIGHBOURS; rank++)
            found += wanted[at] == listed[at - at % NEIGHBOURS + rank];
    return (double)found / (double)(rows * NEIGHBOURS);
}

static void assert_exact_distances(const direct_search *direct, const outcome *result) {
    const int32_t *index = output(result, "index");
    const double *distance = output(result, "distance");
    for (int64_t at = 0; at < direct->queries.rows * NEIGHBOURS; at++) {
        assert_in_range(index[at], 0, direct->references.rows - 1);
        assert_false(direct->skip_self && index[at] == at / NEIGHBOURS);
        assert_true(distance[at] == reported_distance(direct, at / NEIGHBOURS, index[at]));
        assert_true(at % NEIGHBOURS == 0 ||
                    (distance[at] >= distance[at - 1] && index[at] != index[at - 1]));
    }
}

/* Returns the true recall. The record comes from 1,024 rows or more, whose shares of misses lie
 * between 0 and 1, and must be within four standard errors. */
static double check_recall(cv_backend *backend, const cv_matrix *matrix,
                           const cv_matrix *references, cv_metric metric, double wanted) {
    outcome exact = search(backend, matrix, references, metric, 1);
    outcome result = search(backend, matrix, references, metric, wanted);
    const double recall = true_recall(&result, &exact, matrix->rows);
    if (recall < wanted)
        fail_msg("the recall by %s is %g, not %g", metric_name(metric), recall, wanted);
    assert_near(recorded_recall(&result), recall, 4 * sqrt((1 - recall) / 1024), "the record");
    direct_search direct = new_direct_search(metric, matrix, references);
    assert_exact_distances(&direct, &result);
    free_direct_search(&direct);
    free_outcome(&exact);
    free_outcome(&result);
    return recall;
}

static void every_metric_reaches_the_recall_without_finding_all(void **state) {
    cv_backend *backend = backend_for(state);
    cv_matrix all = grouped_matrix(2 * (int64_t)ROWS, 6, 10, 2);
    const cv_matrix first = cv_matrix_rows(&all, 0, ROWS);
    const cv_matrix second = cv_matrix_rows(&all, ROWS, ROWS);
    for (cv_metric metric = CV_EUCLIDEAN; metric <= CV_DOT; metric++) {
        assert_true(check_recall(backend, &first, NULL, metric, 0.9) < 1);
        assert_true(check_recall(backend, &first, &second, metric, 0.97) < 1);
    }
    cv_matrix_free(&all);
}

static void hard_cases_reach_the_recall(void **state) {
    cv_backend *backend = backend_for(state);
    const unsigned quick = 1U << INTEGER_GRID | 1U << ALL_EQUAL | 1U << TINY_VALUES;
    for (hard_case kind = PLAIN; kind < HARD_CASES; kind++) {
        if (!backend->is_cuda && !(quick >> kind & 1))
            continue;
        cv_matrix matrix = hard_matrix(kind, ROWS, 4);
        check_recall(backend, &matrix, NULL, CV_EUCLIDEAN, 0.95);
        cv_matrix_free(&matrix);
    }
}

/* Wide noise, too few rows, and a share that the sample cannot vouch for. */
static void the_search_is_exact_where_probing_would_not_do(void **state) {
    cv_backend *backend = backend_for(state);
    const double cases[][3] = {{ROWS, 30, 0.99}, {500, 3, 0.5}, {ROWS, 3, 0.999}};
    for (int at = 0; at < COUNT_OF(cases); at++) {
        cv_matrix matrix = gaussian_matrix((int64_t)cases[at][0], (int64_t)cases[at][1], 2);
        assert_true(check_recall(backend, &matrix, NULL, CV_EUCLIDEAN, cases[at][2]) == 1);
        cv_matrix_free(&matrix);
    }
}

static void devices_threads_and_memory_change_no_byte(void **state) {
    cv_backend *backend = backend_for(state);
    cv_matrix matrix = grouped_matrix(backend->is_cuda ? 40000 : ROWS, 6, 10, 2);
    const int threads = omp_get_max_threads();
    for (cv_metric metric = CV_EUCLIDEAN; metric <= CV_DOT; metric++) {
        outcome roomy = search(cpu_backend(), &matrix, NULL, metric, 0.9);
        omp_set_num_threads(3);
        backend->memory_limit = backend->is_cuda ? 40 << 20 : 6 << 20;
        outcome cramped = search(backend, &matrix, NULL, metric, 0.9);
        backend->memory_limit = 0;
        omp_set_num_threads(threads);
        assert_true(recorded_recall(&roomy) < 1);
        assert_same_outputs(&roomy, &cramped);
        free_outcome(&roomy);
        free_outcome(&cramped);
    }
    cv_matrix_free(&matrix);
}

static void many_wide_rows_reach_the_recall(void **state) {
    cv_backend *backend = backend_for(state);
    const int widths[] = {50, 128, 384};
    for (cv_metric metric = CV_EUCLIDEAN; metric <= CV_DOT; metric++) {
        cv_matrix matrix = grouped_matrix(60000, widths[metric], 40, 1);
        check_recall(backend, &matrix, NULL, metric, 0.99);
        cv_matrix_free(&matrix);
    }
}

static void a_share_over_one_is_refused(void **state) {
    cv_backend *backend = backend_for(state);
    cv_matrix matrix = gaussian_matrix(20, 2, 1);
    assert_failed(try_stage(backend, &cv_knn_stage, &matrix, "--recall 99", NULL), CV_USAGE,
                  "give a fraction");
    cv_matrix_free(&matrix);
}

enum {
    NOTE_BYTES = 256
};

static void keep_note(void *listener, const char *text) {
    snprintf(listener, NOTE_BYTES, "%s", text);
}

/* It goes by the shape, so nothing is searched. */
static void only_a_long_search_is_announced(void **state) {
    cv_backend *backend = backend_for(state);
    char small[NOTE_BYTES] = "";
    char large[NOTE_BYTES] = "";
    backend->note = keep_note;
    backend->listener = small;
    cv_announce_search(backend, 100000, 100000, 50, "try this");
    backend->listener = large;
    cv_announce_search(backend, 100000000, 100000000, 50, "try this");
    backend->note = NULL;
    backend->listener = NULL;
    assert_string_equal(small, "");
    assert_non_null(strstr(large, " minutes"));
    assert_non_null(strstr(large, "; try this"));
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        ON_CPU_AND_CUDA(every_metric_reaches_the_recall_without_finding_all),
        ON_CPU_AND_CUDA(hard_cases_reach_the_recall),
        ON_CPU_AND_CUDA(the_search_is_exact_where_probing_would_not_do),
        ON_CPU_AND_CUDA(devices_threads_and_memory_change_no_byte),
        ON_CUDA(many_wide_rows_reach_the_recall),
        ON_CPU_AND_CUDA(a_share_over_one_is_refused),
        ON_CPU_AND_CUDA(only_a_long_search_is_announced),
    };
    return RUN_TESTS(tests);
}
