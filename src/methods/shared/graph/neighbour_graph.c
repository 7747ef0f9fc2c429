#include "methods/shared/graph/neighbour_graph.h"

#include "methods/shared/graph/assembly.h"
#include "methods/shared/graph/median.h"
#include "methods/shared/matrix/matrix.h"
#include "methods/shared/search/neighbours.h"

enum {
    DEFAULT_NEIGHBOURS = 15,
    LISTED_LINK_BYTES = sizeof(int32_t) + sizeof(double),
};

bool cv_inherit_cosine(cv_step *step, int metric) {
    if (metric >= 0 && step->values[metric].given)
        return step->values[metric].choice == 1;
    const bool cosine = step->cache && step->cache->neighbours.cosine;
    if (metric >= 0)
        cv_resolve(step, metric, (cv_value){.choice = cosine});
    return cosine;
}

int64_t cv_default_k(int64_t rows, int64_t earlier_k) {
    return earlier_k ? earlier_k : cv_max(cv_min(DEFAULT_NEIGHBOURS, rows - 1), 1);
}

void cv_let_lists_go(cv_step *step) {
    if (step->cache && step->cache->lets_lists_go)
        cv_trim_cache(step->backend, step->cache, CV_CACHED_GRAPH);
}

static void search_rows(cv_step *step, const cv_neighbours *lists) {
    CV_SCRATCH_SCOPE(step->backend);
    cv_search search = {.k = lists->k,
                        .skip_self = true,
                        .metric = lists->cosine ? CV_COSINE : CV_EUCLIDEAN,
                        .index = lists->index,
                        .distance = lists->distance};
    cv_announce_search(
        step->backend, lists->rows, lists->rows, step->columns.count,
        "a 'knn --recall 0.99' with enough neighbours before it is usually much quicker");
    cv_prepare_search(step, NULL, &search);
    if (cv_ok(step->backend))
        cv_find_neighbours(step->backend, &search);
}

cv_neighbours cv_neighbours_for(cv_step *step, int64_t k, int metric) {
    cv_backend *backend = step->backend;
    const int64_t rows = step->rows.count;
    const cv_neighbours earlier = step->cache ? step->cache->neighbours : (cv_neighbours){0};
    if (rows < 2)
        cv_reject(
            backend,
            "the matrix has 1 row, which has no neighbours; check whether it needs --transpose");
    k = k ? k : cv_default_k(rows, earlier.k);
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
    if (lists.index != earlier.index)
        cv_let_lists_go(step);
    cv_add_text(step, "search", suffices ? "reused" : "own");
    cv_add_count(step, "k", (double)k);

    const cv_matrix distances = cv_dense(lists.distance, rows, k);
    const uint64_t infinite = cv_first_non_finite(backend, &distances);
    if (infinite != CV_NOT_FOUND)
        cv_reject(backend, "a distance from %s overflows float64; scale the input down",
                  cv_row_place(step, (int64_t)infinite / k).text);
    return lists;
}

static void add_distances(void *source, const cv_median_pass *pass) {
    const cv_neighbours *lists = source;
    cv_add_to_median(pass, lists->distance, lists->rows * lists->k);
}

cv_matrix cv_weighted_graph(cv_step *step, int metric, cv_weighting weighting, double *sigma,
                            cv_link_rule rule) {
    cv_backend *backend = step->backend;
    CV_SCRATCH_SCOPE(backend);
    cv_neighbours lists = cv_neighbours_for(step, 0, metric);
    if (weighting == CV_WEIGHT_BINARY)
        return cv_symmetrize(backend, &lists, NULL, rule);
    const int64_t links = lists.rows * lists.k;
    if (weighting == CV_WEIGHT_GAUSSIAN && *sigma == 0)
        *sigma = cv_positive_median(backend, add_distances, &lists);
    cv_weighing job = {lists.distance, weighting, *sigma,
                       cv_scratch(backend, links, sizeof(double))};
    CV_RUN_IN(backend, graph, weigh_distances, links, &job);
    return cv_symmetrize(backend, &lists, job.weights, rule);
}

cv_matrix cv_graph_pattern(cv_step *step) {
    CV_SCRATCH_SCOPE(step->backend);
    const cv_neighbours lists = cv_neighbours_for(step, 0, -1);
    return cv_union_pattern(step->backend, &lists);
}

cv_matrix cv_fuzzy_graph(cv_step *step, int64_t k, int metric) {
    cv_backend *backend = step->backend;
    cv_neighbour_cache *cache = step->cache;
    CV_SCRATCH_SCOPE(backend);
    cv_fuzzy_links job = {.lists = cv_neighbours_for(step, k, metric)};
    if (cache && cache->fuzzy_graph.rows > 0) {
        if (job.lists.index == cache->neighbours.index) {
            cv_add_text(step, "graph", "reused");
            return cv_share_matrix(backend, &cache->fuzzy_graph);
        }
        cv_matrix_release(backend, &cache->fuzzy_graph);
    }
    job.weights = cv_scratch(backend, job.lists.rows * job.lists.k, sizeof *job.weights);
    CV_RUN_IN(backend, graph, weigh_links, job.lists.rows, &job);
    return cv_symmetrize(backend, &job.lists, job.weights, CV_LINKS_FUZZY);
}

cv_memory_need cv_dense_rows_need(const cv_forecast *forecast, bool cosine) {
    const size_t row_bytes =
        forecast->columns * cv_type_size(forecast->type) + cosine * sizeof(cv_placing);
    return (cv_memory_need){(double)forecast->rows * (double)row_bytes,
                            "the dense copy of the rows", "put pca before it"};
}

cv_memory_need cv_graph_need(const cv_forecast *forecast, int64_t k, bool cosine, double held,
                             int link_bytes, const char *remedy) {
    const double rows = (double)forecast->rows;
    k = k ? k : cv_default_k(forecast->rows, forecast->k);
    if (k >= forecast->rows || forecast->k >= forecast->rows)
        return (cv_memory_need){0};
    const bool searches = forecast->k < k || forecast->cosine != cosine;
    const double links = rows * (double)k;
    held += links * LISTED_LINK_BYTES;
    /* A link is listed twice in the sort, a band at a time. */
    const cv_memory_need joining = {held + rows * sizeof(int64_t) + links * link_bytes +
                                        2 * links * CV_SORTED_WORD_BYTES / CV_MOST_BANDS,
                                    "the graph of neighbours", remedy};
    if (searches || forecast->k > k)
        held += rows * (double)forecast->k * LISTED_LINK_BYTES;
    cv_memory_need listing = {0, "the graph of neighbours", "move knn after it"};
    if (searches)
        listing = cv_dense_rows_need(forecast, cosine);
    listing.bytes += held;
    return cv_greater_need(joining, listing);
}
