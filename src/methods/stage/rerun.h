/* What verify gives a stage's `is_equivalent`. Where the mathematics leaves a choice, such as the
 * order of neighbours at one distance, another device may make another one. */
#pragma once

#include <math.h>

#include "base/dataset.h"

typedef struct cv_rerun {
    const cv_arrays *stored;
    const cv_arrays *fresh; /* as recomputed */
    const char *group;
    double tolerance;    /* as a share of an array's largest magnitude, or of 1 if that is more */
    bool has_new_matrix; /* the stage's input was recomputed too, and so may have other bits */
    cv_arena *arena;
} cv_rerun;

/* The tolerance of a stage that calls on linear algebra or a search, in float64. */
#define CV_FLOAT64_TOLERANCE 1e-8

/* One output, both times. */
typedef struct {
    const cv_array *stored;
    const cv_array *fresh;
} cv_array_pair;

/* Both are NULL unless both exist, dense and with one type and shape. */
static inline cv_array_pair cv_find_pair(const cv_rerun *rerun, const char *name) {
    const cv_array *stored = cv_find_array(rerun->stored, rerun->group, name);
    const cv_array *fresh = cv_find_array(rerun->fresh, rerun->group, name);
    const bool fits = stored && fresh && stored->data && !stored->row_offsets &&
                      stored->type == fresh->type && stored->rank == fresh->rank &&
                      memcmp(stored->shape, fresh->shape, fresh->rank * sizeof(int64_t)) == 0;
    return fits ? (cv_array_pair){stored, fresh} : (cv_array_pair){0};
}

/* Of a float64 array. */
static inline double cv_largest_of(const cv_array *array) {
    double largest = 0;
    for (int64_t i = 0; i < cv_array_length(array); i++)
        largest = fmax(largest, fabs(((const double *)array->data)[i]));
    return largest;
}

/* The tolerance for the values of that array. */
static inline double cv_tolerance_for(const cv_rerun *rerun, const cv_array *array) {
    return rerun->tolerance * fmax(1, cv_largest_of(array));
}
