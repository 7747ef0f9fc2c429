// What the searches for each query's nearest reference share.
#pragma once

#include "kernels/shared/screen/launchers.cuh"
#include "methods/shared/screen/margin.h"

namespace screen {

struct best_two {
    float best = INFINITY;
    float second = INFINITY; // or less
    int winner = 0;

    __device__ void merge(best_two other) {
        const bool loses = other.best < best || (other.best == best && other.winner < winner);
        winner = loses ? other.winner : winner;
        second = fminf(fminf(second, other.second), fmaxf(best, other.best));
        best = fminf(best, other.best);
    }
};

// No reference that is as near as one with this score scores more than `margin` above it. This is
// their sum, rounded up.
__device__ inline float ceiling_of(float score, float margin) {
    return __fmaf_rn(fabsf(score), 0x1p-22F, score) + margin;
}

// The results of `nearest`, by matrix row.
struct winners {
    int32_t *labels;
    float *scores;
    cv_row_set doubtful;

    __device__ void settle(const cv_packed &queries, int64_t query, const cv_packed &references,
                           best_two result) const {
        const int64_t row = cv_row_id(&queries, query);
        labels[row] = result.winner;
        scores[row] = result.best;
        if (doubtful.ids &&
            !cv_clear_winner(&queries, query, &references, result.best, result.second))
            cv_set_aside(doubtful, row);
    }
};

// `nearest_again` by a first pass in bytes. False, with nothing changed, where that would not pay.
bool nearest_by_bytes(cv_backend *backend, const cv_packed &queries, const cv_packed &references,
                      winners results);

} // namespace screen
