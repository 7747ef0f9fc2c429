/* UMAP's parts against their formulas, and its layouts against planted structure. */
#include <omp.h>
#include <stdio.h>

#include "methods/umap/operations.h"
#include "support/methods/direct_graph.h"

static cv_matrix layout_of(const outcome *result) {
    const cv_array *array = &result->step.outputs.items[0];
    const cv_matrix layout = cv_dense(array->data, array->shape[0], array->shape[1]);
    for (int64_t at = 0; at < layout.stored; at++)
        assert_near(cv_value_at(&layout, at), 0, 300, "coordinate");
    return layout;
}

static int64_t nearest_row(const cv_matrix *layout, int64_t row) {
    int64_t best = row == 0;
    for (int64_t other = 0; other < layout->rows; other++)
        if (other != row &&
            direct_distance(layout, row, other) < direct_distance(layout, row, best))
            best = other;
    return best;
}

static void the_rough_power_is_close(void **state) {
    (void)state;
    for (int draw = 0; draw < 10000; draw++) {
        const float x = (float)pow(10, 20 * cv_uniform(1, draw) - 12);
        const float power = (float)(0.7 + 1.3 * cv_uniform(2, draw));
        assert_near(cv_rough_power(x, power) / powf(x, power), 1, 1e-4, "power");
    }
}

static void fuzzy_weights_sum_to_the_logarithm(void **state) {
    (void)state;
    for (int exponent = -900; exponent <= 900; exponent += 900) {
        double distances[] = {0, 2, 2.5, 3, 3, 4, 7, 7.5, 8, 9, 20, 21, 22, 23, 90};
        for (int j = 0; j < COUNT_OF(distances); j++)
            distances[j] = ldexp(distances[j], exponent);
        const cv_fuzzy_scale scale = cv_fit_fuzzy_scale(distances, COUNT_OF(distances));
        double sum = 0;
        for (int j = 0; j < COUNT_OF(distances); j++)
            sum += cv_fuzzy_weight(scale, distances[j]);
        assert_near(sum, 4, 1e-5, "sum");
        assert_true(cv_fuzzy_weight(scale, distances[1]) == 1);
    }
}

/* umap-learn's find_ab_params, with a spread of 1. */
static void the_curve_is_fitted(void **state) {
    cv_backend *backend = backend_for(state);
    const double fits[][3] = {{0, 1.9328, 0.7905}, {0.1, 1.5769, 0.8951}, {1, 0.1150, 1.9292}};
    cv_matrix rows = gaussian_matrix(20, 2, 1);
    for (int fit = 0; fit < COUNT_OF(fits); fit++) {
        char words[64];
        snprintf(words, sizeof words, "--epochs 1 --min-dist %g", fits[fit][0]);
        outcome result = run_stage(backend, &cv_umap_stage, &rows, words);
        assert_near(detail(&result, "a")->number, fits[fit][1], 2e-4, "a");
        assert_near(detail(&result, "b")->number, fits[fit][2], 2e-4, "b");
        free_outcome(&result);
    }
    cv_matrix_free(&rows);
}

static void groups_stay_apart(void **state) {
    cv_backend *backend = backend_for(state);
    const struct {
        int groups;
        double spread;
        const char *words;
    } cases[] = {{4, 3, "--epochs 100"},
                 {12, 1e4, "--epochs 100"},
                 {100, 1e4, "--epochs 100 --neighbors 3"},
                 {5, 10, "--epochs 50 --components 7 --metric cosine"},
                 {5, 10, "--epochs 100 --min-dist 2"}};
    for (int at = 0; at < COUNT_OF(cases); at++) {
        const int groups = cases[at].groups;
        cv_matrix rows = grouped_matrix(400, 10, groups, cases[at].spread);
        outcome result = run_stage(backend, &cv_umap_stage, &rows, cases[at].words);
        const cv_matrix layout = layout_of(&result);
        int strays = 0;
        for (int64_t row = 0; row < rows.rows; row++)
            strays += nearest_row(&layout, row) % groups != row % groups;
        if (strays > 4)
            fail_msg("%d rows stray with %s", strays, cases[at].words);
        if (cases[at].spread > 100)
            assert_int_equal(detail(&result, "connected_components")->number, groups);
        free_outcome(&result);
        cv_matrix_free(&rows);
    }
}

