/* Multiplies blocks of vectors by Z'Z, for matrices too large both ways for a Gram matrix. */
#include "device/block_tree.h"
#include "methods/pca/pca.h"

enum {
    FEWEST_SPARSE_ROWS = 1 << 10,
    MOST_SPARSE_ROWS = 1 << 16,
};

typedef struct {
    const cv_standardized *z;
    int64_t width;
    int64_t step;          /* rows in a block of Z */
    cv_matrix *transposes; /* of each block, if sparse and resident */
    double *expanded;      /* room for one block, if dense */
    double *ones;
    double *operand; /* the vectors as columns */
    double *scores;
    double *offset;
    cv_pass pass;
    cv_block_tree tree;
} gram_operator;

static gram_operator open_operator(const cv_standardized *z, int64_t width) {
    cv_backend *backend = z->backend;
    const cv_matrix *matrix = z->matrix;
    gram_operator op = {.z = z, .width = width};
    const int64_t sparse_rows =
        cv_min(cv_small_share(matrix->rows, FEWEST_SPARSE_ROWS), MOST_SPARSE_ROWS);
    op.step = cv_is_sparse(matrix) ? cv_min(sparse_rows, INT32_MAX / matrix->columns)
                                   : cv_block_lines(matrix->rows, matrix->columns);
    op.pass = cv_plan_pass(backend, matrix, (cv_pass_plan){op.step, .is_shared = true});
    int64_t blocks = cv_divide_up(matrix->rows, op.step);
    op.operand = cv_scratch(backend, matrix->columns * width, sizeof(double));
    op.scores = cv_scratch(backend, op.step * width, sizeof(double));
    op.tree = cv_block_tree_of_pass(&op.pass, matrix->columns * width);
    if (!cv_is_sparse(matrix)) {
        op.expanded = cv_scratch(backend, op.step * matrix->columns, sizeof(double));
        return op;
    }
    op.offset = cv_scratch(backend, 2 * width, sizeof(double));
    op.ones = cv_scratch(backend, op.step, sizeof(double));
    op.transposes = matrix->lazy ? NULL : cv_host_scratch(backend, blocks, sizeof *op.transposes);
    double *ones = cv_host_scratch(backend, op.step, sizeof *ones);
    for (int64_t row = 0; row < op.step && cv_ok(backend); row++)
        ones[row] = 1;
    CV_RUN(backend, upload, op.ones, ones, op.step * sizeof *ones);
    for (int64_t block = 0; op.transposes && block < blocks; block++) {
        int64_t first = block * op.step;
        cv_matrix rows = cv_matrix_rows(matrix, first, cv_min(op.step, matrix->rows - first));
        CV_RUN(backend, transpose, &rows, &op.transposes[block]);
    }
    return op;
}

static void apply_dense_block(const gram_operator *op, const cv_matrix *rows, double *out) {
    cv_backend *backend = op->z->backend;
    cv_matrix block = cv_dense(op->expanded, rows->rows, rows->columns);
    CV_RUN(backend, expand, rows, 0, op->z->whole, &block);
    cv_multiply(backend, cv_product_of("NN", rows->rows, op->width, rows->columns, op->expanded,
                                       op->operand, op->scores));
    cv_multiply(backend, cv_product_of("TN", rows->columns, op->width, rows->rows, op->expanded,
                                       op->scores, out));
}

static void apply_sparse_block(const gram_operator *op, const cv_matrix *rows,
                               const cv_matrix *transposed, double *out) {
    const cv_standardized *z = op->z;
    cv_standardization across = {z->stored.center, z->stored.weight, true};
    double *totals = op->offset + op->width;
    CV_RUN(z->backend, project, rows, z->stored, op->operand, op->width, op->offset, op->scores);
    CV_RUN(z->backend, project, transposed, across, op->scores, op->width, NULL, out);
    cv_multiply(z->backend,
                cv_product_of("NN", 1, op->width, rows->rows, op->ones, op->scores, totals));
    cv_subtract_product(
        z->backend, cv_product_of("NN", rows->columns, op->width, 1, z->remainder, totals, out));
}

static void apply(void *context, int64_t count, const double *vectors, double *images) {
    gram_operator *op = context;
    cv_backend *backend = op->z->backend;
    const cv_matrix *matrix = op->z->matrix;
    cv_transpose_into(backend, cv_dense((double *)vectors, count, matrix->columns), op->operand);
    if (op->offset)
        cv_multiply(backend, cv_product_of("NN", 1, op->width, matrix->columns, op->z->remainder,
                                           op->operand, op->offset));
    while (cv_next_block(&op->pass)) {
        const cv_matrix *rows = &op->pass.block;
        cv_matrix fresh = {0};
        if (rows->row_offsets && !op->transposes)
            CV_RUN(backend, transpose, rows, &fresh);
        if (rows->row_offsets)
            apply_sparse_block(op, rows,
                               op->transposes ? &op->transposes[op->pass.first / op->step] : &fresh,
                               cv_block_tree_leaf(&op->tree));
        else
            apply_dense_block(op, rows, cv_block_tree_leaf(&op->tree));
        cv_matrix_release(backend, &fresh);
        cv_block_tree_push(backend, &op->tree);
    }
    cv_block_tree_join(&op->pass, &op->tree);
    double *total = cv_block_tree_total(backend, &op->tree);
    cv_transpose_into(backend, cv_dense(total, matrix->columns, op->width), images);
}

bool cv_lanczos_round(const cv_standardized *z, const cv_eigen_round *round, int max_restarts,
                      cv_lanczos_effort *effort) {
    CV_SCRATCH_SCOPE(z->backend);
    gram_operator op = open_operator(z, cv_lanczos_width(round));
    bool converged = cv_lanczos(z->backend, apply, &op, round, max_restarts, effort);
    for (int64_t block = 0; op.transposes && block * op.step < z->matrix->rows; block++)
        cv_matrix_release(z->backend, &op.transposes[block]);
    return converged;
}
