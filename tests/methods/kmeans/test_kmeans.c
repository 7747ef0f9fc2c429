/* k-means against direct loops, and its random starts against their distributions. */
#include <stdio.h>

#include "device/memory.h"
#include "methods/kmeans/operations.h"
#include "methods/kmeans/seeding.h"
#include "support/methods/agreement.h"
#include "support/methods/hard_cases.h"

static int32_t nearest_center(const double *row, const cv_matrix *centers, long double *square) {
    int32_t nearest = 0;
    *square = INFINITY;
    for (int32_t center = 0; center < centers->rows; center++) {
        long double candidate = direct_square(row, entry(centers, center, 0), centers->columns);
        if (candidate < *square) {
            *square = candidate;
            nearest = center;
        }
    }
    return nearest;
}

/* Labels, sizes and sums of squares must all follow from the returned centres. */
static void check_clustering(const cv_matrix *matrix, int64_t clusters, const outcome *result) {
    cv_matrix centers = cv_dense((double *)output(result, "centers"), clusters, matrix->columns);
    const int32_t *labels = output(result, "cluster");
    long double *withinss = allocate(clusters, sizeof *withinss);
    int32_t *sizes = allocate(clusters, sizeof *sizes);
    long double total = 0;
    for (int64_t row = 0; row < matrix->rows; row++) {
        long double square = 0;
        assert_int_equal(labels[row], nearest_center(entry(matrix, row, 0), &centers, &square));
        withinss[labels[row]] += square;
        sizes[labels[row]]++;
        total += square;
    }
    assert_memory_equal(output(result, "size"), sizes, clusters * sizeof *sizes);
    for (int64_t cluster = 0; cluster < clusters; cluster++)
        assert_near(((const double *)output(result, "withinss"))[cluster],
                    (double)withinss[cluster], (double)(1e-14 * withinss[cluster]), "withinss");
    assert_near(*(const double *)output(result, "tot_withinss"), (double)total,
                (double)(1e-13 * total), "tot_withinss");
    free(withinss);
    free(sizes);
}

/* One update of Lloyd's iteration; returns the largest move. */
static double move_centers(const cv_matrix *matrix, const cv_matrix *centers) {
    long double *sums = allocate(centers->stored, sizeof *sums);
    int64_t *sizes = allocate(centers->rows, sizeof *sizes);
    for (int64_t row = 0; row < matrix->rows; row++) {
        long double square = 0;
        int64_t center = nearest_center(entry(matrix, row, 0), centers, &square);
        sizes[center]++;
        for (int64_t column = 0; column < matrix->columns; column++)
            sums[center * matrix->columns + column] += *entry(matrix, row, column);
    }
    double change = 0;
    double *values = centers->values;
    for (int64_t at = 0; at < centers->stored; at++) {
        int64_t size = sizes[at / centers->columns];
        double mean = size ? (double)(sums[at] / size) : values[at];
        change = fmax(change, fabs(mean - values[at]));
        values[at] = mean;
    }
    free(sums);
    free(sizes);
    return change;
}

static void follows_lloyd_from_given_centers(void **state) {
    cv_backend *backend = backend_for(state);
    const int shapes[][3] = {{3, 1, 2},      {33, 31, 5},   {900, 62, 17},  {700, 90, 3},
                             {500, 128, 70}, {400, 200, 9}, {1500, 4, 300}, {1400, 2, 1100}};
    for (int shape = 0; shape < COUNT_OF(shapes); shape++) {
        int clusters = shapes[shape][2];
        cv_matrix matrix = grouped_matrix(shapes[shape][0], shapes[shape][1], 4, 0.5);
        cv_matrix first = cv_matrix_rows(&matrix, 0, clusters);
        cv_matrix centers = recast(&first, CV_FLOAT64, false);
        *entry(&centers, clusters - 1, 0) = 1e9; /* stays empty, and so stays put */
        outcome result = try_stage(backend, &cv_kmeans_stage, &matrix, "--centers-file", &centers);
        int iterations = 1;
        while (move_centers(&matrix, &centers) > 1e-6)
            iterations++;
        assert_int_equal(*(const int32_t *)output(&result, "iter"), iterations);
        assert_int_equal(*(const int32_t *)output(&result, "converged"), 1);
        for (int64_t at = 0; at < centers.stored; at++)
            assert_near(((const double *)output(&result, "centers"))[at], cv_value_at(&centers, at),
                        1e-14, "a centre");
        check_clustering(&matrix, clusters, &result);
        free_outcome(&result);
        cv_matrix_free(&centers);
        cv_matrix_free(&matrix);
    }
}

