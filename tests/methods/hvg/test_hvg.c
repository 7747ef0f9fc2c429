/* hvg against a direct two-pass calculation. */
#include "support/methods/harness.h"

/* Columns differ in how often they are filled and in how much they vary. */
static cv_matrix log_counts(int64_t rows, int64_t columns, double filled) {
    cv_matrix matrix = count_matrix(rows, columns, filled);
    for (int64_t at = 0; at < matrix.stored; at++) {
        double *value = (double *)matrix.values + at;
        double size = exp(normal_draw(3, at % columns));
        *value = at % columns == 1 ? 0 : (float)log1p(*value * size * cv_uniform(4, (uint64_t)at));
    }
    return matrix;
}

static void direct_moments(const cv_matrix *dense, int64_t column, double *mean,
                           double *dispersion) {
    long double sum = 0;
    long double squares = 0;
    for (int64_t row = 0; row < dense->rows; row++)
        sum += expm1(*entry(dense, row, column));
    long double average = sum / dense->rows;
    for (int64_t row = 0; row < dense->rows; row++) {
        long double offset = expm1(*entry(dense, row, column)) - average;
        squares += offset * offset;
    }
    *mean = log1p(sum ? (double)average : 1e-12);
    *dispersion = sum ? log((double)(squares / (dense->rows - 1) / average)) : NAN;
}

static void standardize_bin(const int *bins, int bin, int64_t columns, double *dispersions) {
    double count = 0;
    double sum = 0;
    double squares = 0;
    for (int64_t column = 0; column < columns; column++)
        if (bins[column] == bin && !isnan(dispersions[column])) {
            count++;
            sum += dispersions[column];
            squares += dispersions[column] * dispersions[column];
        }
    double center = count > 1 ? sum / count : 0;
    double spread = count > 1 ? sqrt((squares - sum * center) / (count - 1)) : sum;
    for (int64_t column = 0; column < columns; column++)
        if (bins[column] == bin)
            dispersions[column] = (dispersions[column] - center) / spread;
}

static double *direct_scores(const cv_matrix *dense, double *means) {
    double *scores = allocate(dense->columns, sizeof *scores);
    int *bins = allocate(dense->columns, sizeof *bins);
    double low = INFINITY;
    double high = 0;
    for (int64_t column = 0; column < dense->columns; column++) {
        direct_moments(dense, column, &means[column], &scores[column]);
        low = fmin(low, means[column]);
        high = fmax(high, means[column]);
    }
    for (int64_t column = 0; column < dense->columns; column++)
        bins[column] = (int)fmin(20 * (means[column] - low) / (high - low), 19);
    for (int bin = 0; bin < 20; bin++)
        standardize_bin(bins, bin, dense->columns, scores);
    free(bins);
    return scores;
}

static void check_scores(const outcome *result, int64_t columns, const double *means,
                         const double *scores) {
    const int32_t *kept = output(result, "features");
    double lowest_kept = INFINITY;
    double highest_dropped = -INFINITY;
    assert_int_equal(result->next.columns, 10);
    for (int64_t column = 0, next = 0; column < columns; column++) {
        double score = ((const double *)output(result, "dispersion"))[column];
        assert_near(((const double *)output(result, "mean"))[column], means[column], 1e-13,
                    "a mean");
        if (!isnan(score) || !isnan(scores[column]))
            assert_near(score, scores[column], 1e-8, "a dispersion");
        if (next < 10 && kept[next] == column) {
            lowest_kept = fmin(lowest_kept, scores[column]);
            next++;
        } else {
            highest_dropped = fmax(highest_dropped, scores[column]);
        }
    }
    assert_true(lowest_kept > highest_dropped);
}

/* On the GPU, the wide shapes take their moments in windows and, when very sparse, without. */
static void scores_and_choice_match_direct_loops(void **state) {
    cv_backend *backend = backend_for(state);
    const double shapes[][3] = {{500, 300, 0.3}, {150, 7000, 0.1}, {300, 6000, 0.004}};
    for (int shape = 0; shape < COUNT_OF(shapes); shape++) {
        cv_matrix dense =
            log_counts((int64_t)shapes[shape][0], (int64_t)shapes[shape][1], shapes[shape][2]);
        double *means = allocate(dense.columns, sizeof *means);
        double *scores = direct_scores(&dense, means);
        for (int form = 0; form < FORMS; form++) {
            cv_matrix matrix = in_form(&dense, form);
            outcome result = run_stage(backend, &cv_hvg_stage, &matrix, "--features 10");
            outcome again = run_stage(backend, &cv_hvg_stage, &matrix, "--features 10");
            check_scores(&result, dense.columns, means, scores);
            assert_same_outputs(&result, &again);
            free_outcome(&result);
            free_outcome(&again);
            cv_matrix_free(&matrix);
        }
        free(means);
        free(scores);
        cv_matrix_free(&dense);
    }
}

static void unsuitable_values_are_named(void **state) {
    cv_backend *backend = backend_for(state);
    cv_matrix dense = log_counts(50, 8, 0.5);
    for (int64_t row = 0; row < dense.rows; row++)
        *entry(&dense, row, 4) = 0.1;
    outcome result = run_stage(backend, &cv_hvg_stage, &dense, "");
    assert_non_null(strstr(result.step.warning, "kept 6 columns rather than 2000"));
    free_outcome(&result);
    *entry(&dense, 3, 2) = 40;
    result = run_stage(backend, &cv_hvg_stage, &dense, "--features 2");
    assert_non_null(strstr(result.step.warning, "do not look like logarithms"));
    free_outcome(&result);
    *entry(&dense, 3, 2) = 900;
    assert_refused(backend, &cv_hvg_stage, &dense, "", "column 3 has values too large");
    *entry(&dense, 3, 2) = -1;
    assert_refused(backend, &cv_hvg_stage, &dense, "", "column 3 has values below 0");
    memset(dense.values, 0, dense.stored * sizeof(double));
    assert_refused(backend, &cv_hvg_stage, &dense, "", "none of the 8 columns varies");
    cv_matrix_free(&dense);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        ON_CPU_AND_CUDA(scores_and_choice_match_direct_loops),
        ON_CPU_AND_CUDA(unsuitable_values_are_named),
    };
    return RUN_TESTS(tests);
}
