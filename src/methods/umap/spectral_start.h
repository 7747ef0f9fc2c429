/* UMAP's starting positions, from the eigenvectors of the graph. */
#pragma once

#include "methods/stage/step.h"
#include "methods/umap/operations.h"

/* Fills layout->positions. Records the details "connected_components" and "start_products". */
void cv_spectral_start(cv_step *step, const cv_umap_layout *layout);
