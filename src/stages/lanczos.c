/* Block Lanczos with full reorthogonalisation and thick restarts (Wu and Simon, 2000), for
 * matrices too large both ways for a Gram matrix. A block is wider than the number of wanted
 * pairs, so no copy of a repeated eigenvalue is missed. */
#include <float.h>

#include "stages/block_tree.h"
#include "stages/components.h"

enum {
    SPARE_VECTORS = 7,
    KEPT_BLOCKS = 2,
    BASIS_BLOCKS = 8,
    SPARSE_BLOCK_ROWS = 1 << 16,
};

/* A residual this far under the gap to the unwanted pairs bounds the angle to the true vector. */
static const double angle_tolerance = 1e-9;

/* Multiplies blocks of vectors by Z'Z. */
typedef struct {
    const cv_standardized *z;
    int64_t width;
    int64_t step;          /* rows in a block of Z */
    cv_matrix *transposes; /* of each block, if sparse */
    double *expanded;      /* room for one block, if dense */
    double *ones;
    double *upright; /* the vectors as columns */
    double *scores;
    double *offset;
    cv_block_tree tree;
} gram_operator;

static gram_operator open_operator(const cv_standardized *z, int64_t width) {
    cv_backend *backend = z->backend;
    const cv_matrix *matrix = z->matrix;
    gram_operator op = {.z = z, .width = width};
    op.step = matrix->row_offsets
                  ? cv_min(cv_min(matrix->rows, SPARSE_BLOCK_ROWS), INT32_MAX / matrix->columns)
                  : cv_block_lines(matrix->rows, matrix->columns);
    int64_t blocks = cv_divide_up(matrix->rows, op.step);
    op.upright = cv_scratch(backend, matrix->columns * width, sizeof(double));
    op.scores = cv_scratch(backend, op.step * width, sizeof(double));
    op.tree = cv_new_block_tree(backend, matrix->columns * width, blocks);
    if (!matrix->row_offsets) {
        op.expanded = cv_scratch(backend, op.step * matrix->columns, sizeof(double));
        return op;
    }
    op.offset = cv_scratch(backend, 2 * width, sizeof(double));
    op.ones = cv_scratch(backend, op.step, sizeof(double));
    op.transposes = cv_host_scratch(backend, blocks, sizeof *op.transposes);
    double *ones = cv_host_scratch(backend, op.step, sizeof *ones);
    for (int64_t row = 0; row < op.step && cv_ok(backend); row++)
        ones[row] = 1;
    CV_RUN(backend, upload, op.ones, ones, op.step * sizeof *ones);
    for (int64_t block = 0; block < blocks; block++) {
        int64_t first = block * op.step;
        cv_matrix rows = cv_matrix_rows(matrix, first, cv_min(op.step, matrix->rows - first));
        CV_RUN(backend, transpose, &rows, &op.transposes[block]);
    }
    return op;
}

static void close_operator(const gram_operator *op) {
    for (int64_t block = 0; op->transposes && block * op->step < op->z->matrix->rows; block++)
        cv_matrix_release(op->z->backend, &op->transposes[block]);
}

static void apply_dense_block(const gram_operator *op, const cv_matrix *rows, double *out) {
    cv_backend *backend = op->z->backend;
    cv_matrix block = cv_dense(op->expanded, rows->rows, rows->columns);
    cv_product forward = {rows->rows, op->width,   rows->columns, op->expanded,
                          false,      op->upright, false,         1,
                          0,          op->scores};
    cv_product back = {rows->columns, op->width, rows->rows, op->expanded, true, op->scores,
                       false,         1,         0,          NULL};
    back.out = out;
    CV_RUN(backend, expand, rows, 0, op->z->whole, &block);
    CV_RUN(backend, multiply, &forward);
    CV_RUN(backend, multiply, &back);
}

