/* The tsne stage as a whole. */
#include <omp.h>
#include <stdio.h>

#include "support/methods/hard_cases.h"

static double layout_square(const double *points, int axes, int64_t a, int64_t b) {
    return (double)direct_square(points + a * axes, points + b * axes, axes);
}

/* The share of rows whose nearest point in the layout is of their own group. */
static double purity(const double *points, int64_t rows, int axes, int groups) {
    double pure = 0;
    for (int64_t row = 0; row < rows; row++) {
        int64_t nearest = !row;
        for (int64_t other = 0; other < rows; other++)
            if (other != row &&
                layout_square(points, axes, row, other) < layout_square(points, axes, row, nearest))
                nearest = other;
        pure += nearest % groups == row % groups;
    }
    return pure / (double)rows;
}

static double divergence_of(const outcome *result) {
    return *(const double *)output(result, "kl_divergence");
}

static int by_value(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* One row's conditional chances over its 3 * perplexity nearest, from the definition. */
static void direct_chances(const cv_matrix *matrix, int64_t row, int perplexity,
                           double *probabilities) {
    const int64_t rows = matrix->rows;
    double *squares = allocate(2 * rows, sizeof *squares);
    double *sorted = squares + rows;
    for (int64_t other = 0; other < rows; other++)
        sorted[other] = squares[other] =
            layout_square(matrix->values, (int)matrix->columns, row, other);
    qsort(sorted, rows, sizeof *sorted, by_value);
    double log_precision = 0;
    for (int halving = 0; halving < 40; halving++) {
        double total = 0;
        double entropy = 0;
        for (int64_t other = 0; other < rows; other++) {
            const bool near = other != row && squares[other] <= sorted[3 * perplexity];
            probabilities[other] =
                near ? exp(exp(log_precision) * (sorted[1] - squares[other])) : 0;
            total += probabilities[other];
        }
        for (int64_t other = 0; other < rows; other++) {
            probabilities[other] /= total;
            entropy -=
                probabilities[other] > 0 ? probabilities[other] * log(probabilities[other]) : 0;
        }
        log_precision += ldexp(entropy > log(perplexity) ? 4 : -4, -halving);
    }
    free(squares);
}

static double direct_divergence(const double *probabilities, const double *points, int64_t rows,
                                int axes) {
    double kernel_total = 0;
    double sum = 0;
    for (int64_t row = 0; row < rows; row++)
        for (int64_t other = 0; other < rows; other++) {
            const double kernel = 1 / (1 + layout_square(points, axes, row, other));
            const double p =
                (probabilities[row * rows + other] + probabilities[other * rows + row]) / 2 /
                (double)rows;
            kernel_total += other == row ? 0 : kernel;
            sum += p > 0 ? p * log(p / kernel) : 0;
        }
    return sum + log(kernel_total);
}

/* The groups share no neighbours, so the graph is disconnected. */
static void planted_groups_part_and_the_divergence_is_right(void **state) {
    enum {
        ROWS = 200,
        GROUPS = 4,
        PERPLEXITY = 10
    };
    cv_backend *backend = backend_for(state);
    cv_matrix matrix = grouped_matrix(ROWS, 8, GROUPS, 10);
    double *probabilities = allocate(ROWS * ROWS, sizeof *probabilities);
    for (int64_t row = 0; row < ROWS; row++)
        direct_chances(&matrix, row, PERPLEXITY, probabilities + row * ROWS);
    double last = INFINITY;
    for (int axes = 1; axes <= 3; axes++) {
        char words[80];
        snprintf(words, sizeof words, "--perplexity %d --iterations 500 --components %d",
                 PERPLEXITY, axes);
        outcome result = run_stage(backend, &cv_tsne_stage, &matrix, words);
        const double *points = output(&result, "coordinates");
        assert_true(purity(points, ROWS, axes, GROUPS) >= (axes == 1 ? 0.95 : 1));
        assert_near(divergence_of(&result), direct_divergence(probabilities, points, ROWS, axes),
                    2e-3, "the divergence");
        assert_true(divergence_of(&result) < last);
        last = divergence_of(&result);
        free_outcome(&result);
    }
    free(probabilities);
    cv_matrix_free(&matrix);
}

/* Finite, neither collapsed nor flung apart. */
static void assert_sensible(const outcome *result, int64_t rows, int axes) {
    const double *points = output(result, "coordinates");
    double widest = 0;
    for (int64_t row = 0; row < rows; row++) {
        const double square = layout_square(points, axes, 0, row);
        assert_near(sqrt(square), 0, 2000, "a distance in the layout");
        widest = fmax(widest, square);
    }
    assert_true(widest > 0.01);
    assert_near(divergence_of(result), 1.5, 1.5, "the divergence");
}

static void hard_cases_give_sensible_layouts(void **state) {
    cv_backend *backend = backend_for(state);
    for (hard_case kind = 0; kind < HARD_CASES; kind++) {
        cv_matrix matrix = hard_matrix(kind, 100, 5);
        outcome result =
            run_stage(backend, &cv_tsne_stage, &matrix, "--perplexity 8 --iterations 200");
        assert_sensible(&result, matrix.rows, 2);
        free_outcome(&result);
        cv_matrix_free(&matrix);
    }
}

static void few_rows_and_extreme_options_stay_sensible(void **state) {
    const struct {
        int rows;
        int axes;
        const char *words;
    } cases[] = {
        {3, 1, "--components 1 --perplexity 0.66"},
        {4, 2, "--perplexity 1e-300"},
        {5, 3, "--components 3 --perplexity 1.33"},
        {33, 2, "--perplexity 10 --theta 1 --metric cosine"},
        {33, 2, "--perplexity 10 --theta 0 --learning-rate 1e300"},
    };
    cv_backend *backend = backend_for(state);
    for (int index = 0; index < COUNT_OF(cases); index++) {
        cv_matrix matrix = gaussian_matrix(cases[index].rows, 4, 5);
        outcome result = run_stage(backend, &cv_tsne_stage, &matrix, cases[index].words);
        assert_sensible(&result, matrix.rows, cases[index].axes);
        free_outcome(&result);
        cv_matrix_free(&matrix);
    }
}

static void the_scale_of_the_input_changes_nothing(void **state) {
    cv_backend *backend = backend_for(state);
    outcome results[3];
    for (int index = 0; index < 3; index++) {
        cv_matrix matrix = grouped_matrix(100, 5, 3, 4);
        for (int64_t at = 0; at < matrix.stored; at++)
            *entry(&matrix, 0, at) *= ldexp(1, 500 * (index - 1));
        results[index] = run_stage(backend, &cv_tsne_stage, &matrix, "--iterations 20");
        assert_same_outputs(results, results + index);
        cv_matrix_free(&matrix);
    }
    for (int index = 0; index < 3; index++)
        free_outcome(results + index);
}

static void only_the_seed_changes_the_bits(void **state) {
    (void)state;
    cv_matrix matrix = grouped_matrix(2100, 4, 5, 3);
    const int threads = omp_get_max_threads();
    outcome results[3];
    for (int index = 0; index < 3; index++) {
        omp_set_num_threads(index == 1 ? 3 : 1);
        results[index] = run_stage(cpu_backend(), &cv_tsne_stage, &matrix,
                                   index < 2 ? "--perplexity 4 --iterations 30"
                                             : "--perplexity 4 --iterations 30 --seed 1");
    }
    omp_set_num_threads(threads);
    assert_same_outputs(results, results + 1);
    assert_true(divergence_of(results) != divergence_of(results + 2));
    for (int index = 0; index < 3; index++)
        free_outcome(results + index);
    cv_matrix_free(&matrix);
}

static void both_devices_give_the_same_bits(void **state) {
    const char *words[] = {"--iterations 300", "--iterations 100 --components 1 --theta 1",
                           "--iterations 100 --components 3 --metric cosine"};
    const hard_case kinds[] = {SORTED_GROUPS, MANY_OF_ONE_ROW, HEAVY_TAILS};
    cv_backend *backend = backend_for(state);
    for (int index = 0; index < 3 * COUNT_OF(kinds); index++) {
        cv_matrix matrix = hard_matrix(kinds[index / 3], 2501, 7);
        outcome expected = run_stage(cpu_backend(), &cv_tsne_stage, &matrix, words[index % 3]);
        outcome result = run_stage(backend, &cv_tsne_stage, &matrix, words[index % 3]);
        assert_same_outputs(&expected, &result);
        free_outcome(&expected);
        free_outcome(&result);
        cv_matrix_free(&matrix);
    }
}

static void refusals_name_the_limit(void **state) {
    (void)state;
    cv_backend *backend = cpu_backend();
    cv_matrix matrix = gaussian_matrix(91, 3, 1);
    assert_refused(backend, &cv_tsne_stage, &matrix, "", "use 29.99 or less");
    assert_refused(backend, &cv_tsne_stage, &matrix, "--perplexity 1e308", "use 29.99 or less");
    assert_failed(try_stage(backend, &cv_tsne_stage, &matrix, "--components 4", NULL), CV_USAGE,
                  "at most 3");
    assert_failed(try_stage(backend, &cv_tsne_stage, &matrix, "--theta -1", NULL), CV_USAGE,
                  "from 0 to 1");
    cv_matrix few = cv_dense(matrix.values, 3, 3);
    assert_refused(backend, &cv_tsne_stage, &few, "", "use 1 or fewer");
    few = cv_dense(matrix.values, 2, 3);
    assert_refused(backend, &cv_tsne_stage, &few, "", "at least 3 rows");
    cv_matrix_free(&matrix);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        ON_CPU_AND_CUDA(planted_groups_part_and_the_divergence_is_right),
        ON_CPU_AND_CUDA(hard_cases_give_sensible_layouts),
        ON_CPU_AND_CUDA(few_rows_and_extreme_options_stay_sensible),
        ON_CPU_AND_CUDA(the_scale_of_the_input_changes_nothing),
        cmocka_unit_test(only_the_seed_changes_the_bits),
        ON_CUDA(both_devices_give_the_same_bits),
        cmocka_unit_test(refusals_name_the_limit),
    };
    return RUN_TESTS(tests);
}
