/* t-SNE (van der Maaten and Hinton, 2008) with the sparse affinities of van der Maaten (2014) and
 * the learning rate of Belkina et al. (2019). The schedule is Rtsne's, and as there the gradient
 * lacks its factor 4. docs/methods.md lists the departures. */
#include "base/counted.h"
#include "methods/shared/graph/embedding.h"
#include "methods/shared/graph/neighbour_graph.h"
#include "methods/shared/graph/sums.h"
#include "methods/tsne/forces.h"

enum {
    COMPONENTS,
    PERPLEXITY,
    ITERATIONS,
    THETA,
    LEARNING_RATE,
    METRIC,
};

enum {
    NEIGHBOURS_PER_PERPLEXITY = 3,
    EXAGGERATION = 12,
    EARLY_ITERATIONS = 250,
    LEAST_DEFAULT_RATE = 200,
    ITERATIONS_PER_REPORT = 10,
};

static const cv_option options[] = {
    [COMPONENTS] = {"--components", CV_OPTION_COUNT, "N", "2", "1, 2 or 3 coordinates"},
    [PERPLEXITY] = {"--perplexity", CV_OPTION_POSITIVE, "SIZE", "30",
                    "the effective number of neighbours"},
    [ITERATIONS] = {"--iterations", CV_OPTION_COUNT, "N", "1000", "steps of gradient descent"},
    [THETA] = {"--theta", CV_OPTION_NUMBER, "ANGLE", "0.5",
               "from 0 (exact repulsion) to 1 (fastest)"},
    [LEARNING_RATE] = {"--learning-rate", CV_OPTION_POSITIVE, "RATE", NULL,
                       "by default rows / 12, and at least 200"},
    [METRIC] = CV_INHERITED_METRIC_OPTION,
    {0},
};

static cv_status check(const cv_value *values, cv_error *error) {
    if (values[COMPONENTS].count > CV_TSNE_AXES)
        return cv_fail(error, CV_USAGE,
                       "--components is %" PRId64 " but tsne gives at most 3; use 1, 2 or 3, or "
                       "umap for more",
                       values[COMPONENTS].count);
    if (values[THETA].number < 0 || values[THETA].number > 1)
        return cv_fail(error, CV_USAGE, "--theta is %.15g; use a number from 0 to 1",
                       values[THETA].number);
    return CV_OK;
}

static bool lacks_rows_for(double perplexity, int64_t rows) {
    return NEIGHBOURS_PER_PERPLEXITY * perplexity >= (double)(rows - 1);
}

static void check_perplexity(cv_step *step) {
    const int64_t others = step->rows.count - 1;
    const double perplexity = step->values[PERPLEXITY].number;
    const int64_t most_hundredths = (100 * others - 1) / NEIGHBOURS_PER_PERPLEXITY;
    if (lacks_rows_for(perplexity, step->rows.count))
        cv_reject(step->backend,
                  "--perplexity is %.15g but must be under a third of the %" PRId64
                  " other rows that each row has; use %.2f or less",
                  perplexity, others, (double)most_hundredths / 100);
}

static double learning_rate(cv_step *step) {
    if (step->values[LEARNING_RATE].given)
        return step->values[LEARNING_RATE].number;
    const double rate = fmax(LEAST_DEFAULT_RATE, (double)step->rows.count / EXAGGERATION);
    cv_resolve(step, LEARNING_RATE, (cv_value){.number = rate});
    return rate;
}

static int64_t neighbours_at(double perplexity) {
    return cv_max((int64_t)(NEIGHBOURS_PER_PERPLEXITY * perplexity), 1);
}

/* The symmetric affinities p, times twice the number of rows. The caller releases them. */
static cv_matrix find_affinities(cv_step *step) {
    cv_backend *backend = step->backend;
    CV_SCRATCH_SCOPE(backend);
    cv_calibration job = {.perplexity = step->values[PERPLEXITY].number};
    job.lists = cv_neighbours_for(step, neighbours_at(job.perplexity), METRIC);
    job.weights = cv_scratch(backend, job.lists.rows * job.lists.k, sizeof *job.weights);
    CV_RUN_IN(backend, tsne, match_perplexity, job.lists.rows, &job);
    return cv_symmetrize(backend, &job.lists, job.weights, CV_LINKS_SUM);
}

static cv_descent start_descent(cv_step *step) {
    cv_backend *backend = step->backend;
    const int64_t rows = step->rows.count;
    const int axes = (int)step->values[COMPONENTS].count;
    const int64_t floats = rows * cv_vector_width(axes == 3);
    cv_matrix affinities = find_affinities(step);
    cv_let_lists_go(step);
    cv_descent job = {.tree.axes = axes,
                      .rate = (float)fmin(learning_rate(step) / (double)rows, 1e30),
                      .key = cv_random(step->seed, 0)};
    job.kernel_total = cv_scratch(backend, 1, sizeof *job.kernel_total);
    job.positions = cv_scratch_filled(backend, floats, sizeof(float), 0);
    job.velocities = cv_scratch_filled(backend, floats, sizeof(float), 0);
    job.gains = cv_scratch(backend, floats, sizeof(float));
    job.attraction = cv_new_attraction(backend, &affinities, job.positions, axes);
    cv_matrix_release(backend, &affinities);
    CV_RUN_IN(backend, tsne, draw_positions, rows * axes, &job);
    job.tree = cv_new_layout_tree(backend, job.positions, rows, axes, step->values[THETA].number);
    return job;
}

