/* dedup against the connected components of a direct float64 search. */
#include <stdio.h>

#include "support/methods/direct_search.h"

/* By flooding from each row that has no group yet. Returns their count. */
static int32_t direct_groups(const direct_search *search, double radius, int32_t *groups) {
    const int32_t rows = (int32_t)search->queries.rows;
    int32_t *waiting = allocate(rows, sizeof *waiting);
    memset(groups, 0xff, rows * sizeof *groups);
    int32_t count = 0;
    for (int32_t first = 0; first < rows; first++) {
        if (groups[first] >= 0)
            continue;
        groups[first] = count++;
        waiting[0] = first;
        for (int32_t done = 0, reached = 1; done < reached; done++)
            for (int32_t row = first; row < rows; row++)
                if (groups[row] < 0 && reported_distance(search, waiting[done], row) <= radius) {
                    groups[row] = groups[first];
                    waiting[reached++] = row;
                }
    }
    free(waiting);
    return count;
}

static outcome run_dedup(cv_backend *backend, const cv_matrix *input, cv_metric metric,
                         double radius) {
    char words[80];
    snprintf(words, sizeof words, "--radius %.17g --metric %s", radius, metric_name(metric));
    return run_stage(backend, &cv_dedup_stage, input, words);
}

static void assert_groups(const outcome *result, const int32_t *expected, int64_t rows,
                          double radius) {
    const int32_t *groups = output(result, "group");
    const int32_t *keep = output(result, "keep");
    int32_t seen = 0;
    for (int64_t row = 0; row < rows; row++) {
        if (groups[row] != expected[row])
            fail_msg("at a radius of %g, row %d of %d is in group %d, not %d", radius, (int)row,
                     (int)rows, groups[row], expected[row]);
        assert_int_equal(keep[row], expected[row] == seen);
        seen += keep[row];
    }
    assert_true(detail(result, "groups")->number == seen);
}

typedef struct {
    int32_t groups;
    double direct_rows;
} findings;

/* `input` has the values of `dense` in any form. */
static findings check_input(cv_backend *backend, const cv_matrix *dense, const cv_matrix *input,
                            cv_metric metric, double radius) {
    outcome result = run_dedup(backend, input, metric, radius);
    direct_search direct = new_direct_search(metric, dense, NULL);
    int32_t *expected = allocate(dense->rows, sizeof *expected);
    const findings found = {direct_groups(&direct, radius, expected),
                            detail(&result, "float64_rows")->number};
    assert_groups(&result, expected, dense->rows, radius);
    free(expected);
    free_direct_search(&direct);
    free_outcome(&result);
    return found;
}

static findings check_rows(cv_backend *backend, const cv_matrix *matrix, cv_metric metric,
                           double radius) {
    return check_input(backend, matrix, matrix, metric, radius);
}

/* The distance from a row to its nearest, as a radius that a pair lies on exactly. */
static double nearest_distance(const cv_matrix *matrix, cv_metric metric, int64_t query) {
    direct_search direct = new_direct_search(metric, matrix, NULL);
    double least = 1e308;
    for (int64_t row = 0; row < matrix->rows; row++)
        least = row == query ? least : fmin(least, reported_distance(&direct, query, row));
    free_direct_search(&direct);
    return least;
}

static void hard_cases_are_exact_on_and_just_under_a_radius(void **state) {
    cv_backend *backend = backend_for(state);
    for (hard_case kind = PLAIN; kind < HARD_CASES; kind++) {
        cv_matrix matrix = hard_matrix(kind, backend->is_cuda ? 900 : 330, kind % 2 ? 5 : 9);
        for (cv_metric metric = CV_EUCLIDEAN; metric <= CV_COSINE; metric++) {
            for (int query = 3; query < 6; query++)
                check_rows(backend, &matrix, metric, nearest_distance(&matrix, metric, query));
            check_rows(backend, &matrix, metric,
                       nextafter(nearest_distance(&matrix, metric, 3), 0));
            check_rows(backend, &matrix, metric, 0);
        }
        cv_matrix_free(&matrix);
    }
}

