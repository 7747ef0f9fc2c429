/* Principal components.
 *
 * Both solvers work on Z'Z, which squares the condition number. So a round's components are
 * accepted only while rounding cannot have turned them, and the rest are solved again with the
 * accepted ones projected out of Z. That reaches the accuracy of an SVD; most data needs one
 * round. */
#include <float.h>

#include "base/counted.h"
#include "methods/pca/pca.h"
#include "methods/shared/ties/ties.h"
#include "methods/stage/uns.h"

enum {
    COMPONENTS,
    NO_CENTER,
    SCALE,
    PRECISION,
    OR_FEWER,
};

static const cv_option options[] = {
    [COMPONENTS] = {"--components", CV_OPTION_COUNT, "N", "2", "how many to keep"},
    [NO_CENTER] = {"--no-center", CV_OPTION_FLAG, NULL, NULL, "do not subtract the column means"},
    [SCALE] = {"--scale", CV_OPTION_FLAG, NULL, NULL, "divide columns by their standard deviation"},
    [PRECISION] = {"--precision", CV_OPTION_CHOICE, "double|single", "double",
                   "of the Gram matrix; single suits GPUs with slow float64"},
    [OR_FEWER] = {"--or-fewer", CV_OPTION_FLAG, NULL, NULL,
                  "keep fewer if the matrix has too few rows or columns"},
    {0},
};

enum {
    LARGEST_GRAM = 4096,
    LARGEST_FALLBACK_GRAM = 16384, /* for eigenvalues too crowded for Lanczos */
    RESTARTS_BEFORE_FALLBACK = 50,
    MAX_RESTARTS = 1000,
    SIDE_PER_COMPONENT = 12, /* with less, a Lanczos basis would be as large as the Gram matrix */
};

static const double angle_tolerance = 5e-9;
static const double tie_width = 2e-6;    /* eigenvalues this close share their vectors' span */
static const double single_range = 1e-3; /* of the first eigenvalue: smaller ones need float64 */

/* How many of the round's first `count` pairs rounding has left intact; at least one. */
static int64_t reliable_pairs(const cv_eigen_round *round, int64_t count, cv_type precision) {
    const double *values = round->values + round->found;
    /* What is left is rounding noise, in which any orthonormal vectors are as good as others. */
    if (values[0] <= round->values[0] * CV_NULL_EIGENVALUE)
        return count;
    int64_t pair = 1;
    for (; pair < count; pair++) {
        double next = pair + 1 < round->wanted ? values[pair + 1] : 0;
        double gap = fmax(values[pair] - next, tie_width * values[pair]);
        if (precision == CV_FLOAT32 ? values[pair] < single_range * values[0]
                                    : gap * angle_tolerance < DBL_EPSILON / 2 * values[0])
            break;
    }
    return pair;
}

/* Returns the loadings, one per row, and puts the eigenvalues of Z'Z in `values`. NULL if Lanczos
 * gave up where a Gram matrix can take over. */
static double *find_loadings(cv_step *step, const cv_standardized *z, bool by_gram,
                             double *values) {
    cv_backend *backend = step->backend;
    int64_t columns = z->matrix->columns;
    int64_t components = step->next_columns.count;
    int64_t side = cv_min(z->matrix->rows, columns);
    bool has_fallback = side <= LARGEST_FALLBACK_GRAM;
    int max_restarts = has_fallback ? RESTARTS_BEFORE_FALLBACK : MAX_RESTARTS;
    bool single = by_gram && step->values[PRECISION].choice == 1;
    cv_eigen_round round = {.length = by_gram ? side : columns};
    round.values = values;
    round.vectors = cv_scratch(backend, (components + 1) * round.length, sizeof(double));
    cv_lanczos_effort effort = {0};
    int rounds = 0;
    for (; round.found < components && cv_ok(backend); rounds++) {
        cv_type precision = single ? CV_FLOAT32 : CV_FLOAT64;
        round.wanted = cv_min(components + 1, side) - round.found;
        if (by_gram) {
            cv_gram_round(z, precision, &round);
        } else if (!cv_lanczos_round(z, &round, max_restarts, &effort)) {
            if (!has_fallback)
                cv_reject(
                    backend,
                    "the components are too nearly tied to separate in %" PRId64 " passes "
                    "(relative residual %.2g); ask for more --components, or keep fewer columns",
                    effort.products, effort.residual);
            return NULL;
        }
        int64_t accepted = reliable_pairs(&round, components - round.found, precision);
        /* Projecting out a float32 vector would leave its error to swamp what remains. */
        if (single && accepted < components)
            single = false;
        else
            round.found += accepted;
        if (round.found > accepted)
            CV_RUN(backend, orthonormalize, round.vectors, round.found, round.length);
    }
    cv_add_text(step, "method", by_gram ? "gram" : "lanczos");
    cv_add_text(step, "precision", single ? "single" : "double");
    cv_add_count(step, "rounds", rounds);
    if (single && cv_ok(backend))
        cv_add_count(step, "estimated_sdev_error",
                     FLT_EPSILON * values[0] / fmax(values[components - 1], DBL_MIN));
    if (!by_gram) {
        cv_add_count(step, "passes", (double)effort.products);
        cv_add_count(step, "relative_residual", effort.residual);
    }

    double *loadings = round.vectors;
    if (round.length != columns) {
        loadings = cv_scratch(backend, components * columns, sizeof *loadings);
        cv_gram_to_columns(z, round.vectors, components, loadings);
        CV_RUN(backend, orthonormalize, loadings, components, columns);
    }
    CV_RUN(backend, fix_signs, loadings, components, columns, NULL);
    return loadings;
}

