/* Diffusion maps (Coifman and Lafon, 2006), without density correction. */
#include <stdio.h>

#include "methods/diffmap/diffusion.h"

enum {
    COMPONENTS,
    SIGMA,
    TIME,
    METRIC,
    KERNEL,
};

static const cv_option options[] = {
    [COMPONENTS] = {"--components", CV_OPTION_COUNT, "N", "2", "how many to keep"},
    [SIGMA] = {"--sigma", CV_OPTION_POSITIVE, "WIDTH", NULL,
               "of the kernel; by default the median distance"},
    [TIME] = {"--time", CV_OPTION_NUMBER, "STEPS", "1", "the power of the eigenvalues"},
    [METRIC] = CV_INHERITED_METRIC_OPTION,
    [KERNEL] = {"--kernel", CV_OPTION_CHOICE, "full|knn", "full",
                "among all pairs, or among neighbours"},
    {0},
};

enum {
    MOST_SPARSE_COMPONENTS = 200,
    FEWEST_SPARE = 5,
    MOST_PRODUCTS = 20000,
};

static const double residual_goal = 1e-9;
static const double doubtful_residual = 1e-8;

static bool is_full(const cv_value *values) {
    return values[KERNEL].choice == 0;
}

static cv_status check(const cv_value *values, cv_error *error) {
    if (values[TIME].number < 0)
        return cv_fail(error, CV_USAGE, "--time is %g; use 0 or more", values[TIME].number);
    if (!is_full(values) && values[COMPONENTS].count > MOST_SPARSE_COMPONENTS)
        return cv_fail(error, CV_USAGE,
                       "--components is %" PRId64 "; use %d or fewer with --kernel knn",
                       values[COMPONENTS].count, MOST_SPARSE_COMPONENTS);
    return CV_OK;
}

static const char *how_to_join(const cv_step *step) {
    return is_full(step->values) ? "raise --sigma" : "raise --sigma, or knn's -k";
}

void cv_check_pieces(const cv_step *step, const cv_diffusion *map) {
    const int64_t left = step->rows.count - map->pieces;
    if (map->components > left)
        cv_fail(&step->backend->error, CV_BAD_INPUT,
                "at a sigma of %g the %" PRId64 " rows fall into %" PRId64
                " unconnected groups, which leaves %" PRId64 " components; %s",
                map->sigma, step->rows.count, map->pieces, left, how_to_join(step));
}

/* Takes the best pair that is left in any piece, again and again. */
static void merge_pieces(cv_backend *backend, const cv_pieces *pieces, const cv_spectrum *spectrum,
                         cv_diffusion *map) {
    int64_t *taken = cv_host_scratch(backend, pieces->count, sizeof *taken);
    for (int64_t pair = 0; pair < map->components && cv_ok(backend); pair++) {
        cv_extraction job = {.width = spectrum->width, .piece_of_row = pieces->of_row};
        map->values[pair] = -INFINITY;
        for (int32_t piece = 0; piece < pieces->count; piece++) {
            const double value = spectrum->values[piece * job.width + taken[piece] + 1];
            if (taken[piece] + 1 < cv_piece_size(pieces, piece) && value > map->values[pair]) {
                map->values[pair] = value;
                job.piece = piece;
            }
        }
        job.column = ++taken[job.piece];
        job.block = cv_takes_image(map->values[pair]) ? spectrum->images : spectrum->block;
        job.vector = map->vectors + pair * pieces->rows;
        CV_RUN_IN(backend, spectrum, extract_vector, pieces->rows, &job);
    }
}

static cv_spectrum_goal goal_for(int64_t components) {
    return (cv_spectrum_goal){.wanted = components,
                              .spare = cv_max(FEWEST_SPARE, components / 2),
                              .tolerance = residual_goal,
                              .most_products = MOST_PRODUCTS};
}

static void diffuse_among_neighbours(cv_step *step, cv_diffusion *map) {
    cv_backend *backend = step->backend;
    cv_span span = cv_span_begin(backend);
    const cv_neighbours lists = cv_neighbours_for(step, 0, METRIC);
    cv_matrix graph =
        cv_weighted_graph(backend, &lists, CV_WEIGHT_GAUSSIAN, &map->sigma, CV_JOIN_EITHER);
    cv_span_end(backend, span);
    const cv_pieces pieces = cv_graph_pieces(backend, &graph);
    map->pieces = pieces.count;
    cv_check_pieces(step, map);
    const cv_spectrum spectrum =
        cv_find_spectrum(backend, &graph, &pieces, goal_for(map->components));
    merge_pieces(backend, &pieces, &spectrum, map);
    map->roots = spectrum.roots;
    map->products = spectrum.products;
    map->residual = spectrum.residual;
    cv_matrix_release(backend, &graph);
}

