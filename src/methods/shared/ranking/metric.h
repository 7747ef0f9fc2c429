/* The --metric option, and the dense rows that a search or a table of distances works on. */
#pragma once

#include "methods/shared/ranking/operations.h"
#include "methods/stage/step.h"

#define CV_METRIC_OPTION                                                                           \
    { "--metric", CV_OPTION_CHOICE, "euclidean|cosine", "euclidean", "the distance" }

/* Fails unless the file of option `other`, which is named `flag`, has the step's columns. */
void cv_check_columns(const cv_step *step, const cv_value *other, const char *flag);

/* Sets the queries to the step's rows, and the references to those of `other`'s file or, without
 * one, the same. Both are dense, and for the cosine of unit length. `other` may be NULL. */
void cv_prepare_search(cv_step *step, const cv_value *other, cv_search *search);

/* Its two halves, for a block of `rows` that starts at row `first` of its matrix. */
cv_matrix cv_query_rows(cv_step *step, const cv_matrix *rows, int64_t first, bool cosine);
cv_matrix cv_reference_rows(cv_step *step, const cv_value *other, const cv_search *search,
                            const cv_matrix *rows, int64_t first);
