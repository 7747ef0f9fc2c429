/* Finds the columns of a model's input among those of the matrix. */
#pragma once

#include "methods/shared/matrix/matrix.h"
#include "methods/stage/model.h"

/* The columns of the model's input, with any names in `labels`. Call it before any step is added.
 */
cv_axis cv_input_columns(const cv_model *model, cv_labels *labels);

/* Makes the step's next matrix of the `needed` ones among those columns, and returns how many the
 * matrix lacks. Those are zeros with `fills_zeros`, and else a failure. */
int64_t cv_line_up_columns(cv_step *step, const cv_model *model, const cv_axis *input,
                           cv_choice needed, bool fills_zeros);
