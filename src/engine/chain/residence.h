/* Decides whether the current matrix is resident or lazy. No estimate is trusted with that: a
 * stage is tried on the resident matrix, and starts again on a lazy one if memory runs out. */
#pragma once

#include "engine/chain/state.h"

/* The host memory that INPUT may take before it is left in its file. */
int64_t cv_host_allowance(const cv_request *request);

/* Makes INPUT's matrix the current one. */
void cv_place_input(cv_chain *chain);

/* Makes a host matrix the current one. With `owns`, it is taken over. */
void cv_place_matrix(cv_chain *chain, cv_matrix *host, bool owns);

/* Gives the current matrix the form that this stage can work on, or works on best. */
void cv_prepare_matrix(cv_chain *chain, const cv_stage *stage);

/* If the step ran out of memory and can do without a resident matrix, resets it to `fresh`, makes
 * the matrix lazy and returns true. */
bool cv_fall_back_to_lazy(cv_chain *chain, cv_step *step, const cv_step *fresh);
