/* Fills the dataset as the chain goes: its results, its layers and its last matrix. Whatever result
 * files hold goes to the writer at once, which frees the values unless they are kept to the end.
 * Failures go to the error of the dataset's arena. */
#pragma once

#include "engine/chain/state.h"

/* These take over what they are given, and leave it zeroed. `checksum` may be NULL. */
void cv_save_array(cv_chain *chain, cv_array *array, XXH3_state_t *checksum);
void cv_save_input_features(cv_chain *chain, cv_names *ids, cv_names *symbols);
/* NULL stands for the current matrix. */
void cv_save_pre_pca(cv_chain *chain, cv_labelled_matrix *stored);

/* Hands the results that were held back to the writer, and any later one as it comes. */
void cv_write_waiting_arrays(cv_chain *chain);

/* If the stage selected columns, records them, so that predict can choose the same ones again. */
void cv_save_kept_columns(cv_chain *chain, int position);

/* Call it once the matrix and its axes no longer change. */
void cv_save_last_matrix(cv_chain *chain);

static inline bool cv_keeps_last_matrix(const cv_chain *chain) {
    return chain->kept.current || chain->kept.layers;
}
