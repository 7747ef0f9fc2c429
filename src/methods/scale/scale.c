/* Gives each column unit variance, after regressing covariates out of it. The result is dense, so
 * it is always a lazy matrix, whose blocks are made when they are read. */
#include <float.h>

#include "base/counted.h"
#include "methods/scale/design.h"
#include "methods/scale/operations.h"
#include "methods/shared/matrix/matrix.h"
#include "methods/shared/standardize/column_plan.h"
#include "methods/stage/model.h"

enum {
    MAX_VALUE,
    REGRESS,
};

static const cv_option options[] = {
    [MAX_VALUE] = {"--max-value", CV_OPTION_POSITIVE, "LIMIT", NULL,
                   "clip the result to between -LIMIT and LIMIT"},
    [REGRESS] = {CV_REGRESS_FLAG, CV_OPTION_TEXT, "A[,B]", NULL,
                 "the annotations to regress out first"},
    {0},
};

/* Residuals under this share of a column's spread are what rounding leaves of an exact fit. */
static const double least_residual = 1e-9;

static const char *covariates_of(const cv_value *values) {
    return values[REGRESS].given ? values[REGRESS].text : NULL;
}

static void check_annotations(cv_step *step) {
    if (covariates_of(step->values))
        cv_check_group_keys(step, covariates_of(step->values), CV_REGRESS_FLAG);
}

static double limit_of(const cv_value *values) {
    return values[MAX_VALUE].given ? values[MAX_VALUE].number : INFINITY;
}

static cv_matrix scale_block(cv_backend *backend, const cv_lazy_step *step, const cv_matrix *block,
                             CV_UNUSED int64_t first) {
    cv_scaling how = *(const cv_scaling *)step->argument;
    how.covariates = step->row_data;
    const cv_matrix dense =
        cv_dense(cv_alloc(backend, block->rows * block->columns, sizeof(double)), block->rows,
                 block->columns);
    CV_RUN_IN(backend, scale, scale_rows, block, how, dense.values);
    return dense;
}

/* The coefficients and the factors are on the host. */
static cv_matrix scale_later(const cv_step *step, const cv_design *design,
                             const double *coefficients, const double *factors, double limit) {
    cv_backend *backend = step->backend;
    const int64_t columns = step->matrix->columns;
    double *table = cv_alloc(backend, (design->terms + 1) * columns, sizeof *table);
    if (!table)
        return (cv_matrix){0};
    CV_RUN(backend, upload, table, factors, columns * sizeof *table);
    CV_RUN(backend, upload, table + columns, coefficients, design->terms * columns * sizeof *table);
    const cv_scaling how = {design->categories, design->numbers, design->terms, NULL,
                            table + columns,    table,           limit};
    const cv_lazy_step later = {scale_block,
                                &how,
                                sizeof how,
                                table,
                                .makes_dense = true,
                                .row_data = design->values,
                                .row_bytes = (how.categories + how.numbers) * sizeof(double)};
    cv_matrix next = cv_lazy_after(backend, step->matrix, NULL, 0, later);
    cv_free(backend, table);
    next.type = CV_FLOAT64;
    next.stored = next.rows * next.columns;
    return next;
}

static int64_t invert_spreads(const cv_column_plan *plan, int64_t columns, double *factors) {
    int64_t constant = 0;
    for (int64_t column = 0; column < columns; column++) {
        factors[column] = plan->scale[column] > 0 ? 1 / plan->scale[column] : 0;
        constant += factors[column] == 0;
    }
    return constant;
}

/* Turns the plan's centres and spreads into those of the residuals. They are measured in units of
 * the old spreads, in which their squares cannot overflow. */
static void measure_residuals(cv_step *step, const cv_design *design, const double *coefficients,
                              const cv_column_plan *plan, double *factors) {
    cv_backend *backend = step->backend;
    const double rows = (double)step->rows.count;
    invert_spreads(plan, step->columns.count, factors);
    cv_matrix residuals = scale_later(step, design, coefficients, factors, INFINITY);
    const cv_moments *moments =
        cv_ok(backend) ? cv_column_moments(backend, &residuals, (cv_measure){0}) : NULL;
    cv_matrix_release(backend, &residuals);
    for (int64_t column = 0; moments && column < step->columns.count && cv_ok(backend); column++) {
        const cv_moments own = moments[column];
        const double share = sqrt(fmax(own.squares - own.sum * own.sum / rows, 0) / (rows - 1));
        const double spread = share * plan->scale[column];
        const bool is_noise = share <= least_residual || !isnormal(spread) ||
                              spread <= 2 * DBL_EPSILON * fabs(plan->center[column]);
        if (!isfinite(own.squares))
            cv_reject(backend,
                      "the fit of %s overflows float64; rescale the input or the covariates",
                      cv_column_place(step, column).text);
        plan->scale[column] = is_noise ? 0 : spread;
        plan->center[column] = 0;
    }
}

static void warn_of_redundancy(cv_step *step, const cv_design *design) {
    const char *names = "";
    for (int place = 0; place < design->categories + design->numbers; place++)
        if (design->covariates[place].is_redundant)
            names = cv_arena_format(&step->arena, "%s%s'%.100s'", names, *names ? ", " : "",
                                    design->covariates[place].name);
    if (*names)
        cv_warn(step,
                "left %.300s out of the fit, as constant or collinear with the other covariates",
                names);
}

