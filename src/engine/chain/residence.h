/* Decides whether the current matrix is resident or lazy. No estimate is trusted with that, except
 * by room.h: a stage is tried on the resident matrix, and again on a lazy one if memory runs out.
 */
#pragma once

#include "engine/chain/state.h"

/* The host memory that INPUT may take before it is left in its file. */
int64_t cv_host_allowance(const cv_request *request);

/* Sets which matrices stay in their file for now, in the options of INPUT or an input behind it. */
void cv_plan_reading(const cv_request *request, cv_read_options *options);

/* Whether float16 is read as it is: for an option of a stage that takes it, and for INPUT if the
 * first stage with real work does. */
bool cv_keeps_half(const cv_request *request, const cv_named_file *file);

/* The matrix of such an input, in the best form: compact if the chain gains by that, resident if it
 * fits, and else on the host or in its file. `owns` takes a host matrix over. */
cv_matrix cv_place_contents(cv_chain *chain, const char *name, cv_input *input, bool owns);

/* The same for one that only the outputs want: it is never made whole. */
cv_matrix cv_place_for_output(cv_chain *chain, const char *name, const cv_input *input);

/* Makes INPUT's matrix the current one. */
void cv_place_input(cv_chain *chain);

/* A host matrix as a resident one if it fits, and else as a lazy one. `owns` takes it over. */
cv_matrix cv_place_matrix(cv_chain *chain, cv_matrix *host, bool owns);

/* Makes a matrix resident, if need be in the room that its compact rows took. */
void cv_make_whole(cv_chain *chain, cv_matrix *matrix);

/* Gives the current matrix the form that this stage can work on, or works on best. */
void cv_prepare_matrix(cv_chain *chain, const cv_stage *stage);

/* Makes a resident matrix lazy, without a download if it has a `host_copy`. */
void cv_move_to_host(cv_backend *backend, cv_matrix *matrix, const cv_matrix *host_copy);

/* Takes the matrix off the device and returns true, if it is there and the stage can do without
 * that. */
bool cv_fall_back_to_lazy(cv_chain *chain, const cv_stage *stage);