static void any_radius_is_exact(void **state) {
    cv_backend *backend = backend_for(state);
    const double radii[] = {5e-324, 1e-300, 1e-20, 1, 2, 1e5, 1e160, 1e301, 1.7e308};
    const hard_case kinds[] = {INTEGER_GRID, MIXED_MAGNITUDES, FULL_RANGE, ONE_OUTLIER};
    for (int kind = 0; kind < COUNT_OF(kinds); kind++) {
        cv_matrix matrix = hard_matrix(kinds[kind], 150, 5);
        for (int at = 0; at < 2 * COUNT_OF(radii); at++)
            check_rows(backend, &matrix, (cv_metric)(at % 2), radii[at / 2]);
        cv_matrix_free(&matrix);
    }
}

static void awkward_shapes_need_no_fallback(void **state) {
    cv_backend *backend = backend_for(state);
    const int shapes[][2] = {{1, 1},    {2, 3},   {31, 30},  {33, 31},   {257, 62},
                             {129, 63}, {65, 95}, {90, 142}, {130, 143}, {100, 800}};
    for (int at = 0; at < COUNT_OF(shapes); at++) {
        cv_matrix matrix = grouped_matrix(shapes[at][0], shapes[at][1], 20, 1);
        const double radius = fmin(nearest_distance(&matrix, CV_EUCLIDEAN, 0), 1e3);
        assert_true(check_rows(backend, &matrix, CV_EUCLIDEAN, radius).direct_rows == 0);
        cv_matrix_free(&matrix);
    }
}

static void pairs_across_cells_are_found(void **state) {
    cv_backend *backend = backend_for(state);
    const hard_case kinds[] = {PLAIN, HEAVY_TAILS, HALF_DUPLICATES, INTEGER_GRID};
    for (int at = 0; at < (backend->is_cuda ? COUNT_OF(kinds) : 2); at++) {
        cv_matrix matrix = hard_matrix(kinds[at], backend->is_cuda ? 12500 : 6200, 2);
        const findings found = check_rows(backend, &matrix, CV_EUCLIDEAN, at ? 0.4 : 0.06);
        assert_in_range(found.groups, 2, matrix.rows / 2);
        cv_matrix_free(&matrix);
    }
}

/* Rows in a scattered order along a line, at steps of 1 but for a longer one after each 1,000. */
static void chains_are_joined_end_to_end(void **state) {
    enum {
        ROWS = 9000,
        LINKS = 1000
    };
    cv_backend *backend = backend_for(state);
    cv_matrix matrix = cv_dense(allocate(ROWS, sizeof(double)), ROWS, 1);
    int32_t *expected = allocate(ROWS, sizeof *expected);
    int32_t numbers[ROWS / LINKS] = {0};
    for (int32_t row = 0, count = 0; row < ROWS; row++) {
        const int place = row * 4001 % ROWS;
        const int chain = place / LINKS;
        *entry(&matrix, row, 0) = place + chain * 0x1p-30;
        numbers[chain] = numbers[chain] ? numbers[chain] : ++count;
        expected[row] = numbers[chain] - 1;
    }
    outcome result = run_dedup(backend, &matrix, CV_EUCLIDEAN, 1);
    assert_groups(&result, expected, ROWS, 1);
    free_outcome(&result);
    free(expected);
    cv_matrix_free(&matrix);
}

/* Unit vectors, which only the origin joins: first, in the middle or last. */
static void a_hub_joins_more_rows_than_a_list_holds(void **state) {
    enum {
        SPOKES = 200
    };
    cv_backend *backend = backend_for(state);
    for (int hub = 0; hub <= SPOKES; hub += SPOKES / 2) {
        cv_matrix matrix =
            cv_dense(allocate(SPOKES + 1, SPOKES * sizeof(double)), SPOKES + 1, SPOKES);
        for (int spoke = 0; spoke < SPOKES; spoke++)
            *entry(&matrix, spoke + (spoke >= hub), spoke) = 1;
        assert_int_equal(check_rows(backend, &matrix, CV_EUCLIDEAN, 1).groups, 1);
        cv_matrix_free(&matrix);
    }
}

