/* Positions and forces in float32, in up to three dimensions. */
#pragma once

#include "base/scalars.h"

/* Axes that the layout lacks hold 0. */
typedef struct {
    float x;
    float y;
    float z;
} cv_vector;

/* Vectors are stored as 2 floats, or as 4 in three dimensions, so that each takes one load. */
CV_INLINE int cv_vector_width(bool is_3d) {
    return is_3d ? 4 : 2;
}

CV_INLINE cv_vector cv_vector_at(const float *vectors, int64_t index, bool is_3d) {
    const float *at = (const float *)(is_3d ? __builtin_assume_aligned(vectors + 4 * index, 16)
                                            : __builtin_assume_aligned(vectors + 2 * index, 8));
    cv_vector vector = {at[0], at[1], is_3d ? at[2] : 0};
    return vector;
}

CV_INLINE void cv_put_vector(float *vectors, int64_t index, bool is_3d, cv_vector vector) {
    float *at = vectors + index * cv_vector_width(is_3d);
    at[0] = vector.x;
    at[1] = vector.y;
    if (is_3d)
        at[2] = vector.z;
}

CV_INLINE cv_vector cv_gap_between(cv_vector from, cv_vector to) {
    cv_vector gap = {to.x - from.x, to.y - from.y, to.z - from.z};
    return gap;
}

/* 1 + d^2, the inverse of Student's kernel. */
CV_INLINE float cv_inverse_kernel(cv_vector gap, bool is_3d) {
    float planar = 1 + gap.x * gap.x + gap.y * gap.y;
    return is_3d ? planar + gap.z * gap.z : planar;
}

CV_INLINE cv_vector cv_add_scaled(cv_vector sum, float factor, cv_vector gap, bool is_3d) {
    cv_vector total = {sum.x + factor * gap.x, sum.y + factor * gap.y,
                       is_3d ? sum.z + factor * gap.z : 0};
    return total;
}
