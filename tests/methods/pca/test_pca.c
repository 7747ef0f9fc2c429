/* PCA against LAPACK's SVD of the explicitly standardized matrix. */
#include <lapacke.h>
#include <omp.h>
#include <stdio.h>

#include "support/methods/hard_cases.h"

static cv_matrix standardized(const cv_matrix *matrix, const char *words, const outcome *result) {
    cv_matrix z = recast(matrix, CV_FLOAT64, false);
    for (int64_t column = 0; column < z.columns; column++) {
        long double sum = 0;
        long double squares = 0;
        for (int64_t row = 0; row < z.rows; row++)
            sum += *entry(&z, row, column);
        double center = strstr(words, "--no-center") ? 0 : (double)(sum / z.rows);
        for (int64_t row = 0; row < z.rows; row++) {
            long double offset = *entry(&z, row, column) - center;
            squares += offset * offset;
        }
        double spread = (double)sqrtl(squares / (z.rows - 1));
        double scale = strstr(words, "--scale") ? spread : 1;
        double found = ((const double *)output(result, "center"))[column];
        assert_near(found, center, 3e-16 * fabs(center) + 1e-14 * spread, "center");
        assert_near(((const double *)output(result, "scale"))[column], scale, 1e-13 * scale,
                    "scale");
        for (int64_t row = 0; row < z.rows; row++)
            *entry(&z, row, column) = (*entry(&z, row, column) - found) / scale;
    }
    return z;
}

/* The loadings are orthonormal and signed, and the scores are Z times them. */
static void check_scores(const cv_matrix *z, int64_t k, const outcome *result) {
    const double *rotation = output(result, "rotation");
    const double *scores = output(result, "x");
    double top = *(const double *)output(result, "sdev");
    for (int64_t component = 0; component < k; component++) {
        double largest = 0;
        for (int64_t column = 0; column < z->columns; column++)
            if (fabs(rotation[column * k + component]) * (1 - 1e-6) > fabs(largest))
                largest = rotation[column * k + component];
        assert_true(largest > 0);
        for (int64_t other = 0; other <= component; other++) {
            double product = 0;
            for (int64_t column = 0; column < z->columns; column++)
                product += rotation[column * k + component] * rotation[column * k + other];
            assert_near(product, other == component,
                        1e-5 * (detail(result, "precision")->text[0] == 's') + 1e-12,
                        "a product of loadings");
        }
        for (int64_t row = 0; row < z->rows; row++) {
            double score = 0;
            for (int64_t column = 0; column < z->columns; column++)
                score += *entry(z, row, column) * rotation[column * k + component];
            assert_near(scores[row * k + component], score, 1e-11 * top, "a score");
        }
    }
    assert_memory_equal(result->next.values, scores, z->rows * k * sizeof *scores);
}

/* An SVD itself is only sure of a vector to about 1e-16 of the first singular value over the gap.
 */
static void check_against_svd(cv_matrix *z, int64_t k, double tolerance, const outcome *result) {
    int rows = (int)z->rows;
    int columns = (int)z->columns;
    int side = rows < columns ? rows : columns;
    double *values = allocate(side + 1, sizeof *values);
    double *left = allocate((int64_t)rows * side, sizeof *left);
    double *right = allocate((int64_t)side * columns, sizeof *right);
    assert_int_equal(LAPACKE_dgesdd(LAPACK_ROW_MAJOR, 'S', rows, columns, z->values, columns,
                                    values, left, side, right, columns),
                     0);
    double total = 0;
    for (int at = 0; at < side; at++)
        total += pow(values[at] / values[0], 2);
    const double *rotation = output(result, "rotation");
    for (int64_t at = 0; at < k; at++) {
        assert_near(((const double *)output(result, "sdev"))[at] * sqrt(rows - 1), values[at],
                    tolerance * values[at] + 1e-13 * values[0], "a singular value");
        assert_near(((const double *)output(result, "variance_ratio"))[at],
                    pow(values[at] / values[0], 2) / total, tolerance, "a variance ratio");
        double gap = fmin(values[at] - values[at + 1], at ? values[at - 1] - values[at] : INFINITY);
        double product = 0;
        for (int64_t column = 0; column < columns; column++)
            product += rotation[column * k + at] * right[at * columns + column];
        for (int64_t column = 0; column < columns; column++)
            assert_near(rotation[column * k + at],
                        copysign(1, product) * right[at * columns + column],
                        tolerance + 1e-14 * values[0] / gap, "a loading");
    }
    free(values);
    free(left);
    free(right);
}