/* Three rows in turn, with noise. Their pairs would take over ten times the limit. */
static void check_crowds(cv_backend *backend, int64_t rows, int64_t columns, double noise) {
    int32_t *expected = allocate(rows, sizeof *expected);
    cv_matrix matrix = gaussian_matrix(rows, columns, 1);
    cv_matrix originals = gaussian_matrix(3, columns, 2);
    for (int64_t at = 0; at < matrix.stored; at++) {
        expected[at / columns] = (int32_t)(at / columns % 3);
        ((double *)matrix.values)[at] =
            cv_value_at(&originals, at % originals.stored) + noise * cv_value_at(&matrix, at);
    }
    backend->memory_limit = rows * 1000;
    outcome result = run_dedup(backend, &matrix, CV_EUCLIDEAN, 100 * noise);
    backend->memory_limit = 0;
    assert_groups(&result, expected, rows, 100 * noise);
    assert_true(detail(&result, "float64_rows")->number == 0);
    free_outcome(&result);
    cv_matrix_free(&originals);
    cv_matrix_free(&matrix);
    free(expected);
}

static void crowds_of_near_copies_need_no_list_of_their_pairs(void **state) {
    cv_backend *backend = backend_for(state);
    check_crowds(backend, backend->is_cuda ? 300000 : 9000, 8, 1e-4);
}

/* Many cells then have the same centre, and rounding can deal equal rows to different ones. */
static void crowds_of_equal_rows_stay_together(void **state) {
    cv_backend *backend = backend_for(state);
    for (int columns = 6; columns < 12; columns++)
        check_crowds(backend, backend->is_cuda ? 1000000 : 8000 * (columns - 3), columns, 0);
}

static void every_storage_gives_the_same_groups(void **state) {
    cv_backend *backend = backend_for(state);
    cv_matrix counts = count_matrix(300, 12, 0.3);
    for (int64_t row = 0; row < counts.rows; row++)
        *entry(&counts, row, row % 12) = 1;
    for (int form = 0; form < 2 * FORMS; form++) {
        cv_matrix input = in_form(&counts, form % FORMS);
        const findings found = check_input(backend, &counts, &input, (cv_metric)(form / FORMS),
                                           form < FORMS ? 3 : 0.05);
        assert_in_range(found.groups, 20, 280);
        cv_matrix_free(&input);
    }
    cv_matrix_free(&counts);
}

static void bad_requests_are_refused(void **state) {
    cv_backend *backend = backend_for(state);
    cv_matrix matrix = gaussian_matrix(6, 1, 1);
    *entry(&matrix, 3, 0) = 0;
    assert_failed(try_stage(backend, &cv_dedup_stage, &matrix, "", NULL), CV_USAGE,
                  "needs --radius");
    assert_failed(try_stage(backend, &cv_dedup_stage, &matrix, "--radius -1", NULL), CV_USAGE,
                  "use 0 or more");
    assert_refused(backend, &cv_dedup_stage, &matrix, "--radius 0.1 --metric cosine",
                   "row 4 of the matrix is all zeros");
    cv_matrix_free(&matrix);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        ON_CPU_AND_CUDA(hard_cases_are_exact_on_and_just_under_a_radius),
        ON_CPU_AND_CUDA(any_radius_is_exact),
        ON_CPU_AND_CUDA(awkward_shapes_need_no_fallback),
        ON_CPU_AND_CUDA(pairs_across_cells_are_found),
        ON_CPU_AND_CUDA(chains_are_joined_end_to_end),
        ON_CPU_AND_CUDA(a_hub_joins_more_rows_than_a_list_holds),
        ON_CPU_AND_CUDA(crowds_of_near_copies_need_no_list_of_their_pairs),
        ON_CPU_AND_CUDA(crowds_of_equal_rows_stay_together),
        ON_CPU_AND_CUDA(every_storage_gives_the_same_groups),
        ON_CPU_AND_CUDA(bad_requests_are_refused),
    };
    return RUN_TESTS(tests);
}
