/* The nearest neighbours that a stage builds on: those in the neighbour cache, or its own. */
#pragma once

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
