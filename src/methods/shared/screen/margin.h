/* By how much the best score must beat the second to be the nearest reference's beyond doubt. It is
 * bound.h's argument for two references at once, in float32, since every row of every k-means
 * iteration needs it. The last factor of the margin covers float32's rounding. */
#pragma once

#include "methods/shared/screen/bound.h"

typedef struct {
    float square;
    float length;
    float error;
    float unit;
    float underflow;
    float gamma;
    float reference_length;
    float reference_error;
} cv_rough_bound;

CV_INLINE cv_rough_bound cv_rough_bound_for(const cv_packed *queries, int64_t query,
                                            const cv_packed *references) {
    const cv_rounding own = queries->roundings[query];
    const cv_rough_bound bound = {(float)own.square,
                                  sqrtf((float)own.square) + (float)CV_SUBNORMAL_LENGTH,
                                  (float)own.error,
                                  (float)queries->unit * (1 + 0x1p-10F),
                                  (float)queries->width * 0x1p-25F,
                                  (float)cv_summation_error(queries->width),
                                  sqrtf((float)cv_from_bits(references->extent->square)),
                                  (float)cv_from_bits(references->extent->error)};
    return bound;
}

/* As cv_score_error. */
CV_INLINE float cv_rough_score_error(const cv_rough_bound *bound, float length) {
    const float products = bound->length * (length + (float)CV_SUBNORMAL_LENGTH);
    return bound->gamma * (products + length * length / 2) + (float)CV_NORM_UNDERFLOW;
}

/* Infinite if a left-out row could be nearer. */
CV_INLINE float cv_winning_margin(const cv_rough_bound *bound, float best) {
    const float most = best + cv_rough_score_error(bound, bound->reference_length);
    const float cancelled = (bound->square + 2 * (fabsf(best) + fabsf(most))) * 0x1p-20F;
    const float rounded = sqrtf(fmaxf(bound->square + 2 * most, 0) + cancelled);
    const float radius = rounded + bound->error + bound->reference_error;
    /* Both the winner and anything as near lie within the radius, which limits their lengths. */
    const float farthest = bound->length + bound->error + radius;
    const float length = fminf(bound->reference_length, (farthest + bound->underflow) * 1.002F);
    const float moved = fminf(bound->reference_error, bound->unit * length + bound->underflow);
    const float by_distance = (bound->error + moved) * (rounded + bound->error + moved);
    const float by_score =
        bound->error * length + moved * (bound->length + bound->error + length + moved);
    const float margin = 2 * (cv_rough_score_error(bound, length) + fminf(by_distance, by_score));
    return farthest <= CV_NEAR_LENGTH ? (margin + radius * radius * 0x1p-26F) * 1.001F : INFINITY;
}

CV_INLINE bool cv_clear_winner(const cv_packed *queries, int64_t query, const cv_packed *references,
                               float best, float second) {
    const cv_rough_bound bound = cv_rough_bound_for(queries, query, references);
    return second - best > cv_winning_margin(&bound, best);
}
