#include "methods/shared/graph/linking.h"

#include "methods/shared/graph/median.h"
#include "methods/shared/matrix/selection.h"
#include "methods/shared/search/neighbours.h"

enum {
    DEFAULT_NEIGHBOURS = 15,
    VALUES_PER_PART = 32,
    LISTED_LINK_BYTES = sizeof(int32_t) + sizeof(double),
    /* A weight, and for each direction a key and a weight that sorting holds twice. */
    JOINED_LINK_BYTES = 9 * sizeof(uint64_t),
};

void cv_trim_cache(cv_backend *backend, cv_neighbour_cache *findings, unsigned kept) {
    if (!(kept & CV_USES_GRAPH))
        cv_matrix_release(backend, &findings->graph);
    if (kept & CV_USES_NEIGHBOURS)
        return;
    cv_free(backend, findings->neighbours.index);
    cv_free(backend, findings->neighbours.distance);
    findings->neighbours = (cv_neighbours){0};
}

bool cv_inherit_cosine(cv_step *step, int metric) {
    if (metric >= 0 && step->values[metric].given)
        return step->values[metric].choice == 1;
    const bool cosine = step->cache && step->cache->neighbours.cosine;
    if (metric >= 0)
        cv_resolve(step, metric, (cv_value){.choice = cosine});
    return cosine;
}

bool cv_forecast_cosine(const cv_forecast *forecast, const cv_value *metric) {
    return metric->given ? metric->choice == 1 : forecast->cosine;
}

int64_t cv_default_k(int64_t rows, int64_t earlier_k) {
    return earlier_k ? earlier_k : cv_max(cv_min(DEFAULT_NEIGHBOURS, rows - 1), 1);
}

cv_memory_need cv_dense_rows_need(const cv_forecast *forecast, bool cosine) {
    const size_t value_bytes = cv_type_size(forecast->type) + cosine * sizeof(double);
    return (cv_memory_need){(double)forecast->rows * (double)forecast->columns *
                                (double)value_bytes,
                            "the dense copy of the rows", "put pca before it"};
}

cv_memory_need cv_linking_need(const cv_forecast *forecast, int64_t k, bool cosine, double held,
                               const char *remedy) {
    const double rows = (double)forecast->rows;
    if (k >= forecast->rows || forecast->k >= forecast->rows)
        return (cv_memory_need){0};
    const bool searches = forecast->k < k || forecast->cosine != cosine;
    held +=
        rows * LISTED_LINK_BYTES * (double)(k + (searches || forecast->k > k ? forecast->k : 0));
    if (forecast->k * LISTED_LINK_BYTES > k * JOINED_LINK_BYTES)
        remedy = "move knn after it";
    const cv_memory_need joining = {held + rows * (double)k * JOINED_LINK_BYTES,
                                    "the graph of neighbours", remedy};
    cv_memory_need search = cv_dense_rows_need(forecast, cosine);
    search.bytes += held;
    return searches ? cv_greater_need(joining, search) : joining;
}

static void search_rows(cv_step *step, const cv_neighbours *lists) {
    cv_span span = cv_span_begin(step->backend);
    cv_search search =
        cv_prepare_search(step, &(cv_value){.choice = lists->cosine}, &(cv_value){0}, NULL);
    search.k = lists->k;
    search.skip_self = true;
    search.index = lists->index;
    search.distance = lists->distance;
    if (cv_ok(step->backend))
        cv_find_neighbours(step->backend, &search);
    cv_span_end(step->backend, span);
}

cv_neighbours cv_neighbours_for(cv_step *step, int64_t k, int metric) {
    cv_backend *backend = step->backend;
    const int64_t rows = step->rows.count;
    const cv_neighbours earlier = step->cache ? step->cache->neighbours : (cv_neighbours){0};
    if (rows < 2)
        cv_fail(
            &backend->error, CV_BAD_INPUT,
            "the matrix has 1 row, which has no neighbours; check whether it needs --transpose");
    if (k == 0)
        k = cv_default_k(rows, earlier.k);
    cv_neighbours lists = {rows, k, cv_inherit_cosine(step, metric), earlier.index,
                           earlier.distance};
    const bool suffices = earlier.k >= k && earlier.cosine == lists.cosine;
    if (!suffices || earlier.k > k) {
        lists.index = cv_scratch(backend, rows * k, sizeof *lists.index);
        lists.distance = cv_scratch(backend, rows * k, sizeof *lists.distance);
    }
    if (!suffices)
        search_rows(step, &lists);
    else if (earlier.k > k)
        CV_RUN_IN(backend, graph, shorten_lists, rows * k, &((cv_shortening){earlier, lists}));
    cv_add_text(step, "search", suffices ? "reused" : "own");
    cv_add_count(step, "k", (double)k);

    const cv_matrix distances = cv_dense(lists.distance, rows, k);
    const uint64_t infinite = cv_first_non_finite(backend, &distances);
    if (infinite != CV_NOT_FOUND)
        cv_fail(&backend->error, CV_BAD_INPUT,
                "a distance from %s overflows float64; scale the input down",
                cv_row_place(step, (int64_t)infinite / k).text);
    return lists;
}

