/* Makes an earlier matrix again from its source, by the selections and stages that led to it. */
#pragma once

#include "engine/chain/state.h"

/* The matrix, resident or lazy, along the dataset's present rows. The caller releases it. With
 * `is_lazy`, its source is not made whole. Failures go to the back end. */
cv_labelled_matrix cv_replay_matrix(cv_chain *chain, cv_matrix_ref matrix, bool is_lazy);

/* Keeps the entries at these places of each side, as cv_align gives them. */
void cv_keep_aligned(cv_backend *backend, cv_labelled_matrix *matrix, cv_side_of_matrix side,
                     const int32_t *places, const cv_axis *kept);