/* From a random start a ring would end up folded, and with edges in a fixed order it would tear. */
static void the_spectral_start_opens_a_ring(void **state) {
    cv_backend *backend = backend_for(state);
    cv_matrix rows = gaussian_matrix(600, 3, 1);
    for (int64_t row = 0; row < rows.rows; row++) {
        const double angle = 2 * M_PI * (double)row / (double)rows.rows;
        *entry(&rows, row, 0) = cos(angle);
        *entry(&rows, row, 1) = sin(2 * angle);
        *entry(&rows, row, 2) = sin(angle);
    }
    outcome result = run_stage(backend, &cv_umap_stage, &rows, "--epochs 200");
    const cv_matrix layout = layout_of(&result);
    for (int64_t row = 0; row < rows.rows; row++) {
        assert_in_range((nearest_row(&layout, row) - row + rows.rows + 15) % rows.rows, 0, 30);
        assert_true(direct_distance(&layout, row, (row + 1) % rows.rows) < 1);
        assert_true(direct_distance(&layout, row, (row + rows.rows / 2) % rows.rows) > 5);
    }
    free_outcome(&result);
    cv_matrix_free(&rows);
}

/* Its rows come line by line, so rounds that all went one way would twist it until it folded. */
static void a_grid_stays_flat(void **state) {
    cv_backend *backend = backend_for(state);
    const int64_t side = 30;
    cv_matrix rows = gaussian_matrix(side * side, 2, 1);
    for (int64_t row = 0; row < rows.rows; row++) {
        *entry(&rows, row, 0) = floor((double)row / (double)side);
        *entry(&rows, row, 1) = (double)(row % side);
    }
    outcome result = run_stage(backend, &cv_umap_stage, &rows, "--epochs 200");
    const cv_matrix layout = layout_of(&result);
    for (int64_t row = 0; row < rows.rows; row++)
        assert_near(direct_distance(&rows, row, nearest_row(&layout, row)), 1, 1, "nearest row");
    free_outcome(&result);
    cv_matrix_free(&rows);
}

/* Rows from 100 on are equal, which makes hubs of the first few of them. */
static cv_matrix rows_with_copies(void) {
    cv_matrix rows = gaussian_matrix(2500, 4, 3);
    for (int64_t at = 100 * rows.columns; at < rows.stored; at++)
        ((double *)rows.values)[at] = 40;
    return rows;
}

static void copies_keep_to_themselves(void **state) {
    cv_backend *backend = backend_for(state);
    cv_matrix rows = rows_with_copies();
    outcome result = run_stage(backend, &cv_umap_stage, &rows, "--epochs 30");
    const cv_matrix layout = layout_of(&result);
    for (int64_t row = 0; row < 200; row++)
        assert_int_equal(nearest_row(&layout, row) < 100, row < 100);
    free_outcome(&result);
    const cv_matrix equal = cv_dense((double[]){0, 0, 0}, 3, 1);
    result = run_stage(backend, &cv_umap_stage, &equal, "--neighbors 2 --components 1");
    assert_int_equal(layout_of(&result).rows, 3);
    free_outcome(&result);
    cv_matrix_free(&rows);
}

