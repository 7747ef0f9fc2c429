/* The undirected graph of a self-search. */
#include "base/counted.h"
#include "methods/graph/jaccard.h"
#include "methods/shared/graph/neighbour_graph.h"
#include "methods/stage/uns.h"

enum {
    WEIGHTING,
    SIGMA,
    SYMMETRIZE,
};

/* The choices of --weighting that follow those of cv_weighting. */
enum {
    UMAP = CV_WEIGHT_GAUSSIAN + 1,
    JACCARD,
};

static const cv_option options[] = {
    [WEIGHTING] = {"--weighting", CV_OPTION_CHOICE, "binary|distance|gaussian|umap|jaccard",
                   "binary", "1, 1 / (1 + d), a Gaussian, scanpy's or Seurat's"},
    [SIGMA] = {"--sigma", CV_OPTION_POSITIVE, "WIDTH", NULL,
               "of the Gaussian; by default the median d"},
    [SYMMETRIZE] = {"--symmetrize", CV_OPTION_CHOICE, "union|mutual", "union",
                    "whether one row or both must list the other"},
    {0},
};

static cv_link_rule link_rule(const cv_value *values) {
    return values[SYMMETRIZE].choice == 0 ? CV_LINKS_UNION : CV_LINKS_MUTUAL;
}

static cv_status check(const cv_value *values, cv_error *error) {
    if (values[WEIGHTING].choice >= UMAP && link_rule(values) == CV_LINKS_MUTUAL)
        return cv_fail(error, CV_USAGE,
                       "--weighting %s has its own rule for joining two rows; drop --symmetrize "
                       "mutual",
                       values[WEIGHTING].text);
    return CV_OK;
}

static cv_matrix make_graph(cv_step *step, double *sigma) {
    const int weighting = step->values[WEIGHTING].choice;
    if (weighting == UMAP)
        return cv_fuzzy_graph(step, 0, -1);
    if (weighting == JACCARD)
        return cv_jaccard_graph(step);
    return cv_weighted_graph(step, -1, (cv_weighting)weighting, sigma, link_rule(step->values));
}

static void fill_cache(cv_step *step, const cv_matrix *graph) {
    cv_neighbour_cache *cache = step->cache;
    cv_trim_cache(step->backend, cache, CV_CACHED_NEIGHBOURS);
    cache->graph = cv_share_matrix(step->backend, graph);
    if (step->values[WEIGHTING].choice == UMAP && cache->neighbours.k && !cache->fuzzy_graph.rows)
        cache->fuzzy_graph = cv_share_matrix(step->backend, graph);
}

static void run(cv_step *step) {
    cv_backend *backend = step->backend;
    const cv_value *values = step->values;
    const int weighting = values[WEIGHTING].choice;
    double sigma = values[SIGMA].given ? values[SIGMA].number : 0;
    const cv_matrix graph = make_graph(step, &sigma);
    cv_sparse_output(step, "", &graph, step->rows, step->rows);
    int64_t *edges = cv_host_output(step, "edges", (cv_array){.type = CV_INT64});
    if (!cv_ok(backend))
        return;
    *edges = graph.stored / 2;
    cv_add_count(step, "edges", (double)*edges);
    cv_set_outcome(step, "%s among %s", cv_counted(*edges, "edge").text,
                   cv_counted(step->rows.count, "row").text);
    if (step->cache)
        fill_cache(step, &graph);
    int64_t *neighbours =
        weighting >= UMAP ? cv_host_output(step, "neighbors", (cv_array){.type = CV_INT64}) : NULL;
    if (neighbours)
        *neighbours = cv_default_k(graph.rows, step->cache ? step->cache->neighbours.k : 0) + 1;
    if (weighting == CV_WEIGHT_GAUSSIAN) {
        cv_resolve(step, SIGMA, (cv_value){.number = sigma});
        cv_number_output(step, "sigma", sigma);
    } else if (values[SIGMA].given) {
        cv_warn(step, "--sigma does nothing without --weighting gaussian");
    }
}

static cv_memory_need estimate_memory(const cv_value *values, cv_forecast *forecast) {
    const int64_t k = cv_default_k(forecast->rows, forecast->k);
    const bool is_jaccard = values[WEIGHTING].choice == JACCARD;
    const bool keeps_all = !is_jaccard && link_rule(values) == CV_LINKS_UNION && k < forecast->rows;
    forecast->has_graph = true;
    forecast->graph_entries = keeps_all ? (double)forecast->rows * (double)k : 0;
    if (is_jaccard && k < forecast->rows)
        return cv_jaccard_need(forecast, k);
    const int weight_bytes = values[WEIGHTING].choice == CV_WEIGHT_BINARY ? 0 : sizeof(double);
    return cv_graph_need(forecast, k, forecast->cosine, 0,
                         weight_bytes + (keeps_all ? CV_BINARY_LINK_BYTES : 0),
                         CV_FEWER_NEIGHBOURS);
}

static unsigned fills_cache(CV_UNUSED const cv_value *values) {
    return CV_CACHED_GRAPH;
}

/* What lets scanpy take the graph by `neighbors_key`, in place of the search's own. */
static void add_settings(cv_uns *uns, const cv_array *neighbours) {
    if (!uns->values || neighbours->type != CV_INT64)
        return;
    uns->put_text(uns, "*/connectivities_key", cv_group_of(neighbours, uns->arena));
    uns->put_text(uns, "*/distances_key", "distances");
    uns->put_text(uns, "*/params/method",
                  uns->values[WEIGHTING].choice == UMAP ? "umap" : "jaccard");
    uns->put_number(uns, "*/params/n_neighbors", (double)*(const int64_t *)neighbours->data);
}

static const cv_output outputs[] = {
    {.name = "", .kind = CV_GRAPH},
    {.name = "edges"},
    {.name = "sigma"},
    {.name = "neighbors", .add_to_uns = add_settings},
    {0},
};

static const cv_phrase methods[] = {
    {.text = "A graph of {k} nearest neighbours was built with "},
    {.text = "UMAP's connectivities as weights", .when = "weighting=umap"},
    {.text = "equal weights", .when = "weighting=binary"},
    {.text = "weights of 1 / (1 + distance)", .when = "weighting=distance"},
    {.text = "Gaussian weights of width {sigma}", .when = "weighting=gaussian"},
    {.text = "the Jaccard index of shared neighbours as weights", .when = "weighting=jaccard"},
    {.text = ", keeping only mutual neighbours", .when = "symmetrize=mutual"},
    {0},
};

const cv_stage cv_graph_stage = {
    .name = "graph",
    .summary = "the undirected graph of nearest neighbours",
    .description =
        "Joins each row to its neighbours, with a weight from their distance d. It takes\n"
        "them from the latest knn of this matrix, or else finds 15 by Euclidean distance.\n"
        "Jaccard weights instead join the rows that share neighbours, by how many they do.\n"
        "leiden and louvain cluster the graph, which is written as a sparse matrix.",
    .options = options,
    .methods = methods,
    .needs = CV_NEEDS_SEARCH,
    .uses = CV_CACHED_NEIGHBOURS,
    .reads_half = true,
    .skips_matrix = true,
    .outputs = outputs,
    .main_output = "",
    .describes_rows = true,
    .fills_cache = fills_cache,
    .has_uns_params = true,
    .check = check,
    .estimate_memory = estimate_memory,
    .run = run,
    .has_portable_bits = true,
};
