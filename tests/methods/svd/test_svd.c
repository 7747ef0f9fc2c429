/* svd against LAPACK's QR iteration, and against its own definition. */
#include <lapacke.h>

#include "support/methods/harness.h"

static double *lapack_values(const cv_matrix *dense) {
    cv_matrix copy = recast(dense, CV_FLOAT64, false);
    double *values = allocate(2 * dense->rows, sizeof *values);
    assert_int_equal(LAPACKE_dgesvd(LAPACK_COL_MAJOR, 'N', 'N', (int)copy.columns, (int)copy.rows,
                                    copy.values, (int)copy.columns, values, NULL, 1, NULL, 1,
                                    values + dense->rows),
                     0);
    cv_matrix_free(&copy);
    return values;
}

static void assert_orthonormal(const double *vectors, int64_t length, int64_t count) {
    for (int64_t pair = 0; pair < count * count; pair++) {
        double product = 0;
        for (int64_t at = 0; at < length; at++)
            product += vectors[at * count + pair / count] * vectors[at * count + pair % count];
        assert_near(product, pair / count == pair % count, 1e-13, "a product of two vectors");
    }
}

static void check_svd(cv_backend *backend, const cv_matrix *dense, const cv_matrix *input) {
    int64_t side = cv_min(dense->rows, dense->columns);
    double *expected = lapack_values(dense);
    outcome result = run_stage(backend, &cv_svd_stage, input, "");
    outcome again = run_stage(backend, &cv_svd_stage, input, "");
    outcome bare = run_stage(backend, &cv_svd_stage, input, "--nu 0 --nv 0");
    const double *d = output(&result, "d");
    const double *u = output(&result, "u");
    const double *v = output(&result, "v");
    assert_same_outputs(&result, &again);
    assert_int_equal(bare.step.outputs.count, 1);
    for (int64_t at = 0; at < side; at++) {
        assert_near(d[at], expected[at], 1e-13 * expected[0], "a singular value");
        assert_near(((const double *)output(&bare, "d"))[at], expected[at], 1e-13 * expected[0],
                    "a singular value alone");
        assert_true(d[at] >= 0 && (at == 0 || d[at] <= d[at - 1]));
    }
    assert_orthonormal(u, dense->rows, side);
    assert_orthonormal(v, dense->columns, side);
    for (int64_t at = 0; at < dense->stored; at++) {
        double sum = 0;
        for (int64_t term = 0; term < side; term++)
            sum += u[at / dense->columns * side + term] * d[term] *
                   v[at % dense->columns * side + term];
        assert_near(sum, ((double *)dense->values)[at], 1e-13 * expected[0], "an entry of UDV'");
    }
    free_outcome(&result);
    free_outcome(&again);
    free_outcome(&bare);
    free(expected);
}

/* Orthonormal columns. */
static cv_matrix random_basis(int64_t rows, int64_t columns, uint64_t seed) {
    cv_matrix basis = gaussian_matrix(rows, columns, seed);
    double *reflectors = allocate(columns, sizeof *reflectors);
    LAPACKE_dgeqrf(LAPACK_ROW_MAJOR, (int)rows, (int)columns, basis.values, (int)columns,
                   reflectors);
    LAPACKE_dorgqr(LAPACK_ROW_MAJOR, (int)rows, (int)columns, (int)columns, basis.values,
                   (int)columns, reflectors);
    free(reflectors);
    return basis;
}

static cv_matrix conditioned(int64_t rows, int64_t columns, double condition, double scale) {
    int64_t side = cv_min(rows, columns);
    cv_matrix left = random_basis(rows, side, 1);
    cv_matrix right = random_basis(columns, side, 2);
    cv_matrix matrix = cv_dense(allocate(rows * columns, sizeof(double)), rows, columns);
    for (int64_t term = 0; term < side; term++) {
        double value = scale * pow(condition, -(double)term / (double)(side - 1));
        for (int64_t at = 0; at < matrix.stored; at++)
            ((double *)matrix.values)[at] +=
                *entry(&left, at / columns, term) * *entry(&right, at % columns, term) * value;
    }
    cv_matrix_free(&left);
    cv_matrix_free(&right);
    return matrix;
}

static void ill_conditioned_values_match_lapack(void **state) {
    cv_backend *backend = backend_for(state);
    const double cases[][4] = {{300, 60, 1e12, 1},   {50, 400, 1e12, 1}, {150, 150, 1e12, 1},
                               {90, 80, 1e30, 1},    {70, 40, 1, 1},     {40, 30, 1e6, 1e300},
                               {30, 40, 1e6, 1e-300}};
    for (int at = 0; at < COUNT_OF(cases); at++) {
        cv_matrix matrix =
            conditioned((int64_t)cases[at][0], (int64_t)cases[at][1], cases[at][2], cases[at][3]);
        check_svd(backend, &matrix, &matrix);
        cv_matrix_free(&matrix);
    }
}

/* These have empty rows and columns, and the last is all zeros. */
static void every_form_and_rank_decomposes(void **state) {
    cv_backend *backend = backend_for(state);
    const double cases[][3] = {{1, 1, 1}, {1, 9, 0.5}, {9, 1, 0.5}, {40, 33, 0.03}, {5, 4, 0}};
    for (int at = 0; at < COUNT_OF(cases) * FORMS; at++) {
        const double *shape = cases[at / FORMS];
        cv_matrix dense = count_matrix((int64_t)shape[0], (int64_t)shape[1], shape[2]);
        cv_matrix input = in_form(&dense, at % FORMS);
        check_svd(backend, &dense, &input);
        cv_matrix_free(&input);
        cv_matrix_free(&dense);
    }
}

static void fewer_vectors_are_the_leading_ones_with_fixed_signs(void **state) {
    cv_backend *backend = backend_for(state);
    cv_matrix matrix = cv_dense((double[]){0, -2, 0, 5, 0, 0}, 2, 3);
    outcome result = run_stage(backend, &cv_svd_stage, &matrix, "--nu 2 --nv 1");
    cv_matrix u = cv_dense((double *)output(&result, "u"), 2, 2);
    cv_matrix v = cv_dense((double *)output(&result, "v"), 3, 1);
    assert_matrix(&u, &(cv_matrix){2, 2, 4, .values = (double[]){0, -1, 1, 0}}, 1e-15);
    assert_matrix(&v, &(cv_matrix){3, 1, 3, .values = (double[]){1, 0, 0}}, 1e-15);
    assert_false(signbit(*entry(&v, 1, 0)) || signbit(*entry(&v, 2, 0)));
    free_outcome(&result);
    assert_refused(backend, &cv_svd_stage, &matrix, "--nv 3", "is 2 x 3; use 2 or fewer");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        ON_CPU_AND_CUDA(ill_conditioned_values_match_lapack),
        ON_CPU_AND_CUDA(every_form_and_rank_decomposes),
        ON_CPU_AND_CUDA(fewer_vectors_are_the_leading_ones_with_fixed_signs),
    };
    return RUN_TESTS(tests);
}
