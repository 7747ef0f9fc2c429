/* doublets against direct loops that build every simulated row, and on awkward designs. */
#include "base/median.h"
#include "methods/doublets/by_group.h"
#include "methods/doublets/threshold.h"
#include "methods/shared/dispersion/dispersion.h"
#include "methods/shared/ranking/cpu.h"
#include "support/methods/annotations.h"
#include "support/methods/harness.h"

enum {
    TYPES = 5,
    PLANTED_EVERY = 20,
};

static double poisson(double mean, uint64_t key) {
    double product = cv_uniform(key, 0);
    int count = 0;
    while (product > exp(-mean))
        product *= cv_uniform(key, (uint64_t)++count);
    return count;
}

static double level(int64_t type, int64_t column) {
    const bool is_marker = column % 4 == 0;
    return exp(normal_draw(1, column) - 1 +
               (is_marker ? 1.5 * normal_draw(2, column * TYPES + type % TYPES) : 0));
}

/* Cells of a few types. Some rows are two cells of different types, and rows 1 and 2 are empty. */
static cv_matrix cells(int64_t rows, int64_t columns) {
    cv_matrix counts = cv_dense(allocate(rows * columns, sizeof(double)), rows, columns);
    for (int64_t row = 3; row < rows; row++)
        for (int64_t column = 0; column < columns; column++) {
            const int64_t type = (int64_t)(cv_random(3, (uint64_t)row) % TYPES);
            const double second = row % PLANTED_EVERY ? 0 : level(type + 1, column);
            *entry(&counts, row, column) = poisson(
                level(type, column) + second, cv_random(4, (uint64_t)(row * columns + column)));
        }
    memcpy(entry(&counts, 0, 0), entry(&counts, 3, 0), columns * sizeof(double));
    return counts;
}

static void column_spread(const cv_matrix *matrix, int64_t rows, int64_t column, double *mean,
                          double *variance) {
    *mean = *variance = 0;
    for (int64_t row = 0; row < rows; row++)
        *mean += *entry(matrix, row, column) / (double)rows;
    for (int64_t row = 0; row < rows; row++)
        *variance += pow(*entry(matrix, row, column) - *mean, 2) / (double)(rows - 1);
}

/* Divides each row by its sum, and returns the median of the sums that are not 0. */
static double to_shares(const cv_matrix *matrix) {
    double *sums = allocate(matrix->rows, sizeof *sums);
    int64_t count = 0;
    for (int64_t row = 0; row < matrix->rows; row++) {
        for (int64_t column = 0; column < matrix->columns; column++)
            sums[count] += *entry(matrix, row, column);
        for (int64_t column = 0; column < matrix->columns && sums[count] > 0; column++)
            *entry(matrix, row, column) /= sums[count];
        count += sums[count] > 0;
    }
    const double median = cv_median(sums, count);
    free(sums);
    return median;
}

/* Moves the variable genes to the front of `genes`, and returns their number. */
static int64_t direct_genes(const cv_matrix *counts, int64_t *genes) {
    cv_matrix shares = recast(counts, CV_FLOAT64, false);
    for (int64_t column = 0; column < counts->columns; column++) {
        int found = 0;
        for (int64_t row = 0; row < counts->rows; row++)
            found += *entry(counts, row, column) > 0;
        for (int64_t row = 0; row < counts->rows && found < 3; row++)
            *entry(&shares, row, column) = 0;
    }
    const double median = to_shares(&shares);
    double *space = allocate(3 * counts->columns, sizeof *space);
    const cv_dispersions scores = {counts->columns, space, space + counts->columns,
                                   space + 2 * counts->columns};
    for (int64_t column = 0; column < counts->columns; column++) {
        double mean;
        double variance;
        column_spread(&shares, counts->rows, column, &mean, &variance);
        cv_set_dispersion(&scores, column, mean * median, variance * median * median);
        if (mean == 0)
            cv_leave_out_dispersion(&scores, column);
    }
    cv_standardize_dispersions(&scores);
    int64_t count = 0;
    for (int64_t column = 0; column < counts->columns; column++)
        if (scores.means[column] > 0.0125 && scores.means[column] < 3 &&
            scores.standardized[column] > 0.5)
            genes[count++] = column;
    free(space);
    cv_matrix_free(&shares);
    return count;
}

