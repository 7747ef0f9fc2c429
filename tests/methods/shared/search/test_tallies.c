/* A search with tallies, against the neighbours that float64 alone finds. */
#include "methods/shared/search/neighbours.h"
#include "support/methods/hard_cases.h"

/* Checks every `stride`-th row. */
static cv_search_effort check_tallies(cv_backend *backend, hard_case kind, int64_t rows, int64_t k,
                                      int64_t stride) {
    CV_SCRATCH_SCOPE(backend);
    cv_matrix host = hard_matrix(kind, rows, 30);
    cv_matrix matrix = resident_copy(backend, &host);
    const cv_search tallying = {cv_points_of(matrix), cv_points_of(matrix), k,
                                .tallies = cv_scratch_filled(backend, rows, sizeof(int64_t), 0),
                                .first_tallied = rows / 3};
    const cv_search_effort effort = cv_find_neighbours(backend, &tallying);
    const int64_t *tallies = cv_host_copy(backend, tallying.tallies, rows, sizeof *tallies);

    const int64_t count = rows / stride;
    int32_t *checked = cv_host_scratch(backend, count, sizeof *checked);
    for (int64_t at = 0; at < count; at++)
        checked[at] = (int32_t)(at * stride);
    const cv_search listing = {cv_points_of(matrix), cv_points_of(matrix), k,
                               .index = cv_scratch_filled(backend, rows * k, sizeof(int32_t), 0)};
    CV_RUN_IN(backend, ranking, search_directly, &listing,
              cv_scratch_from(backend, checked, count, sizeof *checked), count);
    const int32_t *index = cv_host_copy(backend, listing.index, rows * k, sizeof *index);
    assert_true(cv_ok(backend));
    for (int64_t row = 0; row < count * stride; row += stride) {
        int64_t expected = 0;
        for (int64_t rank = 0; rank < k; rank++)
            expected += index[row * k + rank] >= rows / 3;
        if (tallies[row] != expected)
            fail_msg("case %d, row %" PRId64 ": %" PRId64 " for %" PRId64, kind, row, tallies[row],
                     expected);
    }
    cv_matrix_release(backend, &matrix);
    cv_matrix_free(&host);
    return effort;
}

static void hard_cases_are_exact(void **state) {
    cv_backend *backend = backend_for(state);
    for (hard_case kind = PLAIN; kind < HARD_CASES; kind++) {
        check_tallies(backend, kind, 33, 33, 1);
        check_tallies(backend, kind, backend->is_cuda ? 3001 : 601, 48, 1);
    }
}

static void the_screen_answers_nearly_all_rows_among_cells(void **state) {
    const cv_search_effort effort = check_tallies(backend_for(state), SORTED_GROUPS, 60000, 306, 7);
    assert_true(effort.cells > 1);
    assert_true(effort.retried_rows + effort.direct_rows < 60);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        ON_CPU_AND_CUDA(hard_cases_are_exact),
        ON_CUDA(the_screen_answers_nearly_all_rows_among_cells),
    };
    return RUN_TESTS(tests);
}