static int64_t count_components(cv_step *step) {
    const int64_t wanted = step->values[COMPONENTS].count;
    int64_t rows = step->matrix->rows;
    int64_t columns = step->matrix->columns;
    int64_t most = cv_min(rows - 1, columns);
    if (rows < 2 || columns < 2)
        cv_reject(step->backend,
                  "pca needs at least 2 rows and 2 columns but the matrix is %" PRId64
                  " x %" PRId64,
                  rows, columns);
    if (wanted <= most)
        return wanted;
    if (!step->values[OR_FEWER].given)
        cv_reject(step->backend,
                  "--components is %" PRId64 " but the matrix is %" PRId64 " x %" PRId64
                  "; use %" PRId64 " or fewer",
                  wanted, rows, columns, most);
    cv_warn(step,
            "kept %s rather than %" PRId64 ", because the matrix is only %" PRId64 " x %" PRId64,
            cv_counted(most, "component").text, wanted, rows, columns);
    cv_resolve(step, COMPONENTS, (cv_value){.count = most});
    return most;
}

static bool suits_gram(int64_t rows, int64_t columns, int64_t components) {
    const int64_t side = cv_min(rows, columns);
    return side <= LARGEST_GRAM || side < SIDE_PER_COMPONENT * components;
}

static void run(cv_step *step) {
    cv_backend *backend = step->backend;
    int64_t rows = step->matrix->rows;
    int64_t columns = step->matrix->columns;
    const int64_t components = count_components(step);
    if (!cv_ok(backend))
        return;

    step->next_columns = cv_numbered_axis("PC", components);
    cv_array per_component = cv_list_of(step->next_columns);
    cv_array per_column = cv_list_of(step->columns);
    cv_column_plan plan = {.centered = !step->values[NO_CENTER].given,
                           .scaled = step->values[SCALE].given};
    double *scores = cv_scores_output(step, "x");
    double *rotation =
        cv_resident_output(step, "rotation", cv_table_of(step->columns, step->next_columns));
    double *sdev = cv_host_output(step, "sdev", per_component);
    plan.center = cv_host_output(step, "center", per_column);
    plan.scale = cv_host_output(step, "scale", per_column);
    double *ratio = cv_host_output(step, "variance_ratio", per_component);
    double *values = cv_host_scratch(backend, components + 1, sizeof *values);

    const bool by_gram = suits_gram(rows, columns, components);
    step->tolerance = step->values[PRECISION].choice == 1 ? 1e-3 : 0;
    cv_plan_columns(step, &plan);
    cv_standardized z = cv_apply_plan(backend, step->matrix, &plan);
    double *loadings = by_gram ? NULL : find_loadings(step, &z, false, values);
    if (!loadings)
        loadings = find_loadings(step, &z, true, values);
    cv_transpose_into(backend, cv_dense(loadings, components, columns), rotation);
    step->next = cv_project_rows(backend, step->matrix, plan, rotation, components, scores);
    if (!cv_ok(backend))
        return;

    double value = INFINITY;
    double explained = 0;
    for (int64_t component = 0; component < components; component++) {
        value = fmin(value, fmax(values[component], 0));
        sdev[component] = ldexp(sqrt(value / (double)(rows - 1)), plan.exponent);
        ratio[component] = plan.squares > 0 ? value / plan.squares : 0;
        explained += ratio[component];
    }
    cv_set_outcome(step, "%s with %.1f%% of the variance", cv_counted(components, "component").text,
                   100 * explained);
}

static cv_memory_need solver_need(const cv_forecast *input, int64_t components, cv_type precision) {
    const char *remedy = "keep fewer columns, as with hvg --features";
    const double rotation = (double)input->columns * (double)components * sizeof(double);
    const cv_eigen_round round = {input->columns, .wanted = components + 1};
    if (!suits_gram(input->rows, input->columns, components))
        return (cv_memory_need){rotation + cv_lanczos_bytes(&round), "the Lanczos basis", remedy};
    /* A wide matrix's loadings are transposed twice on their way to the output. */
    const cv_memory_need loadings = {input->columns > input->rows ? 4 * rotation : 0,
                                     "finding the loadings", remedy};
    return cv_greater_need(
        (cv_memory_need){rotation + cv_gram_bytes(input, precision), "the Gram matrix", remedy},
        loadings);
}