static void descend(cv_backend *backend, cv_descent job, int64_t iterations) {
    const int64_t coordinates = job.tree.rows * job.tree.axes;
    const int64_t early = cv_min(EARLY_ITERATIONS, iterations / 2);
    job.key = cv_random(job.key, 1);
    for (int64_t iteration = 0; iteration < iterations && cv_ok(backend); iteration++) {
        if (iteration % ITERATIONS_PER_REPORT == 0)
            cv_progress(backend, "the iterations", (double)iteration / (double)iterations);
        if (iteration == early)
            CV_RUN_IN(backend, tsne, jitter_points, coordinates, &job);
        job.exaggeration = iteration < early ? EXAGGERATION : 1;
        job.momentum = iteration < early ? 0.5F : 0.8F;
        CV_RUN_IN(backend, tsne, pull, job.attraction.segments, &job.attraction);
        cv_find_repulsion(backend, &job.tree, job.kernel_total);
        CV_RUN_IN(backend, tsne, move_points, coordinates, &job);
    }
}

/* The divergence, sum of p log(p / q). It is reported, so its tree is finer than the forces'. */
static double divergence(cv_backend *backend, cv_descent job) {
    const double rows = (double)job.tree.rows;
    double *sums = cv_scratch(backend, 2, sizeof *sums);
    if (!sums)
        return NAN;
    job.tree.theta /= 4;
    cv_find_repulsion(backend, &job.tree, sums);
    CV_RUN_IN(backend, tsne, cost_segments, job.attraction.segments, &job.attraction);
    cv_sum_columns(backend, job.attraction.costs, job.attraction.segments, 1, sums + 1);
    double found[2] = {1, 0};
    CV_RUN(backend, download, found, sums, sizeof found);
    return fmax(cv_log(found[0] / rows) + found[1] / rows, 0);
}

static void run(cv_step *step) {
    cv_backend *backend = step->backend;
    double *coordinates = cv_coordinates_output(step, "TSNE", step->values[COMPONENTS].count);
    check_perplexity(step);
    if (!cv_ok(backend))
        return;
    cv_descent job = start_descent(step);
    descend(backend, job, step->values[ITERATIONS].count);
    job.coordinates = coordinates;
    const double kl_divergence = divergence(backend, job);
    cv_number_output(step, "kl_divergence", kl_divergence);
    cv_set_outcome(step, "KL divergence %.3f after %s", kl_divergence,
                   cv_counted(step->values[ITERATIONS].count, "iteration").text);
    CV_RUN_IN(backend, tsne, write_coordinates, job.tree.rows * job.tree.axes, &job);
}

static cv_memory_need estimate_memory(const cv_value *values, cv_forecast *forecast) {
    if (lacks_rows_for(values[PERPLEXITY].number, forecast->rows))
        return (cv_memory_need){0};
    return cv_graph_need(forecast, neighbours_at(values[PERPLEXITY].number),
                         cv_forecast_cosine(forecast, &values[METRIC]),
                         cv_coordinates_bytes(forecast, values[COMPONENTS].count),
                         CV_WEIGHTED_LINK_BYTES, "lower --perplexity");
}

static const cv_output outputs[] = {
    CV_COORDINATES_OUTPUT("t-SNE", "t-SNE"),
    {.name = "kl_divergence"},
    {0},
};

static const cv_phrase methods[] = {
    {.text = "A layout was computed by t-SNE",
     .authors = "van der Maaten and Hinton, 2008",
     .reference = "van der Maaten L, Hinton G (2008). Visualizing data using t-SNE. Journal of "
                  "Machine Learning Research 9, 2579–2605."},
    {.text = ", using a perplexity of {perplexity}, {iterations} iterations and θ = {theta}"},
    {0},
};

const cv_stage cv_tsne_stage = {
    .name = "tsne",
    .summary = "a t-SNE layout of the rows",
    .description =
        "Places the rows in a plane, on a line or in space so that neighbours stay close.\n"
        "It needs 3 x perplexity neighbours of each row, and finds them itself unless the\n"
        "latest knn of this matrix has enough. Run pca first on a wide matrix.",
    .options = options,
    .methods = methods,
    .needs = CV_NEEDS_SEARCH,
    .uses = CV_CACHED_NEIGHBOURS,
    .reads_half = true,
    .outputs = outputs,
    .main_output = "coordinates",
    .describes_rows = true,
    .has_uns_params = true,
    .check = check,
    .estimate_memory = estimate_memory,
    .run = run,
    .has_portable_bits = true,
};
