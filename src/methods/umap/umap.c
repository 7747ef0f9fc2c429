/* UMAP (McInnes, Healy and Melville, 2018), with uwot's defaults. In an epoch a row sees the others
 * stand still, so the order of rows cannot matter. docs/methods.md lists the departures. */
#include "base/counted.h"
#include "methods/shared/graph/embedding.h"
#include "methods/shared/graph/neighbour_graph.h"
#include "methods/shared/graph/sums.h"
#include "methods/stage/uns.h"
#include "methods/umap/edges.h"
#include "methods/umap/spectral_start.h"

enum {
    COMPONENTS,
    NEIGHBOURS,
    MIN_DIST,
    EPOCHS,
    METRIC,
};

static const cv_option options[] = {
    [COMPONENTS] = {"--components", CV_OPTION_COUNT, "N", "2", "dimensions of the layout"},
    [NEIGHBOURS] = {"--neighbors", CV_OPTION_COUNT, "N", "15", "of each row, counting itself"},
    [MIN_DIST] = {"--min-dist", CV_OPTION_NUMBER, "DISTANCE", "0.1", "how tightly rows may pack"},
    [EPOCHS] = {"--epochs", CV_OPTION_COUNT, "N", NULL, "by default 500, or 200 past 10,000 rows"},
    [METRIC] = CV_INHERITED_METRIC_OPTION,
    {0},
};

enum {
    FEW_ROWS = 10000,
    EPOCHS_FOR_FEW = 500,
    EPOCHS_FOR_MANY = 200,
    EPOCHS_PER_REPORT = 10,
    CURVE_POINTS = 300,
    FIT_STEPS = 50,
};

static cv_status check(const cv_value *values, cv_error *error) {
    if (values[NEIGHBOURS].count < 2)
        return cv_fail(error, CV_USAGE, "--neighbors is 1, which is the row itself; use 2 or more");
    if (values[MIN_DIST].number < 0 || values[MIN_DIST].number > 1e100)
        return cv_fail(error, CV_USAGE, "--min-dist is %g; use 0 to 1e100, commonly up to 1",
                       values[MIN_DIST].number);
    return CV_OK;
}

/* Fits 1 / (1 + a d^2b) to a curve that is 1 up to `min_dist` and then decays, over d from 0 to 3,
 * by Gauss-Newton steps in log a and b. */
static void fit_curve(double min_dist, cv_umap_layout *layout) {
    double log_a = 0;
    double b = 1;
    for (int step = 0; step < FIT_STEPS; step++) {
        double normal[3] = {0};
        double side[2] = {0};
        for (int point = 1; point < CURVE_POINTS; point++) {
            const double distance = 3.0 * point / (CURVE_POINTS - 1);
            const double log_square = 2 * cv_log(distance);
            const double fitted = 1 / (1 + cv_exp(log_a + b * log_square));
            const double residual = cv_exp(fmin(min_dist - distance, 0)) - fitted;
            const double slope = fitted * (fitted - 1);
            normal[0] += slope * slope;
            normal[1] += slope * slope * log_square;
            normal[2] += slope * slope * log_square * log_square;
            side[0] += residual * slope;
            side[1] += residual * slope * log_square;
        }
        const double determinant = normal[0] * normal[2] - normal[1] * normal[1];
        log_a += (normal[2] * side[0] - normal[1] * side[1]) / determinant;
        b += (normal[0] * side[1] - normal[1] * side[0]) / determinant;
    }
    layout->a = (float)cv_exp(log_a);
    layout->b = (float)b;
}

static void optimise(cv_backend *backend, cv_umap_layout *layout, int64_t epochs) {
    const uint64_t key = cv_random(layout->key, 2);
    cv_schedule_beside(backend, layout);
    layout->next = cv_scratch(backend, layout->graph.rows * layout->dimensions, sizeof(float));
    for (int64_t epoch = 0; epoch < epochs && cv_ok(backend); epoch++) {
        layout->epoch = (uint32_t)epoch + 2; /* no multiple wraps in epoch 1 */
        const double left = 1 - (double)epoch / (double)epochs;
        layout->rate = (float)(left * left);
        layout->key = cv_random(key, (uint64_t)epoch);
        CV_RUN_IN(backend, umap, advance_rows, layout->graph.rows, layout);
        float *old = layout->positions;
        layout->positions = layout->next;
        layout->next = old;
        if (epoch % EPOCHS_PER_REPORT == 0)
            cv_progress(backend, "the epochs", (double)epoch / (double)epochs);
    }
}

