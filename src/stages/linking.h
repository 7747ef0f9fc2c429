/* The neighbours and the graph that a stage builds on: an earlier stage's, or its own. */
#ifndef CUDAVERSE_STAGES_LINKING_H
#define CUDAVERSE_STAGES_LINKING_H

#include "core/graph.h"
#include "stages/metric.h"

#define CV_INHERITED_METRIC_OPTION                                                                 \
    { "--metric", CV_OPTION_CHOICE, "euclidean|cosine", NULL, "by default knn's, or euclidean" }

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

/* An embedding's first output. Fails unless there are two more rows than components. */
double *cv_coordinates_output(cv_step *step, const char *word, int64_t components);

/* The bits that hold every number under `count`; at least 1. */
int cv_bits_for(int64_t count);

/* These sum into resident memory, in an order that is the same on every back end. */
void cv_sum_columns(cv_backend *backend, const double *values, int64_t rows, int64_t columns,
                    double *totals);
void cv_sum_values(cv_backend *backend, const double *values, int64_t count, double *total);

#endif
