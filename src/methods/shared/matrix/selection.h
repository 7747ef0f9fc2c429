/* Selecting some rows and columns of a matrix, along with its axes. */
#pragma once

#include "methods/shared/matrix/summaries.h"

/* Distinct places on an axis, on the host. Without `places`, the axis stays as it is. */
typedef struct {
    int64_t count;
    int32_t *places;
} cv_choice;

/* Room for up to `most` places, in host scratch. */
cv_choice cv_new_choice(cv_backend *backend, int64_t most);

/* The chosen part as a lasting matrix, which shares the memory if that is all of it. A lazy
 * matrix's rows must be chosen in order. */
cv_matrix cv_select(cv_backend *backend, const cv_matrix *matrix, cv_choice rows,
                    cv_choice columns);

/* Sets the step's next matrix and its axes to the chosen part of its input. */
void cv_select_next(cv_step *step, cv_choice rows, cv_choice columns);

/* Outputs where each entry of the axis stood in the original input. */
void cv_output_origins(cv_step *step, const char *name, cv_axis axis);

/* Allocates a sparse matrix's values and columns, once an operation has set its row offsets. */
void cv_allocate_entries(cv_backend *backend, cv_matrix *sparse);
