/* How far a recomputed stage may be from the stored one; docs/results.md has the table. */
#pragma once

#include "engine/chain/state.h"

/* As a share of an array's largest magnitude, or of 1 if that is more. `stage` is NULL for values
 * that no stage of this chain made. */
double cv_relative_tolerance(const cv_chain *chain, const cv_stage_record *stage);

/* Whether the stage works on a matrix that was recomputed, and so may have other bits. */
bool cv_has_new_matrix(const cv_chain *chain, const cv_stage_record *stage);
