/* Turns the graph's entries into the edges that the epochs visit. */
#pragma once

#include "methods/stage/step.h"
#include "methods/umap/operations.h"

/* Unless the neighbour cache shares the graph, makes layout->edges in the memory of its weights,
 * and frees its columns. */
void cv_schedule_in_place(cv_step *step, cv_umap_layout *layout);

/* Makes layout->edges in scratch, unless they are made already. */
void cv_schedule_beside(cv_backend *backend, cv_umap_layout *layout);