static void apply_sparse_block(const gram_operator *op, const cv_matrix *rows,
                               const cv_matrix *transposed, double *out) {
    const cv_standardized *z = op->z;
    cv_standardization across = {z->stored.center, z->stored.weight, true};
    double *totals = op->offset + op->width;
    cv_product total = {1, op->width, rows->rows, op->ones, false, op->scores, false, 1, 0, totals};
    cv_product recenter = {rows->columns, op->width, 1, z->remainder, false, totals,
                           false,         -1,        1, out};
    CV_RUN(z->backend, project, rows, z->stored, op->upright, op->width, op->offset, op->scores);
    CV_RUN(z->backend, project, transposed, across, op->scores, op->width, NULL, out);
    CV_RUN(z->backend, multiply, &total);
    CV_RUN(z->backend, multiply, &recenter);
}

static void apply(gram_operator *op, double *vectors, double *images) {
    cv_backend *backend = op->z->backend;
    const cv_matrix *matrix = op->z->matrix;
    cv_transpose_into(backend, cv_dense(vectors, op->width, matrix->columns), op->upright);
    cv_product offset = {1, op->width, matrix->columns, op->z->remainder, false, op->upright, false,
                         1, 0,         op->offset};
    if (op->transposes)
        CV_RUN(backend, multiply, &offset);
    for (int64_t first = 0; first < matrix->rows; first += op->step) {
        cv_matrix rows = cv_matrix_rows(matrix, first, cv_min(op->step, matrix->rows - first));
        if (op->transposes)
            apply_sparse_block(op, &rows, &op->transposes[first / op->step],
                               cv_tree_leaf(&op->tree));
        else
            apply_dense_block(op, &rows, cv_tree_leaf(&op->tree));
        cv_tree_push(backend, &op->tree);
    }
    double *total = cv_tree_total(backend, &op->tree);
    cv_transpose_into(backend, cv_dense(total, matrix->columns, op->width), images);
}

typedef struct {
    cv_backend *backend;
    const cv_round *round;
    int64_t width;
    int64_t size;   /* basis vectors whose image is known; one more block follows them */
    double *basis;  /* orthonormal */
    double *images; /* Z'Z times each */
    double *values; /* Ritz values, on the host */
    uint64_t draws;
} krylov_space;

/* Makes the block after the basis orthonormal to it and to the finished vectors. Noise at the
 * level of rounding gives the block somewhere to go when the space is exhausted. */
static void admit_block(krylov_space *space, double noise) {
    cv_backend *backend = space->backend;
    int64_t length = space->round->length;
    cv_matrix block = cv_dense(space->basis + space->size * length, space->width, length);
    CV_RUN(backend, orthonormalize, block.values, block.rows, length);
    CV_RUN(backend, add_noise, block.values, block.stored, noise / sqrt((double)length),
           space->draws++);
    /* One removal can leave more rounding inside the span than there is noise outside it. */
    for (int pass = 0; pass < 3; pass++) {
        cv_remove_span(backend, &block, space->round->vectors, space->round->found);
        cv_remove_span(backend, &block, space->basis, space->size);
        if (pass > 0)
            CV_RUN(backend, orthonormalize, block.values, block.rows, length);
    }
}

/* Shrinks the basis to its best Ritz vectors, followed by the same next block. */
static void restart(krylov_space *space) {
    cv_backend *backend = space->backend;
    int64_t length = space->round->length;
    int64_t size = space->size;
    int64_t kept = KEPT_BLOCKS * space->width;
    cv_span span = cv_span_begin(backend);
    double *projected = cv_scratch(backend, size * size, sizeof *projected);
    double *mixes = cv_scratch(backend, kept * size, sizeof *mixes);
    double *mixed = cv_scratch(backend, kept * length, sizeof *mixed);
    cv_product project = {size, size, length, space->basis, false, space->images,
                          true, 1,    0,      projected};
    CV_RUN(backend, multiply, &project);
    CV_RUN(backend, eigen, projected, size, kept, space->values, mixes);
    double *sets[] = {space->basis, space->images};
    for (int set = 0; set < 2; set++) {
        cv_product mix = {kept, length, size, mixes, false, sets[set], false, 1, 0, mixed};
        CV_RUN(backend, multiply, &mix);
        CV_RUN(backend, copy, sets[set], mixed, kept * length * sizeof *mixed);
    }
    CV_RUN(backend, copy, space->basis + kept * length, space->basis + size * length,
           space->width * length * sizeof *mixed);
    space->size = kept;
    cv_span_end(backend, span);
}

