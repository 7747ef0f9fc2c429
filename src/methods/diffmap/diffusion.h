/* The leading eigenpairs of a normalised Gaussian kernel, without each piece's trivial one. */
#pragma once

#include "methods/shared/graph/linking.h"
#include "methods/shared/spectrum/spectrum.h"

typedef struct {
    int64_t components; /* the caller sets these first four */
    double sigma;       /* 0 becomes the median distance */
    double *values;     /* on the host, falling */
    /* One in each row; where cv_takes_image holds, the kernel times it, at the value's length. */
    double *vectors;
    const double *roots; /* of the degrees */
    int64_t pieces;
    int64_t products;
    double residual;
} cv_diffusion;

/* A remote row's entry is tiny, and is later divided by its tiny degree's root. One more product
 * makes it accurate relative to its own size, unless the eigenvalue is lost in rounding. */
static inline bool cv_takes_image(double value) {
    return value > 1e-6;
}

/* Fails unless the pieces leave enough pairs. */
void cv_check_pieces(const cv_step *step, const cv_diffusion *map);

/* Among all pairs of the search's rows, without holding them. */
void cv_diffuse_fully(cv_step *step, cv_search search, cv_diffusion *map);

/* What that holds at the least, besides the rows and the map. */
double cv_full_kernel_bytes(int64_t rows, int64_t components);
