/* What the Rayleigh-Ritz step needs of a block of vectors (rows x width), piece by piece. */
#ifndef CUDAVERSE_CORE_SUBSPACE_H
#define CUDAVERSE_CORE_SUBSPACE_H

#include "core/pieces.h"

/* Sums over each piece's rows go by runs of those rows. */
typedef struct {
    cv_pieces pieces;
    const int64_t *run_starts; /* places in the pieces' order */
    const int64_t *first_runs; /* of each piece */
    int64_t width;
    const double *block;
    const double *images; /* the graph's matrix times the block */
    const double *values; /* pieces x width */
    int64_t length;       /* how many sums a run or a piece has */
    double *run_sums;
    double *sums;
} cv_piece_sums;

/* The products of the block's columns with each other, and then with the images. */
CV_INLINE void cv_sum_products(const cv_piece_sums *job, int64_t item) {
    const int64_t area = job->width * job->width;
    const int64_t run = item / area;
    const int64_t left = item % area / job->width;
    const int64_t right = item % job->width;
    double sums[2] = {0, 0};
    for (int64_t at = job->run_starts[run], end = job->run_starts[run + 1];
         left >= right && at < end; at++) {
        const int64_t first = (int64_t)job->pieces.order[at] * job->width;
        sums[0] += job->block[first + left] * job->block[first + right];
        sums[1] += job->block[first + left] * job->images[first + right];
    }
    job->run_sums[item + run * area] = sums[0];
    job->run_sums[item + run * area + area] = sums[1];
}

CV_INLINE void cv_sum_residuals(const cv_piece_sums *job, int64_t item) {
    const int64_t run = item / job->width;
    const int64_t column = item % job->width;
    const int64_t piece = job->pieces.of_row[job->pieces.order[job->run_starts[run]]];
    const double value = job->values[piece * job->width + column];
    double sum = 0;
    for (int64_t at = job->run_starts[run], end = job->run_starts[run + 1]; at < end; at++) {
        const int64_t place = (int64_t)job->pieces.order[at] * job->width + column;
        const double residual = job->images[place] - value * job->block[place];
        sum += residual * residual;
    }
    job->run_sums[item] = sum;
}

CV_INLINE void cv_sum_runs(const cv_piece_sums *job, int64_t item) {
    const int64_t piece = item / job->length;
    const double *parts = job->run_sums + item % job->length;
    double sum = 0;
    for (int64_t run = job->first_runs[piece], end = job->first_runs[piece + 1]; run < end; run++)
        sum += parts[run * job->length];
    job->sums[item] = sum;
}

typedef struct {
    const int32_t *piece_of_row;
    int64_t width;
    const double *mixes; /* width x width for each piece */
    const double *block;
    double *mixed;
} cv_mixing;

CV_INLINE void cv_mix_block(const cv_mixing *job, int64_t item) {
    const int64_t width = job->width;
    const int64_t row = item / width;
    const double *mix = job->mixes + job->piece_of_row[row] * width * width + item % width;
    double sum = 0;
    for (int64_t column = 0; column < width; column++)
        sum += job->block[row * width + column] * mix[column * width];
    job->mixed[item] = sum;
}

#endif