/* The real rows and then the simulated ones, standardized by the real ones. */
static cv_matrix direct_rows(const cv_matrix *counts, uint64_t seed) {
    const int64_t n = counts->rows;
    int64_t *genes = allocate(counts->columns, sizeof *genes);
    const int64_t width = direct_genes(counts, genes);
    cv_matrix all = cv_dense(allocate(3 * n * width, sizeof(double)), 3 * n, width);
    for (int64_t row = 0; row < 3 * n; row++)
        for (int side = 0; side < (row < n ? 1 : 2); side++) {
            const int64_t from =
                row < n ? row : cv_parent_of(cv_pairing_key(seed), n, row - n, side);
            for (int64_t gene = 0; gene < width; gene++)
                *entry(&all, row, gene) += *entry(counts, from, genes[gene]);
        }
    to_shares(&all);
    for (int64_t gene = 0; gene < width; gene++) {
        double mean;
        double variance;
        column_spread(&all, n, gene, &mean, &variance);
        for (int64_t row = 0; row < 3 * n; row++)
            *entry(&all, row, gene) = (*entry(&all, row, gene) - mean) / sqrt(variance);
    }
    free(genes);
    return all;
}

static cv_matrix direct_components(const cv_matrix *all) {
    cv_backend *cpu = cpu_backend();
    const int64_t count = cv_min(all->columns, 30);
    const cv_matrix real = cv_matrix_rows(all, 0, all->rows / 3);
    double values[30];
    double *gram = allocate(all->columns * all->columns, sizeof *gram);
    cv_matrix vectors =
        cv_dense(allocate(count * all->columns, sizeof(double)), count, all->columns);
    CV_RUN(cpu, gram, &real, false, gram);
    CV_RUN(cpu, eigen, gram, all->columns, count, values, vectors.values);
    cv_matrix scores = cv_dense(allocate(all->rows * count, sizeof(double)), all->rows, count);
    for (int64_t row = 0; row < all->rows; row++)
        for (int64_t component = 0; component < count; component++)
            for (int64_t gene = 0; gene < all->columns; gene++)
                *entry(&scores, row, component) +=
                    *entry(all, row, gene) * *entry(&vectors, component, gene);
    free(gram);
    cv_matrix_free(&vectors);
    return scores;
}

/* Of the real rows and then the simulated ones. */
static double *direct_scores(const cv_matrix *counts, uint64_t seed, double rate) {
    cv_matrix all = direct_rows(counts, seed);
    cv_matrix placed = direct_components(&all);
    const cv_search search = {cv_points_of(placed), cv_points_of(placed),
                              .k = 3 * lround(sqrt((double)counts->rows) / 2)};
    cv_neighbour *pairs = allocate(all.rows, sizeof *pairs);
    double *scores = allocate(all.rows, sizeof *scores);
    for (int64_t row = 0; row < all.rows; row++) {
        for (int64_t other = 0; other < all.rows; other++)
            pairs[other] = cv_measure_pair(&search, row, other);
        cv_sort_neighbours(pairs, all.rows);
        double simulated = 0;
        for (int64_t rank = 0; rank < search.k; rank++)
            simulated += pairs[rank].row >= counts->rows;
        const double q = (simulated + 1) / (double)(search.k + 2);
        scores[row] = q * rate / 2 / (1 - rate - q * (1 - rate - rate / 2));
    }
    free(pairs);
    cv_matrix_free(&placed);
    cv_matrix_free(&all);
    return scores;
}