/* Returns the number of rounds. */
static double check_pca(cv_backend *backend, const cv_matrix *dense, bool sparse, int k,
                        const char *options) {
    char words[128];
    snprintf(words, sizeof words, "--components %d %s", k, options);
    cv_matrix input = recast(dense, dense->type, sparse);
    outcome result = run_stage(backend, &cv_pca_stage, &input, words);
    cv_matrix z = standardized(dense, words, &result);
    check_scores(&z, k, &result);
    bool single = strcmp(detail(&result, "precision")->text, "single") == 0;
    check_against_svd(&z, k, single ? 1e-4 : 1e-8, &result);
    double rounds = detail(&result, "rounds")->number;
    free_outcome(&result);
    cv_matrix_free(&z);
    cv_matrix_free(&input);
    return rounds;
}

static void tall_and_wide_match_the_svd(void **state) {
    cv_backend *backend = backend_for(state);
    const int shapes[][3] = {{2, 2, 1},     {31, 33, 30},  {33, 31, 31},  {3000, 70, 66},
                             {40, 2500, 7}, {820, 790, 3}, {780, 1100, 3}};
    const char *options[] = {"", "--no-center", "--scale", "--no-center --scale"};
    for (int shape = 0; shape < COUNT_OF(shapes); shape++) {
        cv_matrix counts = count_matrix(shapes[shape][0], shapes[shape][1], shape ? 0.6 : 1);
        *entry(&counts, 0, 1) += 20;
        cv_matrix narrow = recast(&counts, CV_FLOAT32, false);
        for (int form = 0; form < (shapes[shape][2] == 3 ? 2 : 8); form++)
            check_pca(backend, form % 3 ? &counts : &narrow, form % 2, shapes[shape][2],
                      options[form / 2]);
        cv_matrix_free(&counts);
        cv_matrix_free(&narrow);
    }
}

static void hard_cases_match_the_svd(void **state) {
    cv_backend *backend = backend_for(state);
    const hard_case kinds[] = {OFFSET,      SCALED_COLUMNS, HUGE_VALUES,   TINY_VALUES,
                               ONE_OUTLIER, TIGHT_GROUPS,   NEAR_PARALLEL, INTEGER_GRID};
    for (int kind = 0; kind < COUNT_OF(kinds); kind++)
        for (int form = 0; form < 4; form++) {
            cv_matrix matrix = hard_matrix(kinds[kind], form & 1 ? 20 : 300, form & 1 ? 90 : 16);
            check_pca(backend, &matrix, form & 2, 10, "");
            cv_matrix_free(&matrix);
        }
}

static void only_ill_conditioning_costs_more_rounds(void **state) {
    cv_backend *backend = backend_for(state);
    cv_matrix plain = grouped_matrix(2000, 40, 8, 2);
    cv_matrix steep = hard_matrix(TIGHT_GROUPS, 500, 12);
    assert_true(check_pca(backend, &plain, false, 20, "") == 1);
    assert_true(check_pca(backend, &plain, true, 7, "--precision single") == 1);
    assert_true(check_pca(backend, &steep, false, 8, "") == 2);
    assert_true(check_pca(backend, &steep, false, 8, "--precision single") == 3);
    cv_matrix_free(&plain);
    cv_matrix_free(&steep);
}

/* Column j holds +a and -a in rows of its own, so the columns are centred and orthogonal, and the
 * singular values are known. One value repeats, and the first dwarfs the rest. */
static cv_matrix orthogonal_columns(int64_t columns, int64_t spacing, const double *leading,
                                    int count, double rest) {
    cv_matrix matrix = {.rows = 2 * columns * spacing, .columns = columns};
    matrix.values = allocate(2 * columns, sizeof(double));
    matrix.column_indices = allocate(2 * columns, sizeof(int32_t));
    matrix.row_offsets = allocate(matrix.rows + 1, sizeof(int64_t));
    for (int64_t row = 0; row < matrix.rows; row++) {
        int64_t column = row / spacing % columns;
        double size = column < count ? leading[column] : rest * cv_uniform(1, (uint64_t)column);
        if (row % spacing == 0) {
            matrix.column_indices[matrix.stored] = (int32_t)column;
            cv_store(matrix.values, CV_FLOAT64, matrix.stored++,
                     row < matrix.rows / 2 ? size : -size);
        }
        matrix.row_offsets[row + 1] = matrix.stored;
    }
    return matrix;
}

