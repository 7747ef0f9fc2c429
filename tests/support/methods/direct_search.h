/* Neighbours by direct float64 loops, for any metric. */
#pragma once

#include "methods/shared/ranking/operations.h"
#include "support/methods/hard_cases.h"

typedef struct {
    cv_metric metric;
    cv_matrix queries; /* dense float64 copies, of unit length for the cosine */
    cv_matrix references;
    bool skip_self;
} direct_search;

/* As --metric spells it. */
const char *metric_name(cv_metric metric);

/* Without `references`, the queries are searched among themselves. */
direct_search new_direct_search(cv_metric metric, const cv_matrix *queries,
                                const cv_matrix *references);
void free_direct_search(direct_search *search);

/* The float64 root of a direct_square, as if the exponent had no limits. */
long double direct_root(long double square);

/* As a search reports it. */
double reported_distance(const direct_search *search, int64_t query, int64_t row);

/* Whether these are the query's k nearest, and their distances to the bit. `allowed` may be NULL,
 * or else marks the references that count; if those are too few, the list ends in CV_NO_ROW. */
bool lists_nearest(const direct_search *search, int64_t query, const bool *allowed, int64_t k,
                   const int32_t *index, const double *distance);

/* Checks every `stride`-th row of knn's outputs. */
void assert_nearest(const direct_search *search, int64_t k, const outcome *result, int64_t stride);