/* Returns the coefficients. */
static const double *regress(cv_step *step, cv_design *design, const cv_column_plan *plan,
                             double *factors) {
    const cv_axis terms = cv_term_axis(step, design);
    double *coefficients = cv_host_output(step, "coefficients", cv_table_of(terms, step->columns));
    double *means = cv_host_output(step, "covariate_mean", cv_list_of(terms));
    if (!cv_ok(step->backend))
        return NULL;
    memset(means, 0, design->terms * sizeof *means);
    for (int place = design->categories; place < design->categories + design->numbers; place++)
        means[design->covariates[place].first] = design->covariates[place].mean;
    cv_regress(step->backend, step->matrix, design, plan->center, coefficients);
    measure_residuals(step, design, coefficients, plan, factors);
    warn_of_redundancy(step, design);
    return coefficients;
}

static void describe(cv_step *step, const cv_design *design, int64_t constant) {
    cv_arena *arena = &step->arena;
    int covariates = 0;
    for (int place = 0; place < design->categories + design->numbers; place++)
        covariates += !design->covariates[place].is_redundant;
    cv_add_count(step, "constant_features", (double)constant);
    cv_set_outcome(step, "scaled %s to unit variance%s%s%s",
                   cv_counted(step->columns.count - constant, "column").text,
                   covariates ? cv_arena_format(arena, " after regressing out %s",
                                                cv_counted(covariates, "covariate").text)
                              : "",
                   step->values[MAX_VALUE].given ? cv_arena_format(arena, ", clipped at %.15g",
                                                                   step->values[MAX_VALUE].number)
                                                 : "",
                   constant ? cv_arena_format(arena, "; set %s to 0",
                                              cv_counted(constant, "constant column").text)
                            : "");
}

static void run(cv_step *step) {
    const int64_t columns = step->columns.count;
    if (step->rows.count < 2)
        cv_reject(step->backend, "scale needs at least 2 rows but the matrix has 1");
    cv_design design = cv_read_design(step, covariates_of(step->values));
    cv_column_plan plan = {.centered = true, .scaled = true, .allows_constant = true};
    plan.center = cv_host_output(step, "mean", cv_list_of(step->columns));
    plan.scale = cv_host_output(step, "std", cv_list_of(step->columns));
    double *factors = cv_host_output(step, "factor", cv_list_of(step->columns));
    cv_plan_columns(step, &plan);
    const double *coefficients =
        design.terms > 1 ? regress(step, &design, &plan, factors) : plan.center;
    if (!cv_ok(step->backend))
        return;
    describe(step, &design, invert_spreads(&plan, columns, factors));
    for (int64_t column = 0; column < columns; column++)
        plan.scale[column] = factors[column] > 0 ? plan.scale[column] : 1; /* as scanpy has it */
    step->next = scale_later(step, &design, coefficients, factors, limit_of(step->values));
}

static cv_memory_need estimate_memory(const cv_value *values, cv_forecast *forecast) {
    const cv_memory_need need = cv_moments_need(forecast);
    *forecast = cv_dense_forecast(forecast->rows, forecast->columns, CV_FLOAT64);
    return values[REGRESS].given ? cv_greater_need(need, cv_moments_need(forecast)) : need;
}

typedef struct {
    const cv_value *values;
    const cv_array *coefficients;
    const cv_array *factors;
    const cv_array *covariate_means; /* NULL without covariates */
} fitted_scale;

static void scale_new_rows(cv_step *step, const void *state) {
    const fitted_scale *fitted = state;
    const cv_design design =
        cv_match_design(step, covariates_of(fitted->values), fitted->covariate_means);
    step->next = scale_later(step, &design, fitted->coefficients->data, fitted->factors->data,
                             limit_of(fitted->values));
    if (cv_ok(step->backend))
        cv_require_finite(
            step, "the new rows are far off the scale of the model's, so check their units");
}

static void replay(cv_model *model, const cv_call *call) {
    fitted_scale found = {call->values, .factors = cv_model_array(model, call, "factor", 1, 0)};
    if (!covariates_of(call->values)) {
        found.coefficients = cv_model_array(model, call, "mean", 1, 0);
    } else if ((found.coefficients = cv_model_array(model, call, "coefficients", 2, 1))) {
        cv_model along_terms = *model;
        along_terms.columns = found.coefficients->shape[0];
        found.covariate_means = cv_model_array(&along_terms, call, "covariate_mean", 1, 0);
    }
    fitted_scale *fitted = cv_model_add(model, call, scale_new_rows, sizeof *fitted);
    if (fitted)
        *fitted = found;
}

static const cv_output outputs[] = {
    {.name = "mean", .anndata_key = "mean"},
    {.name = "std", .anndata_key = "std"},
    {.name = "factor"},
    {.name = "coefficients"},
    {.name = "covariate_mean"},
    {0},
};

static const cv_phrase methods[] = {
    {.text = "Each {gene} was centred and scaled to unit variance"},
    {.text = " after regressing out {regress}", .when = "regress"},
    {.text = ", and clipped at ±{max_value}", .when = "max_value"},
    {0},
};

const cv_stage cv_scale_stage = {
    .name = "scale",
    .summary = "give each column unit variance, after regressing out covariates",
    .description =
        "Centres each column, or takes its least-squares residuals on the covariates,\n"
        "and divides by the standard deviation. A constant column becomes 0. The result\n"
        "is dense, but pca and the outputs take it a block at a time.",
    .options = options,
    .methods = methods,
    .expects = cv_expects_logarithms,
    .streams = true,
    .outputs = outputs,
    .effect = CV_MAKES_VALUES,
    .saves_input = 1 << CV_EXPRESSION,
    .check_annotations = check_annotations,
    .estimate_memory = estimate_memory,
    .run = run,
    .replay = replay,
};
