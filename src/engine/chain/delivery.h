/* Gives the dataset its counts and its expression, and has them written as soon as no later stage
 * can change them, so that the disk works while the stages go on. */
#pragma once

#include "engine/chain/state.h"

/* Call it while the current matrix is `ref`, just before it ends. */
void cv_offer_as_layer(cv_chain *chain, cv_matrix_ref ref);

/* Once the matrix no longer changes: fills in the layers that are still missing. Failures go to the
 * back end. */
void cv_complete_layers(cv_chain *chain);

/* After each stage. Writes the layers if their time has come, and releases what is no longer
 * wanted. A failure to write is the writer's. */
void cv_deliver_layers(cv_chain *chain, int position, cv_error *error);