static void describe(cv_step *step, const cv_diffusion *map) {
    cv_resolve(step, SIGMA, (cv_value){.number = map->sigma});
    cv_number_output(step, "sigma", map->sigma);
    int32_t *pieces = cv_host_output(step, "connected_components", (cv_array){.type = CV_INT32});
    if (pieces)
        *pieces = (int32_t)map->pieces;
    cv_add_count(step, "connected_components", (double)map->pieces);
    cv_add_count(step, "products", (double)map->products);
    cv_add_count(step, "residual", map->residual);
    if (map->residual > doubtful_residual)
        snprintf(step->warning, sizeof step->warning,
                 "the leading eigenvalues lie too close together to part fully, and may be off by "
                 "%.1g; %s",
                 map->residual, how_to_join(step));
    else if (map->pieces > 1)
        snprintf(step->warning, sizeof step->warning,
                 "the rows fall into %" PRId64 " unconnected groups; each group's trivial vector "
                 "is left out, and a component is 0 outside its own group",
                 map->pieces);
}

static void run(cv_step *step) {
    cv_backend *backend = step->backend;
    const cv_value *values = step->values;
    cv_diffusing job = {.rows = step->rows.count, .components = values[COMPONENTS].count};
    job.coordinates = cv_coordinates_output(step, "DIFFUSION", job.components);
    if (!cv_ok(backend))
        return;
    cv_diffusion map = {job.components, .sigma = values[SIGMA].given ? values[SIGMA].number : 0};
    map.values = cv_host_output(step, "eigenvalues", cv_list_of(step->outputs[0].axes[1]));
    map.vectors = cv_scratch(backend, job.components * job.rows, sizeof(double));
    if (is_full(values)) {
        const cv_value metric = {.choice = cv_inherit_cosine(step, METRIC)};
        cv_diffuse_fully(step, cv_prepare_search(step, &metric, &(cv_value){0}, NULL), &map);
    } else {
        diffuse_among_neighbours(step, &map);
    }
    double *factors = cv_host_scratch(backend, job.components, sizeof *factors);
    for (int64_t pair = 0; pair < job.components && cv_ok(backend); pair++) {
        const double value = map.values[pair] = fmin(fmax(map.values[pair], 0), 1);
        factors[pair] = pow(value, values[TIME].number) / (cv_takes_image(value) ? value : 1);
    }
    CV_RUN(backend, fix_signs, map.vectors, job.components, job.rows, NULL);
    job.vectors = map.vectors;
    job.roots = map.roots;
    job.factors = cv_scratch_from(backend, factors, job.components, sizeof *factors);
    CV_RUN_IN(backend, spectrum, diffuse_rows, job.rows * job.components, &job);
    describe(step, &map);
}

/* The eigenvectors are as large as the coordinates. */
static cv_memory_need estimate_memory(const cv_value *values, cv_forecast *forecast) {
    const int64_t components = values[COMPONENTS].count;
    const double vectors = cv_coordinates_bytes(forecast, components);
    const bool cosine = cv_forecast_cosine(forecast, &values[METRIC]);
    if (is_full(values))
        return (cv_memory_need){2 * vectors + cv_dense_rows_need(forecast, cosine).bytes +
                                    cv_full_kernel_bytes(forecast->rows, components),
                                "the full kernel", "use --kernel knn"};
    const cv_memory_need blocks = {2 * vectors +
                                       cv_spectrum_bytes(forecast->rows, goal_for(components)),
                                   "the block of vectors", "lower --components"};
    return cv_greater_need(blocks,
                           cv_linking_need(forecast, cv_default_k(forecast->rows, forecast->k),
                                           cosine, 2 * vectors, CV_FEWER_NEIGHBOURS));
}

const cv_stage cv_diffmap_stage = {
    .name = "diffmap",
    .summary = "a diffusion map of the rows",
    .description =
        "Finds the slowest modes of a random walk with Gaussian weights. The full kernel\n"
        "joins every pair of rows, so its time grows with their square. For over 100,000\n"
        "rows use --kernel knn, which joins the neighbours of the latest knn, or else 15.",
    .options = options,
    .outputs = "coordinates, eigenvalues, sigma, connected_components",
    .main_output = "coordinates",
    .describes_rows = true,
    .needs = CV_NEEDS_SEARCH | CV_NEEDS_ALGEBRA,
    .uses = CV_USES_NEIGHBOURS,
    .check = check,
    .estimate_memory = estimate_memory,
    .run = run,
};
