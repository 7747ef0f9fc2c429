/* Which stage made a dataset, and how far another device's rounding may move it. */
#pragma once

#include "engine/chain/state.h"
#include "engine/verify/anndata.h"

/* NULL for names, annotations and the work of earlier commands. */
const cv_stage_record *cv_maker_of(const cv_chain *chain, const cv_compared *dataset);

/* Whether the stage works on a matrix that was recomputed, and so may have other bits. */
bool cv_has_new_matrix(const cv_chain *chain, const cv_stage_record *stage);

/* As a share of an array's largest magnitude, or of 1 if that is more; cudaverse-result(5) has the
 * table. `stage` is NULL for values that no stage of this chain made. */
double cv_relative_tolerance(const cv_chain *chain, const cv_stage_record *stage);