static void scores_are_those_of_direct_loops(void **state) {
    cv_backend *backend = backend_for(state);
    /* Rows, columns, and the range of the variable genes: fewer than the rows, more, and few. */
    const int64_t shapes[][4] = {{500, 900, 100, 499}, {110, 2600, 300, 2600}, {200, 90, 8, 29}};
    for (int shape = 0; shape < COUNT_OF(shapes); shape++) {
        cv_matrix counts = cells(shapes[shape][0], shapes[shape][1]);
        double *expected = direct_scores(&counts, 7, 0.1);
        const double threshold = cv_valley_threshold(expected + counts.rows, 2 * counts.rows);
        for (int form = 0; form < FORMS; form++) {
            cv_matrix input = in_form(&counts, form);
            outcome result = run_stage(backend, &cv_doublets_stage, &input, "--rate 0.1 --seed 7");
            assert_in_range(detail(&result, "fewest_variable_features")->number, shapes[shape][2],
                            shapes[shape][3]);
            const double *scores = output(&result, "score");
            const int32_t *predicted = output(&result, "predicted");
            assert_near(*(const double *)output(&result, "threshold"), threshold, 1e-12,
                        "threshold");
            for (int64_t row = 0; row < counts.rows; row++) {
                assert_near(scores[row], expected[row], 1e-12, "score");
                assert_int_equal(predicted[row], expected[row] > threshold);
            }
            free_outcome(&result);
            cv_matrix_free(&input);
        }
        free(expected);
        cv_matrix_free(&counts);
    }
}

static void planted_doublets_are_called(void **state) {
    cv_backend *backend = backend_for(state);
    cv_matrix counts = cells(600, 900);
    outcome result = run_stage(backend, &cv_doublets_stage, &counts, "--threshold 0.08");
    const int32_t *predicted = output(&result, "predicted");
    int called[2] = {0};
    for (int64_t row = 3; row < counts.rows; row++)
        called[row % PLANTED_EVERY == 0] += predicted[row];
    assert_in_range(called[true], 24, 29);
    assert_in_range(called[false], 0, 6);
    assert_near(*(const double *)output(&result, "threshold"), 0.08, 0, "threshold");
    free_outcome(&result);
    cv_matrix_free(&counts);
}

/* Samples 0 to 2 are interleaved. Sample 3 has five rows, sample 4 equal ones, and 7 rows none. */
static double sample_of(int64_t row) {
    return row >= 600 ? 4 : row % 120 == 50 ? 3 : row % 90 == 9 ? NAN : (double)(row % 4 % 3);
}

static void each_sample_is_scored_as_if_alone(void **state) {
    cv_backend *backend = backend_for(state);
    cv_input input = {.matrix = cells(640, 700)};
    double samples[640];
    for (int64_t row = 0; row < 640; row++) {
        samples[row] = sample_of(row);
        if (row > 600)
            memcpy(entry(&input.matrix, row, 0), entry(&input.matrix, 600, 0),
                   700 * sizeof(double));
    }
    add_numbers(&input.rows, "sample", (cv_cell_values){CV_CELLS_REAL, 640, 8, .numbers = samples});
    outcome all = succeeded(try_on_files(backend, &cv_doublets_stage, &input, "--by sample", NULL));
    const double *scores = output(&all, "score");
    const double *thresholds = output(&all, "threshold");
    for (int sample = 0; sample < 3; sample++) {
        cv_matrix own = cv_dense(allocate(input.matrix.stored, sizeof(double)), 0, 700);
        for (int64_t row = 0; row < 640; row++)
            if (samples[row] == sample)
                memcpy(entry(&own, own.rows++, 0), entry(&input.matrix, row, 0),
                       700 * sizeof(double));
        own.stored = own.rows * own.columns;
        outcome alone = run_stage(backend, &cv_doublets_stage, &own, "");
        const double *expected = output(&alone, "score");
        for (int64_t row = 0; row < 640; row++)
            if (samples[row] == sample)
                assert_near(scores[row], *expected++, 0, "score");
        assert_memory_equal(thresholds + sample, output(&alone, "threshold"), sizeof(double));
        free_outcome(&alone);
        cv_matrix_free(&own);
    }
    for (int64_t row = 0; row < 640; row++)
        if (!(samples[row] < 3))
            assert_true(isnan(scores[row]) && !((const int32_t *)output(&all, "predicted"))[row]);
    assert_true(isnan(thresholds[3]) && isnan(thresholds[4]));
    assert_non_null(strstr(all.step.outcome, " among 588 rows; skipped 52 rows"));
    assert_non_null(strstr(all.step.warning, "skipped 7 rows with a missing value in --by; skipped "
                                             "'3' for having 30 rows or fewer; skipped '4' for"));
    free_outcome(&all);
    cv_matrix_free(&input.matrix);
    cv_labels_free(&input.rows);
}

