/* Changes nothing, so that the matrix is written in another format. */
#include "methods/shared/matrix/matrix.h"

static const cv_option options[] = {{0}};

static void run(cv_step *step) {
    cv_add_text(step, "layout", cv_is_sparse(step->matrix) ? "csr" : "dense");
    cv_tell_shape(step, cv_is_sparse(step->matrix));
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
