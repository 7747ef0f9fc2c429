/* Fills the dataset as the chain goes: its results, its layers and its last matrix. Whatever result
 * files hold goes to the writer at once, which frees the values unless they are kept to the end.
 * Failures go to the error of the dataset's arena. */
#pragma once

#include "engine/chain/state.h"

/* These take over what they are given, and leave it zeroed. `checksum` may be NULL. */
void cv_save_array(cv_chain *chain, cv_array *array, XXH3_state_t *checksum);
void cv_save_input_features(cv_chain *chain, cv_names *ids);
/* NULL stands for the current matrix. */
void cv_save_pre_pca(cv_chain *chain, cv_labelled_matrix *stored);

/* Saves the current matrix as the layers that this stage's input stands for, if they are wanted. */
void cv_save_layers(cv_chain *chain, const cv_stage *stage);

/* If the step selected columns, records them, so that predict can choose the same ones again. */
void cv_save_kept_columns(cv_chain *chain, const cv_step *step);

/* Call it once the matrix and its axes no longer change. */
void cv_save_last_matrix(cv_chain *chain);

static inline bool cv_keeps_last_matrix(const cv_chain *chain) {
    return chain->kept.current || chain->kept.layers;
}

/* Whether the input, as it was read, will be a layer or the last matrix of an output. */
bool cv_keeps_input(const cv_chain *chain);

/* Takes a host matrix over until the chain is freed. Returns NULL, and frees it, on failure. */
const cv_matrix *cv_hold_matrix(cv_chain *chain, cv_matrix *matrix);
