/* The singular value decomposition of the whole matrix, without centring. */
#include "base/counted.h"
#include "methods/shared/matrix/matrix.h"
#include "methods/shared/ties/ties.h"
#include "methods/svd/operations.h"

enum {
    NU,
    NV,
};

static const cv_option options[] = {
    [NU] = {"--nu", CV_OPTION_WHOLE, "N", NULL, "left vectors to keep; default: all"},
    [NV] = {"--nv", CV_OPTION_WHOLE, "N", NULL, "right vectors to keep; default: all"},
    {0},
};

/* LAPACK counts its workspace of some 4 * side^2 values in 32 bits. */
enum {
    LARGEST_SIDE = 23000
};

static const char use_pca[] = "'pca --no-center' finds the leading vectors of larger matrices";

static bool is_too_large(int64_t rows, int64_t columns) {
    return cv_min(rows, columns) > LARGEST_SIDE || rows * columns > INT32_MAX;
}

static int64_t vectors_wanted(const cv_step *step, int option, int64_t side) {
    const cv_value *value = &step->values[option];
    if (value->given && value->count > side)
        cv_reject(step->backend,
                  "%s is %" PRId64 " but the matrix is %" PRId64 " x %" PRId64 "; use %" PRId64
                  " or fewer",
                  options[option].name, value->count, step->rows.count, step->columns.count, side);
    return value->given ? value->count : side;
}

/* A lasting float64 copy with the shorter side in rows, over 2^exponent to keep squares finite. */
static cv_matrix wide_copy(cv_backend *backend, const cv_matrix *matrix, int *exponent) {
    cv_matrix dense = cv_new_dense(backend, matrix->rows, matrix->columns, CV_FLOAT64, use_pca);
    cv_value_summary summary = cv_summarize_values(backend, matrix);
    double largest = cv_largest_magnitude(&summary);
    *exponent = largest > 0 ? ilogb(largest) : 0;
    double divisor = ldexp(1, *exponent);
    cv_matrix operand = cv_resident_number(backend, divisor);
    CV_RUN(backend, expand, matrix, 0, (cv_standardization){0}, &dense);
    CV_RUN(backend, operate, &dense, CV_DIVIDE, &operand, dense.values);
    if (matrix->rows <= matrix->columns)
        return dense;
    cv_matrix wide = {0};
    CV_RUN(backend, transpose, &dense, &wide);
    cv_matrix_release(backend, &dense);
    return wide;
}

static void output_vectors(cv_step *step, const char *name, cv_axis axis, double *vectors,
                           int64_t count) {
    if (count == 0)
        return;
    double *out = cv_resident_output(step, name, cv_table_of(axis, cv_numbered_axis("SVD", count)));
    cv_transpose_into(step->backend, cv_dense(vectors, count, axis.count), out);
}

static void run(cv_step *step) {
    cv_backend *backend = step->backend;
    int64_t rows = step->rows.count;
    int64_t columns = step->columns.count;
    int64_t side = cv_min(rows, columns);
    int64_t nu = vectors_wanted(step, NU, side);
    int64_t nv = vectors_wanted(step, NV, side);
    if (is_too_large(rows, columns))
        cv_reject(backend,
                  "the matrix is %" PRId64 " x %" PRId64
                  ", but svd takes a shorter side of at most %d and under 2^31 values; %s",
                  rows, columns, LARGEST_SIDE, use_pca);
    if (!cv_ok(backend))
        return;

    int exponent = 0;
    cv_matrix wide = wide_copy(backend, step->matrix, &exponent);
    double *values = cv_host_output(step, "d", cv_list_of(cv_numbered_axis("SVD", side)));
    double *left = nu + nv ? cv_scratch(backend, side * rows, sizeof *left) : NULL;
    double *right = nu + nv ? cv_scratch(backend, side * columns, sizeof *right) : NULL;
    CV_RUN_IN(backend, svd, decompose, &wide, values, rows <= columns ? left : right,
              rows <= columns ? right : left);
    cv_matrix_release(backend, &wide);
    if (!cv_ok(backend))
        return;
    for (int64_t at = 0; at < side; at++)
        values[at] = ldexp(values[at], exponent);
    if (isinf(values[0]))
        cv_reject(backend, "the largest singular value overflows float64; scale the input down");
    cv_set_outcome(step, "%s, the largest %.6g", cv_counted(side, "singular value").text,
                   values[0]);
    if (!left)
        return;

    cv_matrix signs = cv_dense(cv_scratch(backend, side, sizeof(double)), side, 1);
    cv_matrix partners = cv_dense(left, nu, rows);
    CV_RUN(backend, fix_signs, right, side, columns, signs.values);
    CV_RUN(backend, operate, &partners, CV_MULTIPLY, &signs, left);
    output_vectors(step, "u", step->rows, left, nu);
    output_vectors(step, "v", step->columns, right, nv);
}

static cv_memory_need estimate_memory(const cv_value *values, cv_forecast *forecast) {
    const int64_t side = cv_min(forecast->rows, forecast->columns);
    if (is_too_large(forecast->rows, forecast->columns))
        return (cv_memory_need){0};
    const bool has_vectors =
        !values[NU].given || !values[NV].given || values[NU].count + values[NV].count > 0;
    const int64_t vectors = has_vectors ? side * (forecast->rows + forecast->columns) : 0;
    const int64_t doubles = forecast->rows * forecast->columns + vectors;
    return (cv_memory_need){forecast->bytes + (double)doubles * sizeof(double), "the decomposition",
                            "find the leading vectors with 'pca --no-center'"};
}

static bool is_equivalent(const cv_rerun *rerun, const cv_array *fresh) {
    const cv_array_pair u = cv_find_pair(rerun, "u");
    const cv_array_pair v = cv_find_pair(rerun, "v");
    const bool by_u = !v.fresh || (u.fresh && u.fresh->shape[1] > v.fresh->shape[1]);
    const cv_factors factors = {cv_find_pair(rerun, "d"), by_u ? u : v, by_u ? v : u, false};
    return fresh->rank == 2 && cv_turns_among_ties(rerun, factors);
}

static const cv_output outputs[] = {
    {.name = "d"},
    {.name = "u", .title = "Left singular vectors", .axis_title = "Singular vector"},
    {.name = "v"},
    {0},
};

const cv_stage cv_svd_stage = {
    .name = "svd",
    .summary = "singular values and vectors",
    .description =
        "Decomposes the matrix as U D V', without centring it, as accurately as LAPACK.\n"
        "It finds every singular value, on a dense copy. In each column of V, the entry of\n"
        "largest magnitude is positive.",
    .options = options,
    .needs = CV_NEEDS_ALGEBRA,
    .outputs = outputs,
    .main_output = "d",
    .describes_rows = true,
    .estimate_memory = estimate_memory,
    .run = run,
    .is_equivalent = is_equivalent,
};
