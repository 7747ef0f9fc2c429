/* Exact searches large enough for queues and mutual scans, against float64 alone. */
#include "methods/shared/ranking/metric.h"
#include "methods/shared/search/neighbours.h"
#include "support/methods/direct_search.h"

enum {
    REFERENCES = 34000, /* enough for cells */
    NEIGHBOURS = 10,
};

static void assert_equals_float64(cv_backend *backend, const cv_search *search, int64_t stride) {
    const int64_t entries = search->queries.rows * NEIGHBOURS;
    const int64_t count = search->queries.rows / stride;
    int32_t *checked = cv_host_scratch(backend, count, sizeof *checked);
    for (int64_t at = 0; at < count; at++)
        checked[at] = (int32_t)(at * stride);
    const int32_t *index = cv_host_copy(backend, search->index, entries, sizeof *index);
    const double *distance = cv_host_copy(backend, search->distance, entries, sizeof *distance);
    CV_RUN_IN(backend, ranking, search_directly, search,
              cv_scratch_from(backend, checked, count, sizeof *checked), count);
    assert_true(cv_ok(backend));
    assert_true(memcmp(cv_host_copy(backend, search->index, entries, sizeof *index), index,
                       entries * sizeof *index) == 0);
    assert_memory_equal(cv_host_copy(backend, search->distance, entries, sizeof *distance),
                        distance, entries * sizeof *distance);
}

/* Frees the matrix. Its rows after the references, if it has any, are the queries. */
static cv_search_effort check_search(cv_backend *backend, cv_matrix host, cv_metric metric) {
    CV_SCRATCH_SCOPE(backend);
    cv_matrix all = resident_copy(backend, &host);
    const cv_matrix references = cv_matrix_rows(&all, 0, REFERENCES);
    const cv_matrix others = cv_matrix_rows(&all, REFERENCES, all.rows - REFERENCES);
    cv_step step = {.backend = backend, .matrix = &references};
    cv_search search = {.k = NEIGHBOURS, .skip_self = others.rows == 0, .metric = metric};
    cv_prepare_search(&step, NULL, &search);
    if (others.rows)
        search.queries = cv_query_points(&step, metric, &others, 0);
    const int64_t entries = search.queries.rows * NEIGHBOURS;
    search.index = cv_scratch_filled(backend, entries, sizeof(int32_t), 0xff);
    search.distance = cv_scratch_filled(backend, entries, sizeof(double), 0xff);
    const cv_search_effort effort = cv_find_neighbours(backend, &search);
    assert_true(effort.cells > 1);
    assert_equals_float64(backend, &search, backend->is_cuda ? 3 : 11);
    cv_matrix_release(backend, &all);
    cv_matrix_free(&host);
    return effort;
}

static void queries_of_another_matrix_lose_no_neighbour(void **state) {
    cv_backend *backend = backend_for(state);
    for (cv_metric metric = CV_EUCLIDEAN; metric <= CV_DOT; metric++) {
        const cv_matrix matrix = grouped_matrix(REFERENCES + 3000, 4, 30, 5);
        assert_true(check_search(backend, matrix, metric).direct_rows < 10);
    }
}

static void every_width_loses_no_neighbour(void **state) {
    cv_backend *backend = backend_for(state);
    const int widths[] = {20, 50, 90, 128, 150, 800};
    for (int at = 0; at < COUNT_OF(widths); at++) {
        const cv_matrix matrix = grouped_matrix(REFERENCES + at % 2 * 5001, widths[at], 12, 4);
        const cv_search_effort effort = check_search(backend, matrix, (cv_metric)(at % 3));
        assert_true(effort.direct_rows < REFERENCES / 100);
    }
}

/* Where nearly every cell is within reach, one score serves both rows of a pair. */
static void wide_rows_without_groups_lose_no_neighbour(void **state) {
    cv_backend *backend = backend_for(state);
    const hard_case kinds[] = {PLAIN, HALF_DUPLICATES, MANY_OF_ONE_ROW, ONE_OUTLIER, HEAVY_TAILS};
    for (int at = 0; at < COUNT_OF(kinds); at++)
        check_search(backend, hard_matrix(kinds[at], REFERENCES, 192), CV_EUCLIDEAN);
    assert_true(check_search(backend, hard_matrix(PLAIN, REFERENCES, 800), CV_COSINE).direct_rows <
                REFERENCES / 100);
}

static void hard_cases_lose_no_neighbour(void **state) {
    cv_backend *backend = backend_for(state);
    for (hard_case kind = PLAIN; kind < HARD_CASES; kind++)
        check_search(backend, hard_matrix(kind, REFERENCES, 3), CV_EUCLIDEAN);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        ON_CPU_AND_CUDA(queries_of_another_matrix_lose_no_neighbour),
        ON_CUDA(every_width_loses_no_neighbour),
        ON_CUDA(wide_rows_without_groups_lose_no_neighbour),
        ON_CUDA(hard_cases_lose_no_neighbour),
    };
    return RUN_TESTS(tests);
}
