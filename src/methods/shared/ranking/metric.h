/* The --metric option, and the points that a search or a table of distances works on. */
#pragma once

#include "methods/shared/ranking/operations.h"
#include "methods/stage/step.h"

#define CV_METRIC_OPTION                                                                           \
    { "--metric", CV_OPTION_CHOICE, "euclidean|cosine", "euclidean", "the distance" }

/* Fails unless the file of option `other`, which is named `flag`, has the step's columns. */
void cv_check_columns(const cv_step *step, const cv_value *other, const char *flag);

/* Sets the queries to the step's rows, and the references to those of `other`'s file or, without
 * one, the same, as points for the search's metric. `other` may be NULL. All is scratch. */
void cv_prepare_search(cv_step *step, const cv_value *other, cv_search *search);

/* Its two halves, for a block of `rows` that starts at row `first` of its matrix. For inner
 * products, `longest` is raised to the longest row's length, and the points are placed by it. */
cv_points cv_query_points(cv_step *step, cv_metric metric, const cv_matrix *rows, int64_t first);
cv_points cv_reference_points(cv_step *step, const cv_value *other, cv_metric metric,
                              const cv_matrix *rows, int64_t first, double *longest);
