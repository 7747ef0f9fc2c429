/* Changes nothing, so that the matrix is written in another format. */
#include "base/counted.h"
#include "methods/shared/matrix/matrix.h"

static const cv_option options[] = {{0}};

static void run(cv_step *step) {
    const cv_matrix *matrix = step->matrix;
    /* A result without a matrix gives only a shape, unless an output needs the values. */
    if (cv_has_contents(matrix))
        cv_add_text(step, "layout", cv_is_sparse(matrix) ? "csr" : "dense");
    if (step->is_matrix_unwritten)
        cv_set_outcome(step, "a dataset of %s x %s", cv_counted(step->rows.count, "row").text,
                       cv_counted(step->dataset->genes.count, "column").text);
    else
        cv_tell_shape(step, cv_is_sparse(matrix));
}

const cv_stage cv_convert_stage = {
    .name = "convert",
    .summary = "pass the matrix on, so that it is written",
    .description = "Leaves the current matrix as it is and has it written as /matrix: dense if it\n"
                   "is dense, and as a CSR group if it is sparse.",
    .options = options,
    .streams = true,
    .reads_half = true,
    .is_brief = true,
    .effect = CV_WRITES_MATRIX,
    .run = run,
};
