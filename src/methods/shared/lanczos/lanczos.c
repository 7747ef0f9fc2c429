/* Block Lanczos with full reorthogonalisation and thick restarts (Wu and Simon, 2000). A block is
 * wider than the number of wanted pairs, so no copy of a repeated eigenvalue is missed. */
#include "methods/shared/lanczos/lanczos.h"

#include <float.h>

#include "methods/shared/lanczos/operations.h"

enum {
    SPARE_VECTORS = 7,
    KEPT_BLOCKS = 2,
    BASIS_BLOCKS = 8,
};

/* A residual this far under the gap to the unwanted pairs bounds the angle to the true vector. */
static const double angle_tolerance = 1e-9;

typedef struct {
    cv_backend *backend;
    const cv_eigen_round *round;
    int64_t width;
    int64_t size;   /* basis vectors whose image is known; one more block follows them */
    double *basis;  /* orthonormal */
    double *images; /* the matrix times each */
    double *values; /* Ritz values, on the host */
    uint64_t draws;
} krylov_space;

void cv_remove_span(cv_backend *backend, const cv_matrix *rows, const double *vectors,
                    int64_t count) {
    if (count == 0)
        return;
    CV_SCRATCH_SCOPE(backend);
    double *parts = cv_scratch(backend, rows->rows * count, sizeof *parts);
    cv_multiply(backend, cv_product_of("NT", rows->rows, count, rows->columns, rows->values,
                                       vectors, parts));
    cv_subtract_product(backend, cv_product_of("NN", rows->rows, rows->columns, count, parts,
                                               vectors, rows->values));
}

/* Makes the block after the basis orthonormal to it and to the finished vectors. Noise at the
 * level of rounding gives the block somewhere to go when the space is exhausted. */
static void admit_block(krylov_space *space, double noise) {
    cv_backend *backend = space->backend;
    int64_t length = space->round->length;
    cv_matrix block = cv_dense(space->basis + space->size * length, space->width, length);
    CV_RUN(backend, orthonormalize, block.values, block.rows, length);
    CV_RUN_IN(backend, lanczos, add_noise, block.values, block.stored, noise / sqrt((double)length),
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
    CV_SCRATCH_SCOPE(backend);
    double *projected = cv_scratch(backend, size * size, sizeof *projected);
    double *mixes = cv_scratch(backend, kept * size, sizeof *mixes);
    double *mixed = cv_scratch(backend, kept * length, sizeof *mixed);
    cv_multiply(backend,
                cv_product_of("NT", size, size, length, space->basis, space->images, projected));
    CV_RUN(backend, eigen, projected, size, kept, space->values, mixes);
    double *sets[] = {space->basis, space->images};
    for (int set = 0; set < 2; set++) {
        cv_multiply(backend, cv_product_of("NN", kept, length, size, mixes, sets[set], mixed));
        CV_RUN(backend, copy, sets[set], mixed, kept * length * sizeof *mixed);
    }
    CV_RUN(backend, copy, space->basis + kept * length, space->basis + size * length,
           space->width * length * sizeof *mixed);
    space->size = kept;
}

/* After a restart, a Ritz vector's residual is its image's part in the next block. Replaces the
 * previous restart's `largest_residual`. */
static bool has_converged(const krylov_space *space, double *largest_residual) {
    cv_backend *backend = space->backend;
    int64_t length = space->round->length;
    int64_t count = space->round->wanted - 1;
    const double *values = space->values;
    CV_SCRATCH_SCOPE(backend);
    double *resident = cv_scratch(backend, count * space->width, sizeof *resident);
    cv_multiply(backend, cv_product_of("NT", count, space->width, length, space->images,
                                       space->basis + space->size * length, resident));
    double *parts = cv_host_copy(backend, resident, count * space->width, sizeof *parts);
    /* Rounding in the products may be relative to the largest singular value, found or not. That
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
    return converged || (within_noise && *largest_residual >= 0.9 * previous);
}

int64_t cv_lanczos_width(const cv_eigen_round *round) {
    return round->wanted + SPARE_VECTORS;
}

/* The basis with its next block, their images, and what a restart keeps. */
double cv_lanczos_bytes(const cv_eigen_round *round) {
    const int blocks = 2 * BASIS_BLOCKS + 1 + KEPT_BLOCKS;
    return (double)round->length * (double)cv_lanczos_width(round) * blocks * sizeof(double);
}

bool cv_lanczos(cv_backend *backend, cv_symmetric_product *multiply, void *matrix,
                const cv_eigen_round *round, int max_restarts, cv_lanczos_effort *effort) {
    int64_t length = round->length;
    int64_t width = cv_lanczos_width(round);
    int64_t most = BASIS_BLOCKS * width;
    CV_SCRATCH_SCOPE(backend);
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
            multiply(matrix, width, space.basis + space.size * length, images);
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
    return converged;
}
