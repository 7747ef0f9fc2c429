/* Dense copies of a matrix. */
#include "methods/shared/matrix/matrix.h"

#include <inttypes.h>

static cv_matrix plan_dense(cv_backend *backend, int64_t rows, int64_t columns, cv_type type,
                            const char *remedy) {
    cv_matrix dense = cv_dense(NULL, rows, columns);
    dense.type = type;
    const double bytes = cv_matrix_bytes(&dense);
    const double room = (double)cv_max(cv_room(backend), 0);
    if (bytes > room)
        cv_fail(&backend->error, CV_NO_MEMORY,
                "a dense %" PRId64 " x %" PRId64 " matrix needs %s, but only %s is left%s; %s",
                rows, columns, cv_amount(bytes).text, cv_amount(room).text,
                backend->memory_limit ? " under --memory-limit" : "", remedy);
    return dense;
}

cv_matrix cv_new_dense(cv_backend *backend, int64_t rows, int64_t columns, cv_type type,
                       const char *remedy) {
    cv_matrix dense = plan_dense(backend, rows, columns, type, remedy);
    dense.values = cv_alloc(backend, dense.stored, cv_type_size(type));
    return dense;
}

void cv_expand(cv_backend *backend, const cv_matrix *matrix, int64_t first_column,
               cv_standardization how, const cv_matrix *dense) {
    if (dense->type == CV_FLOAT16 && (matrix->type != CV_FLOAT16 || how.center || how.weight))
        cv_reject(backend, "values would be rounded to float16, which is a bug; please report it");
    CV_SCRATCH_SCOPE(backend);
    cv_pass pass = cv_plan_pass(backend, matrix, (cv_pass_plan){0});
    while (cv_next_block(&pass)) {
        const cv_matrix rows = cv_matrix_rows(dense, pass.first, pass.block.rows);
        CV_RUN(backend, expand, &pass.block, first_column, how, &rows);
    }
}

cv_matrix cv_as_dense(cv_backend *backend, const cv_matrix *matrix, cv_type type,
                      const char *remedy) {
    if (!matrix->lazy && !matrix->row_offsets && matrix->type == type)
        return *matrix;
    cv_matrix dense = plan_dense(backend, matrix->rows, matrix->columns, type, remedy);
    dense.values = cv_scratch(backend, dense.stored, cv_type_size(type));
    cv_expand(backend, matrix, 0, (cv_standardization){0}, &dense);
    return dense;
}

cv_matrix cv_densify(cv_backend *backend, const cv_matrix *matrix) {
    return cv_as_dense(backend, matrix, matrix->type,
                       "this stage works on a dense copy of the rows, so put pca before it");
}

cv_matrix cv_resident_number(cv_backend *backend, double number) {
    return cv_dense(cv_scratch_from(backend, &number, 1, sizeof number), 1, 1);
}

cv_matrix cv_new_values(cv_backend *backend, const cv_matrix *pattern) {
    cv_matrix matrix = *pattern;
    matrix.type = CV_FLOAT64;
    matrix.values = cv_alloc(backend, pattern->stored, sizeof(double));
    cv_share(backend, matrix.row_offsets);
    cv_share(backend, matrix.column_indices);
    return matrix;
}
