/* Assigning rows again after the centres moved, which a back end may start from its last answer.
 * The GPU's sizes are those from which it first screens in bytes. */
#include "methods/shared/lloyd/assign.h"
#include "support/methods/hard_cases.h"

enum {
    DIRECT_ROWS = 40
};

static int64_t rows_for(const cv_backend *backend) {
    return backend->is_cuda ? 19001 : 300;
}

static int64_t centers_for(const cv_backend *backend) {
    return backend->is_cuda ? 4201 : 60;
}

/* Each centre goes this share of the way to the next. */
static void move_centers(const cv_matrix *centers, double share) {
    double *values = centers->values;
    for (int64_t at = 0; at + centers->columns < centers->stored; at++)
        values[at] = (1 - share) * values[at] + share * values[at + centers->columns];
}

static int32_t nearest_directly(const double *row, const cv_matrix *centers) {
    int32_t nearest = 0;
    long double least = INFINITY;
    for (int32_t center = 0; center < centers->rows; center++) {
        const long double square = direct_square(row, entry(centers, center, 0), centers->columns);
        nearest = square < least ? center : nearest;
        least = fminl(least, square);
    }
    return nearest;
}

/* Every label against the search that has no screen, and some against plain loops. */
static void check_labels(cv_backend *backend, cv_search search, const cv_matrix *rows,
                         const cv_matrix *centers) {
    CV_SCRATCH_SCOPE(backend);
    const int32_t *got = cv_host_copy(backend, search.index, rows->rows, sizeof *got);
    search.index = cv_scratch(backend, rows->rows, sizeof *got);
    CV_RUN_IN(backend, ranking, search_directly, &search, NULL, rows->rows);
    const int32_t *expected = cv_host_copy(backend, search.index, rows->rows, sizeof *got);
    assert_true(cv_ok(backend));
    for (int64_t row = 0; row < rows->rows; row++)
        assert_int_equal(got[row], expected[row]);
    for (int64_t row = rows->rows - 1; row >= 0; row -= rows->rows / DIRECT_ROWS)
        assert_int_equal(got[row], nearest_directly(entry(rows, row, 0), centers));
}

static cv_points resident_points(cv_backend *backend, const cv_matrix *host) {
    return cv_points_of(
        cv_dense(cv_scratch_from(backend, host->values, host->stored, sizeof(double)), host->rows,
                 host->columns));
}

/* The first rows are the centres. They move a little, which leaves most winners close to the last,
 * and then so far that the last answer is of no use. */
static void check_moves(cv_backend *backend, cv_matrix rows) {
    const double shares[] = {0, 0.001, 0.05, 1};
    const cv_matrix first = cv_matrix_rows(&rows, 0, centers_for(backend));
    cv_matrix centers = recast(&first, CV_FLOAT64, false);
    CV_SCRATCH_SCOPE(backend);
    cv_search search = {resident_points(backend, &rows), .k = 1,
                        .index = cv_scratch(backend, rows.rows, sizeof(int32_t))};
    cv_assigner assigner = cv_new_assigner(backend);
    cv_pack_for_assigning(backend, &assigner, &search.queries, centers.rows);
    for (int move = 0; move < COUNT_OF(shares); move++) {
        move_centers(&centers, shares[move]);
        search.references = resident_points(backend, &centers);
        cv_assign(backend, &assigner, &search);
        check_labels(backend, search, &rows, &centers);
    }
    cv_matrix_free(&centers);
    cv_matrix_free(&rows);
}

static void hard_cases_stay_exact_as_centers_move(void **state) {
    cv_backend *backend = backend_for(state);
    const int widths[] = {143, 160, 257};
    for (hard_case kind = 0; kind < HARD_CASES; kind++)
        check_moves(backend, hard_matrix(kind, rows_for(backend), widths[kind % COUNT_OF(widths)]));
}

/* Centres of this many bytes are scanned in two parts. */
static void long_rows_stay_exact(void **state) {
    cv_backend *backend = backend_for(state);
    check_moves(backend, grouped_matrix(rows_for(backend), 2048, 500, 1));
}

/* Some rows are a centre in miniature beside one large value, so that in bytes they round to that
 * value alone. All that tells their centre is then in the remainder, where the bound is tightest.
 */
static void rows_that_bytes_lose_stay_exact(void **state) {
    cv_backend *backend = backend_for(state);
    cv_matrix rows = gaussian_matrix(rows_for(backend), 192, 1);
    const int64_t centers = centers_for(backend);
    for (int64_t row = 0; row < rows.rows; row++) {
        const bool is_lost = row >= centers && row % 8 == 0;
        *entry(&rows, row, 0) = is_lost ? 300 : 0;
        for (int64_t column = 1; column < rows.columns; column++)
            *entry(&rows, row, column) = is_lost ? *entry(&rows, row % centers, column)
                                                 : copysign(1, *entry(&rows, row, column));
    }
    check_moves(backend, rows);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        ON_CPU_AND_CUDA(hard_cases_stay_exact_as_centers_move),
        ON_CPU_AND_CUDA(long_rows_stay_exact),
        ON_CPU_AND_CUDA(rows_that_bytes_lose_stay_exact),
    };
    return RUN_TESTS(tests);
}