static void lanczos_finds_repeated_dwarfed_and_null_values(void **state) {
    cv_backend *backend = backend_for(state);
    const double leading[] = {1e7, 3, 3, 3, 1.5, 0};
    for (int low_rank = 0; low_rank < 2; low_rank++) {
        int k = 5 + low_rank;
        cv_matrix matrix = orthogonal_columns(4200, 9, leading, 6, low_rank ? 0 : 1.4);
        outcome result = run_stage(backend, &cv_pca_stage, &matrix,
                                   low_rank ? "--components 6" : "--components 5");
        assert_string_equal(detail(&result, "method")->text, "lanczos");
        const double *rotation = output(&result, "rotation");
        for (int at = 0; at < k; at++)
            assert_near(((const double *)output(&result, "sdev"))[at] *
                            sqrt((double)(matrix.rows - 1) / 2),
                        leading[at], 1e-12 * leading[at] + 1e-15 * leading[0], "a singular value");
        for (int64_t column = 0; column < matrix.columns; column++) {
            double share = 0;
            for (int at = 0; at < 5; at++)
                share += rotation[column * k + at] * rotation[column * k + at];
            assert_near(sqrt(share), column < 5, 1e-8, "a column's share of the loadings");
        }
        free_outcome(&result);
        cv_matrix_free(&matrix);
    }
}

/* Scaling one column by 1e10 must not blunt the other components. */
static void lanczos_stays_sharp_after_a_huge_component(void **state) {
    cv_backend *backend = backend_for(state);
    const double leading[] = {1e10, 1.02, 1.01};
    cv_matrix matrix = orthogonal_columns(4200, 1, leading, 3, 1);
    outcome result = run_stage(backend, &cv_pca_stage, &matrix, "--components 3");
    for (int at = 0; at < 3 * 4200; at++)
        assert_near(((const double *)output(&result, "rotation"))[at], at / 3 == at % 3, 1e-8,
                    "a loading");
    free_outcome(&result);
    cv_matrix_free(&matrix);
}

/* Ones on two diagonals have the singular values 2 cos(j pi / (2 n + 2)), crowded at the top. */
static void crowded_values_fall_back_to_gram(void **state) {
    enum {
        SIDE = 4097
    };
    cv_backend *backend = backend_for(state);
    cv_matrix matrix = orthogonal_columns(SIDE, 1, NULL, 0, 1);
    matrix.rows = SIDE + 1;
    for (int64_t at = 0; at < matrix.stored; at++) {
        cv_store(matrix.values, CV_FLOAT64, at, 1);
        matrix.column_indices[at] = (int32_t)(at / 2);
        matrix.row_offsets[(at + 1) / 2 + 1] = at + 1;
    }
    outcome result = run_stage(backend, &cv_pca_stage, &matrix, "--no-center");
    assert_string_equal(detail(&result, "method")->text, "gram");
    for (int at = 0; at < 2; at++)
        assert_near(((const double *)output(&result, "sdev"))[at] * sqrt(SIDE),
                    2 * cos((at + 1) * M_PI / (2 * SIDE + 2)), 1e-13, "a singular value");
    free_outcome(&result);
    cv_matrix_free(&matrix);
}

static void values_at_the_ends_of_float64_are_refused(void **state) {
    cv_backend *backend = backend_for(state);
    double huge[] = {1.5e308, 1.5e308, -1.5e308, -1.5e308, 0, 1};
    double tiny[] = {1e-310, 1, 3e-310, 2, 0, 4};
    cv_matrix matrix = cv_dense(huge, 3, 2);
    assert_refused(backend, &cv_pca_stage, &matrix, "", "overflow");
    matrix.values = tiny;
    assert_refused(backend, &cv_pca_stage, &matrix, "--scale", "the spread of column 1");
}

