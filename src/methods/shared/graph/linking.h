/* The neighbours and the graph that a stage builds on: an earlier stage's, or its own. */
#pragma once

#include "methods/shared/graph/operations.h"
#include "methods/shared/search/metric.h"

#define CV_INHERITED_METRIC_OPTION                                                                 \
    { "--metric", CV_OPTION_CHOICE, "euclidean|cosine", NULL, "by default knn's, or euclidean" }

#define CV_FEWER_NEIGHBOURS "put a knn with a lower -k before it"

/* The metric is the `metric` option's if that was given, else the latest self-search's, else
 * Euclidean. A stage without the option passes -1. */
bool cv_inherit_cosine(cv_step *step, int metric);

/* The k nearest by that metric, in scratch unless they are an earlier stage's. A k of 0 asks for
 * as many as the latest self-search found, or else knn's default. All distances are finite. Adds
 * two details. */
cv_neighbours cv_neighbours_for(cv_step *step, int64_t k, int metric);

/* Joins links that have one weight each. The result is lasting memory, like those below. */
cv_matrix cv_join_links(cv_backend *backend, const cv_neighbours *lists, const double *weights,
                        cv_join join);

/* For Gaussian weights, a `sigma` of 0 becomes the median positive distance. */
cv_matrix cv_weighted_graph(cv_backend *backend, const cv_neighbours *lists, cv_weighting weighting,
                            double *sigma, cv_join join);

/* The latest graph, or else the one that graph makes by default. Adds up to three details. */
cv_matrix cv_graph_for(cv_step *step);

/* The metric that cv_inherit_cosine will give. */
bool cv_forecast_cosine(const cv_forecast *forecast, const cv_value *metric);

/* What the rows take as a search or the full kernel has them. */
cv_memory_need cv_dense_rows_need(const cv_forecast *forecast, bool cosine);

/* The k that cv_neighbours_for takes for 0. */
int64_t cv_default_k(int64_t rows, int64_t earlier_k);

/* What cv_neighbours_for and cv_join_links take together, with `held` bytes beside them. */
cv_memory_need cv_linking_need(const cv_forecast *forecast, int64_t k, bool cosine, double held,
                               const char *remedy);

/* An embedding's first output. Fails unless there are two more rows than components. */
double *cv_coordinates_output(cv_step *step, const char *word, int64_t components);

/* What that output takes; negative if it will be refused. */
static inline double cv_coordinates_bytes(const cv_forecast *forecast, int64_t components) {
    return components > forecast->rows - 2
               ? -INFINITY
               : (double)forecast->rows * (double)components * sizeof(double);
}

/* The bits that hold every number under `count`; at least 1. */
int cv_bits_for(int64_t count);

/* These sum into resident memory, in an order that is the same on every back end. */
void cv_sum_columns(cv_backend *backend, const double *values, int64_t rows, int64_t columns,
                    double *totals);
void cv_sum_values(cv_backend *backend, const double *values, int64_t count, double *total);
