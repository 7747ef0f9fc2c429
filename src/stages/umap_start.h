/* Where UMAP's rows start. */
#ifndef CUDAVERSE_STAGES_UMAP_START_H
#define CUDAVERSE_STAGES_UMAP_START_H

#include "core/umap.h"
#include "stages/step.h"

/* Fills the layout's positions from its graph. Adds two details. */
void cv_start_layout(cv_step *step, const cv_layout *layout);

#endif