double *cv_coordinates_output(cv_step *step, const char *word, int64_t components) {
    cv_error *error = &step->backend->error;
    const int64_t rows = step->rows.count;
    if (rows < 3)
        cv_fail(error, CV_BAD_INPUT,
                "an embedding needs at least 3 rows but the matrix has %" PRId64
                "; check whether it needs --transpose",
                rows);
    if (components > rows - 2)
        cv_fail(error, CV_BAD_INPUT,
                "--components is %" PRId64 " but the matrix has %" PRId64 " rows; use %" PRId64
                " or fewer",
                components, rows, rows - 2);
    return cv_resident_output(step, "coordinates",
                              cv_table_of(step->rows, cv_numbered_axis(word, components)));
}

int cv_bits_for(int64_t count) {
    return 64 - __builtin_clzll((uint64_t)cv_max(count - 1, 1));
}

cv_matrix cv_join_links(cv_backend *backend, const cv_neighbours *lists, const double *weights,
                        cv_join join) {
    const int64_t rows = lists->rows;
    cv_span span = cv_span_begin(backend);
    cv_joining job = {*lists, weights, join, cv_bits_for(rows), .count = 2 * rows * lists->k};
    job.keys = cv_scratch(backend, job.count, sizeof *job.keys);
    job.weight_bits = cv_scratch(backend, job.count, sizeof *job.weight_bits);
    CV_RUN_IN(backend, graph, list_links, job.count, &job);
    CV_RUN(backend, sort_pairs, job.keys, job.weight_bits, job.count, 2 * job.column_bits);
    job.places = cv_scratch(backend, job.count + 1, sizeof *job.places);
    CV_RUN_IN(backend, graph, mark_entries, job.count, &job);
    CV_RUN(backend, accumulate, job.places, job.count);
    job.graph =
        (cv_matrix){rows, rows, .row_offsets = cv_alloc(backend, rows + 1, sizeof(int64_t))};
    CV_RUN_IN(backend, graph, find_row_starts, rows + 1, &job);
    cv_allocate_entries(backend, &job.graph);
    CV_RUN_IN(backend, graph, fill_entries, job.count, &job);
    cv_span_end(backend, span);
    return job.graph;
}

static void show_distances(void *source, const cv_median_pass *pass) {
    const cv_neighbours *lists = source;
    cv_show_values(pass, lists->distance, lists->rows * lists->k);
}

cv_matrix cv_weighted_graph(cv_backend *backend, const cv_neighbours *lists, cv_weighting weighting,
                            double *sigma, cv_join join) {
    const int64_t links = lists->rows * lists->k;
    cv_neighbours source = *lists;
    if (weighting == CV_WEIGHT_GAUSSIAN && *sigma == 0)
        *sigma = cv_positive_median(backend, show_distances, &source);
    cv_span span = cv_span_begin(backend);
    cv_weighing job = {lists->distance, weighting, *sigma,
                       cv_scratch(backend, links, sizeof(double))};
    CV_RUN_IN(backend, graph, weigh_distances, links, &job);
    const cv_matrix graph = cv_join_links(backend, lists, job.weights, join);
    cv_span_end(backend, span);
    return graph;
}

cv_matrix cv_graph_for(cv_step *step) {
    cv_backend *backend = step->backend;
    const bool has_graph = step->cache && step->cache->graph.rows > 0;
    cv_add_text(step, "graph", has_graph ? "reused" : "own");
    if (has_graph)
        return cv_share_matrix(backend, &step->cache->graph);
    cv_span span = cv_span_begin(backend);
    const cv_neighbours lists = cv_neighbours_for(step, 0, -1);
    const cv_matrix graph =
        cv_weighted_graph(backend, &lists, CV_WEIGHT_BINARY, &(double){0}, CV_JOIN_EITHER);
    cv_span_end(backend, span);
    return graph;
}

void cv_sum_columns(cv_backend *backend, const double *values, int64_t rows, int64_t columns,
                    double *totals) {
    cv_span span = cv_span_begin(backend);
    cv_partial_sums job = {.values = values, .count = rows * columns};
    do {
        rows = cv_max(cv_divide_up(rows, VALUES_PER_PART), 1);
        job.parts = rows * columns;
        job.sums = rows > 1 ? cv_scratch(backend, job.parts, sizeof *totals) : totals;
        CV_RUN_IN(backend, graph, sum_parts, job.parts, &job);
        job.values = job.sums;
        job.count = job.parts;
    } while (rows > 1);
    cv_span_end(backend, span);
}

void cv_sum_values(cv_backend *backend, const double *values, int64_t count, double *total) {
    cv_sum_columns(backend, values, count, 1, total);
}
