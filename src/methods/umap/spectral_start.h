/* UMAP's starting positions, from the eigenvectors of the graph. */
#pragma once

#include "methods/stage/step.h"
#include "methods/umap/operations.h"

/* Fills layout->positions, and calls cv_schedule_in_place on the way. Records the details
 * "connected_components" and "start_products". */
void cv_spectral_start(cv_step *step, cv_umap_layout *layout);

/* A lower bound on the memory that it takes, with the graph and the positions. */
double cv_spectral_start_bytes(int64_t rows, double entries, int64_t dimensions);
