/* Diffusion maps (Coifman and Lafon, 2006), without density correction. */
#include "base/counted.h"
#include "methods/diffmap/diffusion.h"
#include "methods/shared/graph/embedding.h"
#include "methods/shared/graph/neighbour_graph.h"
#include "methods/shared/spectrum/spectrum.h"
#include "methods/stage/step.h"
#include "methods/stage/uns.h"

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
    MOST_KNN_DIMENSIONS = 200,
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
    if (!is_full(values) && values[COMPONENTS].count > MOST_KNN_DIMENSIONS)
        return cv_fail(error, CV_USAGE,
                       "--components is %" PRId64 "; use %d or fewer with --kernel knn",
                       values[COMPONENTS].count, MOST_KNN_DIMENSIONS);
    return CV_OK;
}

/* Merges the connected components' eigenpairs by falling value, and keeps the leading ones. */
static void take_leading_pairs(cv_backend *backend, const cv_components *components,
                               const cv_spectrum *spectrum, cv_diffusion *map) {
    int64_t *taken = cv_host_scratch(backend, components->count, sizeof *taken);
    for (int64_t pair = 0; pair < map->dimensions && cv_ok(backend); pair++) {
        cv_extraction job = {.width = spectrum->width, .component_of_row = components->of_row};
        map->values[pair] = -INFINITY;
        for (int32_t component = 0; component < components->count; component++) {
            const int64_t next = taken[component] + 1;
            const double value = spectrum->values[component * job.width + next];
            if (next < cv_component_size(components, component) && value > map->values[pair]) {
                map->values[pair] = value;
                job.component = component;
            }
        }
        job.column = ++taken[job.component];
        job.block = cv_takes_image(map->values[pair]) ? spectrum->images : spectrum->block;
        job.vector = map->vectors + pair * components->rows;
        CV_RUN_IN(backend, diffmap, extract_vector, components->rows, &job);
    }
}

static cv_spectrum_options solver_options(int64_t dimensions) {
    return (cv_spectrum_options){.wanted = dimensions,
                                 .spare = cv_max(FEWEST_SPARE, dimensions / 2),
                                 .tolerance = residual_goal,
                                 .most_products = MOST_PRODUCTS};
}

static void solve_knn_kernel(cv_step *step, cv_diffusion *map) {
    cv_backend *backend = step->backend;
    const cv_matrix graph =
        cv_weighted_graph(step, METRIC, CV_WEIGHT_GAUSSIAN, &map->sigma, CV_LINKS_UNION);
    cv_let_lists_go(step);
    const cv_components components = cv_connected_components(backend, &graph);
    map->components = components.count;
    cv_check_components(step, map);
    const cv_normalised_graph normalised = cv_normalise_graph(backend, &graph, &components);
    cv_free(backend, graph.values);
    cv_free(backend, graph.column_indices);
    const cv_spectrum spectrum =
        cv_find_spectrum(backend, &normalised, solver_options(map->dimensions));
    take_leading_pairs(backend, &components, &spectrum, map);
    map->roots = spectrum.roots;
    map->products = spectrum.products;
    map->residual = spectrum.residual;
    cv_free(backend, graph.row_offsets);
}

static void describe(cv_step *step, const cv_diffusion *map) {
    cv_resolve(step, SIGMA, (cv_value){.number = map->sigma});
    cv_number_output(step, "sigma", map->sigma);
    int32_t *count = cv_host_output(step, "connected_components", (cv_array){.type = CV_INT32});
    if (count)
        *count = (int32_t)map->components;
    cv_add_count(step, "connected_components", (double)map->components);
    cv_add_count(step, "products", (double)map->products);
    cv_add_count(step, "residual", map->residual);
    if (cv_ok(step->backend))
        cv_set_outcome(step, "%s, leading eigenvalue %.4g",
                       cv_counted(step->values[COMPONENTS].count, "component").text,
                       map->values[0]);
    if (map->residual > doubtful_residual)
        cv_warn(step,
                "the leading eigenvalues lie too close together to part fully, and may be off by "
                "%.1g; %s",
                map->residual, map->remedy);
    else if (map->components > 1)
        cv_warn(step,
                "the rows fall into %" PRId64 " unconnected groups; each group's trivial vector "
                "is left out, and a component is 0 outside its own group",
                map->components);
}