/* After a restart, a Ritz vector's residual is its image's part in the next block. Replaces the
 * previous restart's `largest_residual`. */
static bool has_converged(const krylov_space *space, double *largest_residual) {
    cv_backend *backend = space->backend;
    int64_t length = space->round->length;
    int64_t count = space->round->wanted - 1;
    const double *values = space->values;
    cv_span span = cv_span_begin(backend);
    double *parts = cv_host_scratch(backend, count * space->width, sizeof *parts);
    cv_product measure = {count,  space->width,
                          length, space->images,
                          false,  space->basis + space->size * length,
                          true,   1,
                          0,      NULL};
    measure.out = cv_scratch(backend, count * space->width, sizeof *parts);
    CV_RUN(backend, multiply, &measure);
    CV_RUN(backend, download, parts, measure.out, count * space->width * sizeof *parts);
    /* Rounding in Z's products may be relative to its largest singular value, found or not. That
     * looser limit counts only once the residuals have stopped falling. */
    double top = cv_ok(backend) ? fabs(values[0]) : 0;
    double overall = fmax(top, space->round->values[0]);
    double noise = 8 * DBL_EPSILON * top;
    double worst_noise = 8 * DBL_EPSILON * sqrt(top * overall) + CV_NULL_EIGENVALUE * overall;
    double previous = *largest_residual;
    bool converged = true;
    bool within_noise = true;
    *largest_residual = 0;
    for (int64_t pair = 0; pair < count && cv_ok(backend); pair++) {
        double residual = 0;
        for (int64_t part = 0; part < space->width; part++)
            residual = hypot(residual, parts[pair * space->width + part]);
        double gap = fmax(values[pair] - values[count], 1e-6 * values[pair]);
        converged = converged && residual <= fmax(angle_tolerance * gap, noise);
        within_noise = within_noise && residual <= fmax(angle_tolerance * gap, worst_noise);
        if (values[0] > 0)
            *largest_residual = fmax(*largest_residual, residual / values[0]);
    }
    cv_span_end(backend, span);
    return converged || (within_noise && *largest_residual >= 0.9 * previous);
}

bool cv_lanczos_round(const cv_standardized *z, const cv_round *round, int max_restarts,
                      cv_lanczos_effort *effort) {
    cv_backend *backend = z->backend;
    int64_t length = round->length;
    int64_t width = round->wanted + SPARE_VECTORS;
    int64_t most = BASIS_BLOCKS * width;
    cv_span span = cv_span_begin(backend);
    gram_operator op = open_operator(z, width);
    krylov_space space = {.backend = backend, .round = round, .width = width};
    space.basis = cv_scratch_filled(backend, (most + width) * length, sizeof(double), 0);
    space.images = cv_scratch(backend, most * length, sizeof(double));
    space.values = cv_host_scratch(backend, most, sizeof(double));
    admit_block(&space, 1e3);

    double residual = INFINITY;
    bool converged = false;
    for (int restarts = 0; restarts < max_restarts && !converged && cv_ok(backend); restarts++) {
        while (space.size < most) {
            double *images = space.images + space.size * length;
            apply(&op, space.basis + space.size * length, images);
            cv_matrix block = cv_dense(images, width, length);
            cv_remove_span(backend, &block, round->vectors, round->found);
            effort->products++;
            space.size += width;
            CV_RUN(backend, copy, space.basis + space.size * length, images,
                   width * length * sizeof *images);
            admit_block(&space, DBL_EPSILON);
        }
        restart(&space);
        converged = has_converged(&space, &residual);
        cv_progress(backend, "the digits", log(residual) / log(DBL_EPSILON));
    }
    effort->residual = fmax(effort->residual, residual);
    CV_RUN(backend, copy, round->vectors + round->found * length, space.basis,
           round->wanted * length * sizeof(double));
    if (cv_ok(backend))
        memcpy(round->values + round->found, space.values, round->wanted * sizeof(double));
    close_operator(&op);
    cv_span_end(backend, span);
    return converged;
}