static void run(cv_step *step) {
    cv_backend *backend = step->backend;
    const cv_value *values = step->values;
    const int64_t rows = step->rows.count;
    double *coordinates = cv_coordinates_output(step, "UMAP", values[COMPONENTS].count);
    if (values[NEIGHBOURS].count >= rows)
        cv_reject(backend,
                  "--neighbors is %" PRId64 " but the matrix has %" PRId64 " rows; use %" PRId64
                  " or fewer",
                  values[NEIGHBOURS].count, rows, rows - 1);
    if (!cv_ok(backend))
        return;
    int64_t epochs = rows <= FEW_ROWS ? EPOCHS_FOR_FEW : EPOCHS_FOR_MANY;
    epochs = values[EPOCHS].given ? values[EPOCHS].count : epochs;
    cv_resolve(step, EPOCHS, (cv_value){.count = epochs});

    /* The curve decays over a distance of 1. Past that, --min-dist stretches the whole layout. */
    cv_umap_layout layout = {.graph = cv_fuzzy_graph(step, values[NEIGHBOURS].count - 1, METRIC),
                             .dimensions = values[COMPONENTS].count,
                             .key = step->seed,
                             .scale = fmax(values[MIN_DIST].number, 1)};
    cv_let_lists_go(step);
    layout.coordinates = coordinates;
    fit_curve(values[MIN_DIST].number / layout.scale, &layout);
    cv_add_count(step, "a", layout.a);
    cv_add_count(step, "b", layout.b);
    layout.positions = cv_scratch(backend, rows * layout.dimensions, sizeof(float));
    cv_spectral_start(step, &layout);
    optimise(backend, &layout, epochs);
    CV_RUN_IN(backend, umap, widen_positions, rows * layout.dimensions, &layout);
    cv_set_outcome(step, "%s in %s after %s", cv_counted(rows, "row").text,
                   cv_counted(layout.dimensions, "dimension").text,
                   cv_counted(epochs, "epoch").text);
    layout.totals = cv_scratch(backend, layout.dimensions, sizeof *layout.totals);
    cv_sum_columns(backend, coordinates, rows, layout.dimensions, layout.totals);
    CV_RUN_IN(backend, umap, center_coordinates, rows * layout.dimensions, &layout);
    cv_matrix_release(backend, &layout.graph);
}

static cv_memory_need estimate_memory(const cv_value *values, cv_forecast *forecast) {
    if (values[NEIGHBOURS].count >= forecast->rows)
        return (cv_memory_need){0};
    const int64_t k = values[NEIGHBOURS].count - 1;
    const int64_t dimensions = values[COMPONENTS].count;
    const double coordinates = cv_coordinates_bytes(forecast, dimensions);
    const double links = (double)forecast->rows * (double)k;
    const cv_memory_need start = {coordinates +
                                      cv_spectral_start_bytes(forecast->rows, links, dimensions),
                                  "the graph with its eigenvectors", "lower --neighbors"};
    return cv_greater_need(start,
                           cv_graph_need(forecast, k, cv_forecast_cosine(forecast, &values[METRIC]),
                                         coordinates, CV_WEIGHTED_LINK_BYTES, start.remedy));
}

/* The curve over distances in the stretched layout, with which scanpy places new cells. */
static void add_curve(cv_uns *uns, CV_UNUSED const cv_array *coordinates) {
    if (!uns->values)
        return;
    const double scale = fmax(uns->values[MIN_DIST].number, 1);
    cv_umap_layout layout = {0};
    fit_curve(uns->values[MIN_DIST].number / scale, &layout);
    uns->put_number(uns, "*/params/a", layout.a * cv_exp(-2 * layout.b * cv_log(scale)));
    uns->put_number(uns, "*/params/b", layout.b);
}

static const cv_output outputs[] = {
    {"coordinates", CV_LAYOUT, .anndata_key = "X_*", .add_to_uns = add_curve, .title = "UMAP",
     .axis_title = "UMAP"},
    {0},
};

static const cv_phrase methods[] = {
    {.text = "A layout was computed with an implementation of UMAP",
     .authors = "McInnes et al., 2018",
     .reference = "McInnes L, Healy J, Melville J (2018). UMAP: uniform manifold approximation and "
                  "projection for dimension reduction. arXiv:1802.03426."},
    {.text =
         ", using {neighbors} neighbours, a minimum distance of {min_dist} and {epochs} epochs"},
    {0},
};

const cv_stage cv_umap_stage = {
    .name = "umap",
    .summary = "a UMAP layout of the rows",
    .description =
        "Lays the rows out so that neighbours lie close, from a spectral start. It takes\n"
        "them from the latest knn of this matrix if that found enough, and else searches\n"
        "itself. A --seed gives the same layout on the CPU and on a GPU.",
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
