/* The nearest neighbours that a stage builds on, which are the neighbour cache's or its own, and
 * the graph that joins them. The caller releases a graph with cv_matrix_release. */
#pragma once

#include "methods/shared/graph/symmetrize.h"
#include "methods/shared/ranking/metric.h"

#define CV_INHERITED_METRIC_OPTION                                                                 \
    { "--metric", CV_OPTION_CHOICE, "euclidean|cosine", NULL, "by default knn's, or euclidean" }

/* Whether the stage's metric is the cosine: by its option number `metric` if that was given, else
 * by the cached search. The default is Euclidean. A stage without the option passes -1. */
bool cv_inherit_cosine(cv_step *step, int metric);

/* The cached search's k, or knn's default where that is 0. */
int64_t cv_default_k(int64_t rows, int64_t earlier_k);

/* Each row's k nearest by that metric, in scratch unless they are the cache's own. A k of 0 means
 * cv_default_k. Fails on an infinite distance. Records the details "search" and "k". */
cv_neighbours cv_neighbours_for(cv_step *step, int64_t k, int metric);

/* Says that the stage is done with the cache's lists, which then go if memory is short. */
void cv_let_lists_go(cv_step *step);

/* The graph of cv_neighbours_for(step, 0, metric), weighted by distance. For Gaussian weights, a
 * `sigma` of 0 becomes the median positive distance. */
cv_matrix cv_weighted_graph(cv_step *step, int metric, cv_weighting weighting, double *sigma,
                            cv_link_rule rule);

/* The same by CV_WEIGHT_BINARY and CV_LINKS_UNION, without its `values`. */
cv_matrix cv_graph_pattern(cv_step *step);

/* UMAP's graph of cv_neighbours_for(step, k, metric): the cache's, if that is of the same lists.
 * Any other is dropped from the cache. */
cv_matrix cv_fuzzy_graph(cv_step *step, int64_t k, int metric);

/* The memory that these take, estimated before a chain runs. */

#define CV_FEWER_NEIGHBOURS "put a knn with a lower -k before it"

/* What cv_inherit_cosine will return. */
static inline bool cv_forecast_cosine(const cv_forecast *forecast, const cv_value *metric) {
    return metric->given ? metric->choice == 1 : forecast->cosine;
}

/* The dense copy of the rows that distances are computed from. */
cv_memory_need cv_dense_rows_need(const cv_forecast *forecast, bool cosine);

/* What a link takes while the graph is made. Each makes an entry at least, unless it has to be
 * mutual. */
enum {
    CV_PATTERN_LINK_BYTES = sizeof(int32_t),
    CV_BINARY_LINK_BYTES = CV_PATTERN_LINK_BYTES + sizeof(double),
    CV_WEIGHTED_LINK_BYTES = CV_BINARY_LINK_BYTES + sizeof(double),
};

/* The peak of cv_neighbours_for (with the same k) and cv_symmetrize, plus `held` other bytes. */
cv_memory_need cv_graph_need(const cv_forecast *forecast, int64_t k, bool cosine, double held,
                             int link_bytes, const char *remedy);
