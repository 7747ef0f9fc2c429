/* The connected components of a graph. All results are scratch. */
#pragma once

#include "methods/shared/graph/operations.h"

/* For callers that call cv_merge_trees themselves: single rows, and their components afterwards. */
cv_forest cv_new_forest(cv_backend *backend, int64_t rows);
cv_components cv_forest_components(cv_backend *backend, cv_forest forest);

/* An edge of weight 0 connects nothing. */
cv_components cv_connected_components(cv_backend *backend, const cv_matrix *graph);

static inline int64_t cv_component_size(const cv_components *components, int64_t component) {
    return components->starts[component + 1] - components->starts[component];
}