static void hard_cases_are_exact_and_alike_on_both_devices(void **state) {
    cv_backend *backend = backend_for(state);
    for (hard_case kind = 0; kind < HARD_CASES; kind++) {
        const char *words = kind % 2 ? "--centers 40 --max-iter 4 --init random"
                                     : "--centers 40 --max-iter 4 --seed 5";
        cv_matrix matrix = hard_matrix(kind, 1500, kind % 3 ? 12 : 160);
        outcome result = run_stage(backend, &cv_kmeans_stage, &matrix, words);
        outcome again = run_stage(cpu_backend(), &cv_kmeans_stage, &matrix, words);
        check_clustering(&matrix, 40, &result);
        assert_same_outputs(&result, &again);
        free_outcome(&result);
        free_outcome(&again);
        cv_matrix_free(&matrix);
    }
}

/* The centres of wide noise are far shorter than its rows, and all at much the same distance. */
static void wide_rows_seldom_need_float64_alone(void **state) {
    cv_backend *backend = backend_for(state);
    cv_matrix matrix = gaussian_matrix(backend->is_cuda ? 4000 : 300, 4096, 1);
    outcome result = run_stage(backend, &cv_kmeans_stage, &matrix, "--centers 30 --max-iter 3");
    check_clustering(&matrix, 30, &result);
    assert_true(detail(&result, "float64_rows")->number <= (double)matrix.rows / 100);
    free_outcome(&result);
    cv_matrix_free(&matrix);
}

static void means_survive_cancellation_and_overflow(void **state) {
    double values[] = {1e20, 1.7e308, 1, 1.7e308, -1e20, 1.7e308, 2, 1.7e308};
    cv_matrix matrix = cv_dense(values, 4, 2);
    outcome result = run_stage(backend_for(state), &cv_kmeans_stage, &matrix, "--centers 1");
    const double *center = output(&result, "centers");
    assert_near(center[0], 0.75, 0, "a mean with cancellation");
    assert_near(center[1], 1.7e308, 0, "a mean whose sum overflows");
    free_outcome(&result);
}

static void restarts_recover_planted_groups_from_any_storage(void **state) {
    cv_backend *backend = backend_for(state);
    cv_matrix wide = grouped_matrix(600, 10, 6, 8);
    cv_matrix narrow = recast(&wide, CV_FLOAT32, false);
    cv_matrix sparse = recast(&narrow, CV_FLOAT64, true);
    outcome first = run_stage(backend, &cv_kmeans_stage, &narrow, "--centers 6 --restarts 5");
    outcome second = run_stage(backend, &cv_kmeans_stage, &sparse, "--centers 6 --restarts 5");
    assert_same_outputs(&first, &second);
    const int32_t *labels = output(&first, "cluster");
    for (int row = 0; row < 600; row++) {
        assert_int_equal(labels[row], labels[row % 6]);
        assert_int_equal(((const int32_t *)output(&first, "size"))[labels[row]], 100);
    }
    free_outcome(&first);
    free_outcome(&second);
    cv_matrix_free(&wide);
    cv_matrix_free(&narrow);
    cv_matrix_free(&sparse);
}

/* From the row at 0, the rows at 1, 2 and -3 should be drawn 1, 4 and 9 times in 14. */
static void centers_are_drawn_by_squared_distance(void **state) {
    enum {
        DRAWS = 700
    };
    cv_backend *backend = backend_for(state);
    double values[] = {0, 1, 2, -3};
    double counts[4] = {0};
    int draws = 0;
    cv_span span = cv_span_begin(backend);
    cv_matrix matrix = cv_dense(cv_scratch_from(backend, values, 4, sizeof *values), 4, 1);
    cv_lloyd lloyd = cv_lloyd_prepare(backend, &matrix, 2);
    for (uint64_t key = 0; draws < DRAWS; key++) {
        double centers[2] = {0};
        cv_draw_spread_centers(backend, &lloyd, key);
        CV_RUN(backend, download, centers, cv_centers_of(&lloyd), sizeof centers);
        assert_true(cv_ok(backend));
        draws += centers[0] == 0;
        counts[(int)fabs(centers[1])] += centers[0] == 0;
    }
    cv_span_end(backend, span);
    for (int row = 0; row < 4; row++) {
        double expected = DRAWS * values[row] * values[row] / 14;
        assert_near(counts[row], expected, 3 * sqrt(expected), "a row's draws");
    }
}

