/* The undirected graph of a self-search. */
#include "base/counted.h"
#include "methods/shared/graph/neighbour_graph.h"

enum {
    WEIGHTING,
    SIGMA,
    SYMMETRIZE,
};

static const cv_option options[] = {
    [WEIGHTING] = {"--weighting", CV_OPTION_CHOICE, "binary|distance|gaussian", "binary",
                   "1, 1 / (1 + d) or a Gaussian of d"},
    [SIGMA] = {"--sigma", CV_OPTION_POSITIVE, "WIDTH", NULL,
               "of the Gaussian; by default the median d"},
    [SYMMETRIZE] = {"--symmetrize", CV_OPTION_CHOICE, "union|mutual", "union",
                    "whether one row or both must list the other"},
    {0},
};

static void run(cv_step *step) {
    cv_backend *backend = step->backend;
    const cv_value *values = step->values;
    const cv_weighting weighting = (cv_weighting)values[WEIGHTING].choice;
    double sigma = values[SIGMA].given ? values[SIGMA].number : 0;
    const cv_matrix graph =
        cv_weighted_graph(step, -1, weighting, &sigma,
                          values[SYMMETRIZE].choice == 0 ? CV_LINKS_UNION : CV_LINKS_MUTUAL);
    cv_sparse_output(step, "", &graph, step->rows, step->rows);
    int64_t *edges = cv_host_output(step, "edges", (cv_array){.type = CV_INT64});
    if (!cv_ok(backend))
        return;
    *edges = graph.stored / 2;
    cv_add_count(step, "edges", (double)*edges);
    cv_set_outcome(step, "%s among %s", cv_counted(*edges, "edge").text,
                   cv_counted(step->rows.count, "row").text);
    if (step->cache) {
        cv_trim_cache(backend, step->cache, CV_CACHED_NEIGHBOURS);
        step->cache->graph = cv_share_matrix(backend, &graph);
    }
    if (weighting == CV_WEIGHT_GAUSSIAN) {
        cv_resolve(step, SIGMA, (cv_value){.number = sigma});
        cv_number_output(step, "sigma", sigma);
    } else if (values[SIGMA].given) {
        cv_warn(step, "--sigma does nothing without --weighting gaussian");
    }
}

static cv_memory_need estimate_memory(const cv_value *values, cv_forecast *forecast) {
    const int64_t k = cv_default_k(forecast->rows, forecast->k);
    const bool keeps_all = values[SYMMETRIZE].choice == 0 && k < forecast->rows;
    forecast->has_graph = true;
    forecast->graph_entries = keeps_all ? (double)forecast->rows * (double)k : 0;
    return cv_graph_need(forecast, k, forecast->cosine, 0, CV_FEWER_NEIGHBOURS);
}

static unsigned fills_cache(CV_UNUSED const cv_value *values) {
    return CV_CACHED_GRAPH;
}

static const cv_output outputs[] = {
    {.name = "", .kind = CV_GRAPH},
    {.name = "edges"},
    {.name = "sigma"},
    {0},
};

const cv_stage cv_graph_stage = {
    .name = "graph",
    .summary = "the undirected graph of nearest neighbours",
    .description =
        "Joins each row to its neighbours, with a weight from their distance d. It takes\n"
        "them from the latest knn of this matrix, or else finds 15 by Euclidean distance.\n"
        "leiden and louvain cluster the graph, which is written as a sparse matrix.",
    .options = options,
    .needs = CV_NEEDS_SEARCH,
    .uses = CV_CACHED_NEIGHBOURS,
    .skips_matrix = true,
    .outputs = outputs,
    .main_output = "",
    .describes_rows = true,
    .fills_cache = fills_cache,
    .has_uns_params = true,
    .estimate_memory = estimate_memory,
    .run = run,
    .has_portable_bits = true,
};