static void run(cv_step *step) {
    cv_backend *backend = step->backend;
    const cv_value *values = step->values;
    cv_diffusion_scaling job = {.rows = step->rows.count, .dimensions = values[COMPONENTS].count};
    job.coordinates = cv_coordinates_output(step, "DIFFUSION", job.dimensions);
    if (!cv_ok(backend))
        return;
    cv_diffusion map = {job.dimensions,
                        is_full(values) ? "raise --sigma" : "raise --sigma, or knn's -k",
                        .sigma = values[SIGMA].given ? values[SIGMA].number : 0};
    map.values = cv_host_output(step, "eigenvalues", cv_list_of(step->outputs.items[0].axes[1]));
    map.vectors = cv_scratch(backend, job.dimensions * job.rows, sizeof(double));
    if (is_full(values))
        cv_solve_full_kernel(step, cv_inherit_cosine(step, METRIC), &map);
    else
        solve_knn_kernel(step, &map);
    double *factors = cv_host_scratch(backend, job.dimensions, sizeof *factors);
    for (int64_t pair = 0; pair < job.dimensions && cv_ok(backend); pair++) {
        const double value = map.values[pair] = fmin(fmax(map.values[pair], 0), 1);
        factors[pair] = pow(value, values[TIME].number) / (cv_takes_image(value) ? value : 1);
    }
    CV_RUN(backend, fix_signs, map.vectors, job.dimensions, job.rows, NULL);
    job.vectors = map.vectors;
    job.roots = map.roots;
    job.factors = cv_scratch_from(backend, factors, job.dimensions, sizeof *factors);
    CV_RUN_IN(backend, diffmap, scale_vectors, job.rows * job.dimensions, &job);
    describe(step, &map);
}

/* The eigenvectors are as large as the coordinates. */
static cv_memory_need estimate_memory(const cv_value *values, cv_forecast *forecast) {
    const int64_t dimensions = values[COMPONENTS].count;
    const double vectors = cv_coordinates_bytes(forecast, dimensions);
    const bool cosine = cv_forecast_cosine(forecast, &values[METRIC]);
    if (is_full(values))
        return (cv_memory_need){2 * vectors + cv_dense_rows_need(forecast, cosine).bytes +
                                    cv_full_kernel_bytes(forecast->rows, dimensions),
                                "the full kernel", "use --kernel knn"};
    const int64_t k = cv_default_k(forecast->rows, forecast->k);
    const double links = k < forecast->rows ? (double)forecast->rows * (double)k : 0;
    const cv_memory_need blocks = {
        2 * vectors + cv_spectrum_bytes(forecast->rows, links, solver_options(dimensions)),
        "the block of vectors", "lower --components"};
    return cv_greater_need(blocks, cv_graph_need(forecast, 0, cosine, 2 * vectors,
                                                 CV_WEIGHTED_LINK_BYTES, CV_FEWER_NEIGHBOURS));
}

/* scanpy's own diffusion map starts with the trivial component, yet pl.diffmap draws the first two
 * columns, and tl.dpt needs only that values and columns pair up. So none is put in front. */
static void add_eigenvalues(cv_uns *uns, const cv_array *values) {
    if (values->type == CV_FLOAT64 && values->rank == 1)
        uns->put_numbers(uns, "*_evals", values->data, values->shape[0]);
}

static const cv_output outputs[] = {
    CV_COORDINATES_OUTPUT("Diffusion map", "Diffusion component"),
    {.name = "eigenvalues", .add_to_uns = add_eigenvalues},
    {.name = "sigma"},
    {.name = "connected_components"},
    {0},
};

static const cv_phrase methods[] = {
    {.text = "A diffusion map",
     .authors = "Coifman and Lafon, 2006",
     .reference = "Coifman RR, Lafon S (2006). Diffusion maps. Applied and Computational Harmonic "
                  "Analysis 21, 5–30."},
    {.text = " of {components} components was computed with the {kernel} kernel at time {time}"},
    {0},
};

const cv_stage cv_diffmap_stage = {
    .name = "diffmap",
    .summary = "a diffusion map of the rows",
    .description =
        "Finds the slowest modes of a random walk with Gaussian weights. The full kernel\n"
        "joins every pair of rows, so its time grows with their square. For over 100,000\n"
        "rows use --kernel knn, which joins the neighbours of the latest knn, or else 15.",
    .options = options,
    .methods = methods,
    .needs = CV_NEEDS_SEARCH | CV_NEEDS_ALGEBRA,
    .uses = CV_CACHED_NEIGHBOURS,
    .reads_half = true,
    .outputs = outputs,
    .main_output = "coordinates",
    .describes_rows = true,
    .has_uns_params = true,
    .check = check,
    .estimate_memory = estimate_memory,
    .run = run,
    .is_equivalent = cv_diffmap_is_equivalent,
};