/* Z'Z v = lambda v holds for every component, with an offset column among sparse ones. */
static void lanczos_centers_implicitly(void **state) {
    enum {
        K = 3
    };
    cv_backend *backend = backend_for(state);
    cv_matrix counts = count_matrix(4100, 4150, 0.004);
    for (int64_t row = 0; row < counts.rows; row++) {
        for (int64_t column = row % 4 * 100; column < row % 4 * 100 + 60; column++)
            *entry(&counts, row, column) += (double)(3 + row % 4);
        *entry(&counts, row, 1000) += 1e8 + (double)(row % 4);
    }
    for (int sparse = 0; sparse < 2; sparse++) {
        cv_matrix input = recast(&counts, CV_FLOAT64, sparse);
        outcome result = run_stage(backend, &cv_pca_stage, &input, "--components 3");
        assert_string_equal(detail(&result, "method")->text, "lanczos");
        cv_matrix z = standardized(&counts, "", &result);
        check_scores(&z, K, &result);
        const double *scores = output(&result, "x");
        const double *sdev = output(&result, "sdev");
        double *images = allocate(z.columns * K, sizeof *images);
        for (int64_t row = 0; row < z.rows; row++)
            for (int64_t at = 0; at < z.columns * K; at++)
                images[at] += *entry(&z, row, at / K) * scores[row * K + at % K];
        for (int64_t at = 0; at < z.columns * K; at++)
            assert_near(images[at] / (double)(z.rows - 1) / pow(sdev[at % K], 2),
                        ((const double *)output(&result, "rotation"))[at], 1e-9, "an image");
        assert_true(sdev[K - 1] > 10); /* the planted groups, not the noise */
        free(images);
        free_outcome(&result);
        cv_matrix_free(&z);
        cv_matrix_free(&input);
    }
    cv_matrix_free(&counts);
}

static void many_blocks_repeat_and_equal_rows_score_equally(void **state) {
    enum {
        ROWS = 1100000,
        COLUMNS = 32,
        PERIOD = 1000
    };
    cv_backend *backend = backend_for(state);
    cv_matrix pattern = count_matrix(PERIOD, COLUMNS, 0.5);
    cv_matrix matrix = cv_dense(NULL, ROWS, COLUMNS);
    matrix.type = CV_FLOAT32;
    matrix.values = allocate(matrix.stored, sizeof(float));
    for (int64_t at = 0; at < matrix.stored; at++)
        cv_store(matrix.values, CV_FLOAT32, at, cv_value_at(&pattern, at % pattern.stored));
    outcome once = run_stage(cpu_backend(), &cv_pca_stage, &pattern, "");
    outcome first = run_stage(backend, &cv_pca_stage, &matrix, "");
    int threads = omp_get_max_threads();
    omp_set_num_threads(threads + 1);
    outcome second = run_stage(backend, &cv_pca_stage, &matrix, "");
    omp_set_num_threads(threads);
    assert_same_outputs(&first, &second);
    const double *scores = output(&first, "x");
    for (int at = 0; at < 2 * ROWS; at++)
        if (at < 2 * PERIOD)
            assert_near(scores[at], ((const double *)output(&once, "x"))[at], 1e-9, "a score");
        else
            assert_near(scores[at], scores[at - 2 * PERIOD], 0, "a repeated row's score");
    free_outcome(&once);
    free_outcome(&first);
    free_outcome(&second);
    cv_matrix_free(&pattern);
    cv_matrix_free(&matrix);
}

static void constant_data_has_no_variance_and_no_scale(void **state) {
    cv_backend *backend = backend_for(state);
    cv_matrix matrix = hard_matrix(ALL_EQUAL, 7, 3);
    outcome result = run_stage(backend, &cv_pca_stage, &matrix, "");
    cv_matrix z = standardized(&matrix, "", &result);
    check_scores(&z, 2, &result);
    assert_near(*(const double *)output(&result, "sdev"), 0, 0, "sdev");
    *entry(&matrix, 4, 0) = 1;
    assert_refused(backend, &cv_pca_stage, &matrix, "--scale --no-center",
                   "column 2 is constant (every value is 0.1)");
    assert_refused(backend, &cv_pca_stage, &matrix, "--components 4", "use 3 or fewer");
    free_outcome(&result);
    cv_matrix_free(&z);
    cv_matrix_free(&matrix);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        ON_CPU_AND_CUDA(tall_and_wide_match_the_svd),
        ON_CPU_AND_CUDA(hard_cases_match_the_svd),
        ON_CPU_AND_CUDA(only_ill_conditioning_costs_more_rounds),
        ON_CPU_AND_CUDA(lanczos_finds_repeated_dwarfed_and_null_values),
        ON_CPU_AND_CUDA(lanczos_stays_sharp_after_a_huge_component),
        ON_CPU_AND_CUDA(crowded_values_fall_back_to_gram),
        ON_CPU_AND_CUDA(values_at_the_ends_of_float64_are_refused),
        ON_CPU_AND_CUDA(lanczos_centers_implicitly),
        ON_CPU_AND_CUDA(many_blocks_repeat_and_equal_rows_score_equally),
        ON_CPU_AND_CUDA(constant_data_has_no_variance_and_no_scale),
    };
    return RUN_TESTS(tests);
}
