/* The leading eigenpairs of a normalised Gaussian kernel, without the trivial ones. */
#pragma once

#include "methods/diffmap/operations.h"
#include "methods/shared/ranking/metric.h"
#include "methods/stage/rerun.h"

typedef struct {
    int64_t dimensions; /* the caller sets the fields up to `vectors` */
    const char *remedy; /* how the user can connect the rows better */
    double sigma;       /* 0 becomes the median distance */
    double *values;     /* on the host, falling */
    /* One in each row: the unit eigenvector, or the kernel times it where cv_takes_image holds. */
    double *vectors;
    const double *roots; /* square roots of the degrees */
    int64_t components;
    int64_t products;
    double residual;
} cv_diffusion;

/* An outlier's entry is tiny, and is later divided by the root of its tiny degree. One more product
 * makes it accurate relative to its own size, unless the eigenvalue is lost in rounding. */
static inline bool cv_takes_image(double value) {
    return value > 1e-6;
}

/* Fails unless enough pairs are left: each connected component takes a trivial one. */
static inline void cv_check_components(const cv_step *step, const cv_diffusion *map) {
    const int64_t left = step->rows.count - map->components;
    if (map->dimensions > left)
        cv_reject(step->backend,
                  "at a sigma of %g the %" PRId64 " rows fall into %" PRId64
                  " unconnected groups, which leaves %" PRId64 " components; %s",
                  map->sigma, step->rows.count, map->components, left, map->remedy);
}

/* Fills the map from the kernel of all pairs of the step's rows, which it does not store. */
void cv_solve_full_kernel(cv_step *step, bool cosine, cv_diffusion *map);

/* A lower bound on the memory that it takes, besides the rows and the map. */
double cv_full_kernel_bytes(int64_t rows, int64_t dimensions);

bool cv_diffmap_is_equivalent(const cv_rerun *rerun, const cv_array *fresh);
