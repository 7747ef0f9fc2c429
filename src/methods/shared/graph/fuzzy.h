/* The weights of UMAP's fuzzy simplicial set (McInnes, Healy and Melville, 2018), with umap-learn's
 * constants: exp(-(distance - nearest) * rate), at the rate where a row's k weights sum to
 * log2(k + 1), since the row itself counts as a neighbour. */
#pragma once

#include "device/elementary.h"

typedef struct {
    double nearest; /* the first distance above 0 */
    double unit;    /* the last finite distance; dividing by it makes the fit free of scale */
    double rate;
} cv_fuzzy_scale;

CV_INLINE double cv_fuzzy_excess(cv_fuzzy_scale scale, double distance) {
    return distance > scale.nearest ? (distance - scale.nearest) / scale.unit : 0;
}

CV_INLINE double cv_fuzzy_weight(cv_fuzzy_scale scale, double distance) {
    return distance < INFINITY ? cv_exp(-cv_fuzzy_excess(scale, distance) * scale.rate) : 0;
}

/* The sum is convex and falling in the rate, so Newton's steps from 0 rise to the root. */
CV_INLINE cv_fuzzy_scale cv_fit_fuzzy_scale(const double *distances, int64_t k) {
    const int most_steps = 64;
    const double sum_tolerance = 1e-5;
    const double least_width = 1e-3; /* as a share of the mean distance */
    cv_fuzzy_scale scale = {0, 1, 0};
    int64_t finite = 0;
    for (; finite < k && distances[finite] < INFINITY; finite++)
        scale.nearest = scale.nearest > 0 ? scale.nearest : distances[finite];
    if (scale.nearest == 0)
        return scale;
    scale.unit = distances[finite - 1];
    double mean = 0;
    for (int64_t j = 0; j < finite; j++)
        mean += distances[j] / scale.unit / (double)(k + 1);
    const double highest_rate = 1 / (least_width * mean);
    const double target = cv_log((double)(k + 1)) * M_LOG2E;
    for (int step = 0; step < most_steps && scale.rate < highest_rate; step++) {
        double sum = 0;
        double slope = 0;
        for (int64_t j = 0; j < finite; j++) {
            const double excess = cv_fuzzy_excess(scale, distances[j]);
            const double weight = step ? cv_exp(-excess * scale.rate) : 1;
            sum += weight;
            slope += excess * weight;
        }
        if (sum - target < sum_tolerance || slope == 0)
            break;
        scale.rate += (sum - target) / slope;
    }
    scale.rate = scale.rate < highest_rate ? scale.rate : highest_rate;
    return scale;
}