static cv_memory_need estimate_memory(const cv_value *values, cv_forecast *forecast) {
    const cv_forecast input = *forecast;
    /* While the columns are unknown, so is the count that --or-fewer leaves. */
    const int64_t most = values[OR_FEWER].given ? cv_min(input.rows - 1, input.columns) : INT64_MAX;
    const int64_t components = cv_max(cv_min(values[COMPONENTS].count, most), 1);
    const bool is_refused =
        components >= input.rows || (input.columns > 0 && components > input.columns);
    *forecast = cv_dense_forecast(is_refused ? 0 : input.rows, components, CV_FLOAT64);
    if (is_refused || input.columns < 2)
        return (cv_memory_need){0};
    return cv_greater_need(
        solver_need(&input, components, values[PRECISION].choice ? CV_FLOAT32 : CV_FLOAT64),
        cv_moments_need(&input));
}

/* The default suits a plot, but not a search or a clustering. */
static const char *advise(const cv_call *chain, int position, int length, cv_arena *arena) {
    for (int i = position + 1; i < length && !chain[position].values[COMPONENTS].given; i++) {
        const cv_stage *later = chain[i].stage;
        if (later == chain[position].stage)
            break;
        if (later->needs & CV_NEEDS_SEARCH && later->effect == CV_KEEPS_MATRIX)
            return cv_arena_format(arena,
                                   "%s runs on pca's default of 2 components; give pca "
                                   "--components, commonly 20 to 50",
                                   later->name);
    }
    return NULL;
}

static bool is_equivalent(const cv_rerun *rerun, const cv_array *fresh) {
    const cv_factors factors = {cv_find_pair(rerun, "sdev"), cv_find_pair(rerun, "rotation"),
                                cv_find_pair(rerun, "x"), true};
    return fresh->rank == 2 && cv_turns_among_ties(rerun, factors);
}

static void add_variances(cv_uns *uns, const cv_array *sdev) {
    if (sdev->type != CV_FLOAT64 || sdev->rank != 1)
        return;
    const double *deviations = sdev->data;
    double *variances = cv_arena_alloc(uns->arena, sdev->shape[0], sizeof *variances);
    for (int64_t i = 0; variances && i < sdev->shape[0]; i++)
        variances[i] = deviations[i] * deviations[i];
    uns->put_numbers(uns, "*/variance", variances, sdev->shape[0]);
}

static void add_parameters(cv_uns *uns, CV_UNUSED const cv_array *rotation) {
    if (!uns->values)
        return;
    uns->put_flag(uns, "*/params/zero_center", !uns->values[NO_CENTER].given);
    uns->put_flag(uns, "*/params/use_highly_variable", uns->mask_key != NULL);
    if (uns->mask_key)
        uns->put_text(uns, "*/params/mask_var", uns->mask_key);
    uns->is_projection = !uns->values[SCALE].given;
}

static const cv_output outputs[] = {
    {.name = "x",
     .kind = CV_SCORES,
     .anndata_key = "X_*",
     .title = "Principal components",
     .axis_title = "PC"},
    {.name = "rotation", .anndata_key = "PCs", .add_to_uns = add_parameters},
    {.name = "sdev", .add_to_uns = add_variances},
    {.name = "center"},
    {.name = "scale"},
    {.name = "variance_ratio", .kind = CV_VARIANCE_SHARES},
    {0},
};

static const cv_phrase methods[] = {
    {.text = "The data were reduced to {components} principal components"},
    {.text = ", without centring", .when = "no_center"},
    {.text = ", with each {gene} scaled to unit variance", .when = "scale"},
    {0},
};

const cv_stage cv_pca_stage = {
    .name = "pca",
    .summary = "principal components; the scores become the matrix",
    .description =
        "Centres the columns and finds the leading principal components, to the accuracy\n"
        "of a float64 SVD. Sparse input stays sparse. In each loading, the entry of\n"
        "largest magnitude is positive.",
    .options = options,
    .methods = methods,
    .needs = CV_NEEDS_ALGEBRA,
    .streams = true,
    .outputs = outputs,
    .describes_rows = true,
    .effect = CV_MAKES_SCORES,
    .saves_input = 1 << CV_EXPRESSION | 1 << CV_PRE_PCA,
    .advise = advise,
    .estimate_memory = estimate_memory,
    .run = run,
    .replay = cv_replay_pca,
    .is_equivalent = is_equivalent,
};
