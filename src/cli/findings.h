/* Which findings a chain's stages get, and for how long they stay resident. */
#pragma once

#include "cli/chain.h"

/* Checks and keeps what a result as INPUT hands on, if a stage will use it. Call it before the
 * writer takes the carried arrays. */
cv_status take_carried_findings(running_chain *chain, cv_error *error);

/* Uploads the carried findings that this stage is the first to use. */
void supply_findings(running_chain *chain, int position);

/* Releases the findings that no stage after this one will use. */
void retire_findings(running_chain *chain, int position);

void free_carried_findings(running_chain *chain);

/* finding_checks.c: each copies a group of the result at `path` to new host memory, which the
 * caller frees even after a failure, and refuses what knn or graph cannot have made. */
cv_status copy_carried_search(const char *path, const cv_input *input, const char *group,
                              cv_neighbours *lists, cv_error *error);
cv_status copy_carried_graph(const char *path, const cv_input *input, const char *group,
                             cv_matrix *graph, cv_error *error);
