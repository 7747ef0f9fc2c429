/* Swaps the rows and the columns. */
#include "methods/shared/matrix/matrix.h"

static const cv_option options[] = {{0}};

static void run(cv_step *step) {
    step->next = cv_transposed(step->backend, step->matrix);
    step->next_rows = cv_in_role(step->columns, "observation");
    step->next_columns = cv_in_role(step->rows, "feature");
    cv_tell_shape(step, cv_is_sparse(step->matrix));
}

const cv_stage cv_transpose_stage = {
    .name = "transpose",
    .summary = "swap the rows and the columns",
    .description =
        "Swaps the rows and the columns, with their names. A sparse matrix stays sparse.",
    .options = options,
    .effect = CV_MAKES_VALUES,
    .changes_rows = cv_always,
    .run = run,
};