static void assert_warns(cv_backend *backend, const cv_input *input, const char *words,
                         const char *phrase) {
    outcome result = succeeded(try_on_files(backend, &cv_doublets_stage, input, words, NULL));
    if (!strstr(result.step.warning, phrase))
        fail_msg("\"%s\" lacks \"%s\"", result.step.warning, phrase);
    const int32_t *predicted = output(&result, "predicted");
    const double *thresholds = output(&result, "threshold");
    const int64_t groups = (int64_t)detail(&result, "groups")->number;
    for (int64_t row = 0; row < input->matrix.rows; row++)
        assert_false(predicted[row] && isnan(thresholds[row % groups]));
    free_outcome(&result);
}

/* More groups than a batch holds, most of them too small for a sound threshold. */
static void many_doubtful_groups_bring_one_warning(void **state) {
    cv_backend *backend = backend_for(state);
    const int64_t groups = CV_MOST_BATCHED_GROUPS + 4;
    cv_input input = {.matrix = cells(32 * groups, 100)};
    int64_t *samples = allocate(input.matrix.rows, sizeof *samples);
    for (int64_t row = 0; row < input.matrix.rows; row++)
        samples[row] = row % groups;
    add_numbers(&input.rows, "sample",
                (cv_cell_values){CV_CELLS_SIGNED, input.matrix.rows, 8, .numbers = samples});
    assert_warns(backend, &input, "--by sample", "more groups and called no doublets there");
    assert_warns(backend, &input, "--by sample --threshold 0.2", "rest on under 30 variable genes");
    /* With two kinds of equal rows, the simulated scores have only their least and greatest value.
     */
    for (int64_t row = 5; row < input.matrix.rows; row++)
        memcpy(entry(&input.matrix, row, 0), entry(&input.matrix, 3 + row / groups % 2, 0),
               100 * sizeof(double));
    assert_warns(backend, &input, "--by sample", "more groups and called no doublets there");
    free(samples);
    cv_matrix_free(&input.matrix);
    cv_labels_free(&input.rows);
}

static void calling_many_times_the_rate_brings_a_warning(void **state) {
    cv_backend *backend = backend_for(state);
    cv_input input = {.matrix = cells(600, 900)};
    assert_warns(backend, &input, "--rate 0.001", "over 5 times --rate in the input");
    cv_matrix_free(&input.matrix);
}

static void mistakes_are_named(void **state) {
    cv_backend *backend = backend_for(state);
    cv_matrix counts = cells(40, 50);
    const cv_stage *stage = &cv_doublets_stage;
    assert_failed(try_stage(backend, stage, &counts, "--rate 5", NULL), CV_USAGE, "give 0.05");
    assert_failed(try_stage(backend, stage, &counts, "--threshold 25", NULL), CV_USAGE, "between");
    assert_refused(backend, stage, &counts, "--by sample", "no annotations");
    *entry(&counts, 35, 2) = -1.5;
    assert_refused(backend, stage, &counts, "", "row 36, column 3 is -1.5");
    *entry(&counts, 35, 2) = 1e300;
    assert_refused(backend, stage, &counts, "", "too large");
    const cv_matrix few = cv_matrix_rows(&counts, 0, 30);
    outcome result = run_stage(backend, stage, &few, "");
    assert_string_equal(result.step.warning, "skipped the input for having 30 rows or fewer");
    free_outcome(&result);
    cv_matrix_free(&counts);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        ON_CPU_AND_CUDA(scores_are_those_of_direct_loops),
        ON_CPU_AND_CUDA(planted_doublets_are_called),
        ON_CPU_AND_CUDA(each_sample_is_scored_as_if_alone),
        ON_CPU_AND_CUDA(many_doubtful_groups_bring_one_warning),
        ON_CPU_AND_CUDA(calling_many_times_the_rate_brings_a_warning),
        ON_CPU_AND_CUDA(mistakes_are_named),
    };
    return RUN_TESTS(tests);
}
