/* Reads the matrices that a chain needs besides INPUT's own: its layers and embeddings or, behind
 * a result, those of the files that the result was made from. */
#pragma once

#include "engine/chain/state.h"

/* These three read files, so they come before the writer starts and has HDF5 to itself. */

/* Reads what the stages will ask for. */
cv_status cv_read_sources(cv_chain *chain, cv_error *error);

/* Reads whatever the matrix has to be made from, unless this command has or makes it. */
cv_status cv_provide_matrix(cv_chain *chain, cv_matrix_ref matrix, cv_error *error);

/* Reads a matrix from the INPUT of the command whose first call is at `position`. Without
 * `needs_values`, it stays in its file if it can. NULL after a failure. */
cv_source_matrix *cv_add_source(cv_chain *chain, cv_matrix_ref ref, int position, bool needs_values,
                                cv_error *error);

/* If one of those failed with `cause`, fails with a sentence on who needed what. */
void cv_fail_for_lack(const cv_chain *chain, const char *needer, const char *what,
                      const cv_error *cause, cv_error *error);

/* The source that holds this matrix, or NULL. Only the second finds those of stored_layers.h. */
cv_source_matrix *cv_find_source(const cv_chain *chain, cv_matrix_ref matrix);
cv_source_matrix *cv_find_stored_layer(const cv_chain *chain, cv_matrix_ref matrix);

/* Whether no rows were dropped before the last past stage that mixes rows. */
bool cv_mixed_all_rows(const cv_chain *chain);

/* Whether the axis chooses among the file's columns, as far as their names can tell. */
bool cv_lies_along(const cv_axis *axis, const cv_input *file);