static void the_seed_alone_decides(void **state) {
    cv_backend *backend = backend_for(state);
    static const char *const words[] = {"--epochs 5", "--epochs 3 --components 3 --metric cosine"};
    const int threads = omp_get_max_threads();
    for (int at = 0; at < COUNT_OF(words); at++) {
        cv_matrix rows = at ? grouped_matrix(2500, 8, 5, 4) : rows_with_copies();
        omp_set_num_threads(1);
        outcome first = run_stage(cpu_backend(), &cv_umap_stage, &rows, words[at]);
        outcome seeded = run_stage(cpu_backend(), &cv_umap_stage, &rows, "--epochs 5 --seed 1");
        omp_set_num_threads(3);
        outcome second = run_stage(backend, &cv_umap_stage, &rows, words[at]);
        omp_set_num_threads(threads);
        assert_same_outputs(&first, &second);
        assert_memory_not_equal(layout_of(&first).values, layout_of(&seeded).values, 64);
        free_outcome(&first);
        free_outcome(&second);
        free_outcome(&seeded);
        cv_matrix_free(&rows);
    }
}

static void an_earlier_search_serves_if_it_suffices(void **state) {
    const char *const cases[][4] = {
        {"-k 14", "--epochs 5", "--epochs 5", "reused"},
        {"-k 13", "--epochs 5", "--epochs 5", "own"},
        {"-k 30 --metric cosine", "--epochs 5", "--epochs 5 --metric cosine", "reused"},
        {"-k 5 --metric cosine", "--epochs 5", "--epochs 5 --metric cosine", "own"},
        {"--metric cosine", "--epochs 5 --metric euclidean", "--epochs 5", "own"}};
    cv_backend *backend = backend_for(state);
    cv_matrix rows = gaussian_matrix(100, 4, 1);
    cv_neighbour_cache found = {0};
    for (int at = 0; at < COUNT_OF(cases); at++) {
        outcome runs[] = {
            succeeded(try_building_on(backend, &cv_knn_stage, &rows, cases[at][0], &found)),
            run_stage(backend, &cv_umap_stage, &rows, cases[at][2]),
            {.blocks = 0}};
        runs[2] = succeeded(try_building_on(backend, &cv_umap_stage, &rows, cases[at][1], &found));
        assert_same_outputs(&runs[1], &runs[2]);
        assert_string_equal(detail(&runs[2], "search")->text, cases[at][3]);
        for (int run = 0; run < COUNT_OF(runs); run++)
            free_outcome(&runs[run]);
    }
    cv_trim_cache(backend, &found, 0);
    cv_matrix_free(&rows);
}

static void bad_options_are_refused(void **state) {
    cv_backend *backend = backend_for(state);
    cv_matrix rows = gaussian_matrix(15, 2, 1);
    assert_refused(backend, &cv_umap_stage, &rows, "", "use 14 or fewer");
    assert_refused(backend, &cv_umap_stage, &rows, "--components 14", "use 13 or fewer");
    assert_failed(try_stage(backend, &cv_umap_stage, &rows, "--neighbors 1", NULL), CV_USAGE,
                  "2 or more");
    assert_failed(try_stage(backend, &cv_umap_stage, &rows, "--min-dist -1", NULL), CV_USAGE,
                  "use 0 to 1e100");
    assert_failed(try_stage(backend, &cv_umap_stage, &rows, "--min-dist 1e101", NULL), CV_USAGE,
                  "use 0 to 1e100");
    cv_matrix_free(&rows);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_rough_power_is_close),
        cmocka_unit_test(fuzzy_weights_sum_to_the_logarithm),
        ON_CPU_AND_CUDA(the_curve_is_fitted),
        ON_CPU_AND_CUDA(groups_stay_apart),
        ON_CPU_AND_CUDA(the_spectral_start_opens_a_ring),
        ON_CPU_AND_CUDA(a_grid_stays_flat),
        ON_CPU_AND_CUDA(copies_keep_to_themselves),
        ON_CPU_AND_CUDA(the_seed_alone_decides),
        ON_CPU_AND_CUDA(an_earlier_search_serves_if_it_suffices),
        ON_CPU_AND_CUDA(bad_options_are_refused),
    };
    return RUN_TESTS(tests);
}