static void the_limit_and_bad_requests_are_reported(void **state) {
    cv_backend *backend = backend_for(state);
    cv_matrix matrix = gaussian_matrix(300, 3, 1);
    outcome cut_short = run_stage(backend, &cv_kmeans_stage, &matrix, "--centers 9 --max-iter 2");
    assert_int_equal(*(const int32_t *)output(&cut_short, "iter"), 2);
    assert_int_equal(*(const int32_t *)output(&cut_short, "converged"), 0);
    assert_refused(backend, &cv_kmeans_stage, &matrix, "--centers 300", "use 299 or fewer");
    cv_matrix centers = cv_dense(matrix.values, 3, 2);
    outcome misfit = try_stage(backend, &cv_kmeans_stage, &matrix, "--centers-file", &centers);
    assert_non_null(strstr(misfit.error.message, "have 2 columns but the matrix has 3"));
    free_outcome(&cut_short);
    cv_matrix_free(&matrix);
}

static void empty_clusters_and_infinite_sums_are_reported(void **state) {
    cv_backend *backend = backend_for(state);
    double values[] = {1, 1, 1, 5, 5, 5, 5, 9};
    const cv_matrix matrix = cv_dense(values, 8, 1);
    outcome full = run_stage(backend, &cv_kmeans_stage, &matrix, "--centers 3");
    outcome spare = run_stage(backend, &cv_kmeans_stage, &matrix, "--centers 5");
    assert_string_equal(full.step.warning, "");
    assert_non_null(strstr(spare.step.warning, "2 of the 5 clusters ended empty"));
    for (int row = 0; row < 8; row++)
        values[row] *= 1e160;
    outcome huge = run_stage(backend, &cv_kmeans_stage, &matrix, "--centers 2 --restarts 2");
    assert_true(isinf(*(const double *)output(&huge, "tot_withinss")));
    assert_non_null(strstr(huge.step.warning, "written as infinite, so the first start was kept"));
    free_outcome(&full);
    free_outcome(&spare);
    free_outcome(&huge);
}

/* Three drawn centres, then each row's squared distance to the nearest. */
static int64_t draw_and_measure(const bench *at) {
    cv_backend *backend = at->backend;
    const cv_matrix *matrix = &at->matrix;
    if (matrix->row_offsets)
        return 0;
    cv_lloyd lloyd = cv_lloyd_prepare(backend, matrix, 3);
    const cv_search search = lloyd.search;
    const int64_t entries = 3 * matrix->columns;
    cv_draw_spread_centers(backend, &lloyd, 1);
    CV_RUN(backend, copy, at->out, cv_centers_of(&lloyd), entries * sizeof(double));
    CV_RUN_IN(backend, ranking, search_directly, &search, NULL, matrix->rows);
    CV_RUN_IN(backend, kmeans, assigned_squares, &search, at->out + entries);
    return entries + matrix->rows;
}

static void the_operations_agree_with_the_cpu(void **state) {
    check_operations(backend_for(state), &(operation){"seeding and squares", draw_and_measure, 0},
                     1);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        ON_CPU_AND_CUDA(follows_lloyd_from_given_centers),
        ON_CPU_AND_CUDA(hard_cases_are_exact_and_alike_on_both_devices),
        ON_CPU_AND_CUDA(wide_rows_seldom_need_float64_alone),
        ON_CPU_AND_CUDA(means_survive_cancellation_and_overflow),
        ON_CPU_AND_CUDA(restarts_recover_planted_groups_from_any_storage),
        ON_CPU_AND_CUDA(centers_are_drawn_by_squared_distance),
        ON_CPU_AND_CUDA(the_limit_and_bad_requests_are_reported),
        ON_CPU_AND_CUDA(empty_clusters_and_infinite_sums_are_reported),
        ON_CPU_AND_CUDA(the_operations_agree_with_the_cpu),
    };
    return RUN_TESTS(tests);
}
