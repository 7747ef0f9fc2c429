/* Checks a stored search or graph before it enters the neighbour cache: kernels trust both, and a
 * file can have been edited. */
#pragma once

#include "methods/stage/stage.h"

/* Each copies what `maker` wrote in the result at `path` to new host memory, which the caller frees
 * even after a failure, and refuses what that stage cannot have made. */
cv_status cv_copy_stored_search(const char *path, const cv_input *input, const cv_call *maker,
                                cv_neighbours *lists, cv_error *error);
cv_status cv_copy_stored_graph(const char *path, const cv_input *input, const cv_call *maker,
                               cv_matrix *graph, cv_error *error);

/* The copy of a search alone, without the check. */
cv_neighbours cv_copy_search(const cv_call *maker, const cv_array *index, const cv_array *distance,
                             cv_error *error);
