/* Where UMAP's rows start. */
#pragma once

#include "methods/stage/step.h"
#include "methods/umap/operations.h"

/* Fills the layout's positions from its graph. Adds two details. */
void cv_start_layout(cv_step *step, const cv_layout *layout);
