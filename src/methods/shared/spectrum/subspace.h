/* What the Rayleigh-Ritz step needs of a block of vectors (rows x width), piece by piece. */
#pragma once

#include "methods/shared/graph/pieces.h"

/* A piece's rank is the block's width, or its own size if that is less. Its matrices are rank x
 * rank, so that many small pieces take no more room than the block does. Sums over a piece's rows
 * go by runs of those rows, and each run and piece has room for two such matrices. */
typedef struct {
    cv_pieces pieces;
    int64_t runs;
    const int64_t *run_starts; /* places in the pieces' order */
    const int64_t *first_runs; /* of each piece */
    const int64_t *ranks;
    const int64_t *run_areas;   /* running totals of the squared ranks, over the runs */
    const int64_t *piece_areas; /* and over the pieces */
    int64_t width;
    const double *block;
    const double *images; /* the graph's matrix times the block */
    const double *values; /* pieces x width */
    double *run_sums;
    double *sums;
} cv_piece_sums;

CV_INLINE int64_t cv_piece_of_run(const cv_piece_sums *job, int64_t run) {
    return job->pieces.of_row[job->pieces.order[job->run_starts[run]]];
}

/* The products of the block's columns with each other, and then with the images. */
CV_INLINE void cv_sum_products(const cv_piece_sums *job, int64_t item) {
    const int64_t run = cv_range_holding(job->run_areas, job->runs, item);
    const int64_t rank = job->ranks[cv_piece_of_run(job, run)];
    const int64_t left = (item - job->run_areas[run]) / rank;
    const int64_t right = (item - job->run_areas[run]) % rank;
    double sums[2] = {0, 0};
    for (int64_t at = job->run_starts[run], end = job->run_starts[run + 1];
         left >= right && at < end; at++) {
        const int64_t first = (int64_t)job->pieces.order[at] * job->width;
        sums[0] += job->block[first + left] * job->block[first + right];
        sums[1] += job->block[first + left] * job->images[first + right];
    }
    job->run_sums[item + job->run_areas[run]] = sums[0];
    job->run_sums[item + job->run_areas[run + 1]] = sums[1];
}

/* These replace the first of a run's sums. */
CV_INLINE void cv_sum_residuals(const cv_piece_sums *job, int64_t item) {
    const int64_t run = item / job->width;
    const int64_t column = item % job->width;
    const int64_t piece = cv_piece_of_run(job, run);
    if (column >= job->ranks[piece])
        return;
    const double value = job->values[piece * job->width + column];
    double sum = 0;
    for (int64_t at = job->run_starts[run], end = job->run_starts[run + 1]; at < end; at++) {
        const int64_t place = (int64_t)job->pieces.order[at] * job->width + column;
        const double residual = job->images[place] - value * job->block[place];
        sum += residual * residual;
    }
    job->run_sums[2 * job->run_areas[run] + column] = sum;
}

CV_INLINE void cv_sum_runs(const cv_piece_sums *job, int64_t item) {
    const int64_t piece = cv_range_holding(job->piece_areas, job->pieces.count, item / 2);
    const int64_t first = job->first_runs[piece];
    const int64_t length = 2 * job->ranks[piece] * job->ranks[piece];
    const double *parts =
        job->run_sums + item + 2 * (job->run_areas[first] - job->piece_areas[piece]);
    double sum = 0;
    for (int64_t run = 0, runs = job->first_runs[piece + 1] - first; run < runs; run++)
        sum += parts[run * length];
    job->sums[item] = sum;
}

typedef struct {
    const int32_t *piece_of_row;
    const int64_t *ranks;
    const int64_t *piece_areas;
    int64_t width;
    const double *mixes; /* a matrix for each piece */
    const double *block;
    double *mixed;
} cv_mixing;

CV_INLINE void cv_mix_block(const cv_mixing *job, int64_t item) {
    const int64_t row = item / job->width;
    const int64_t column = item % job->width;
    const int64_t piece = job->piece_of_row[row];
    const int64_t rank = job->ranks[piece];
    const double *mix = job->mixes + job->piece_areas[piece];
    double sum = 0;
    for (int64_t at = 0; column < rank && at < rank; at++)
        sum += job->block[row * job->width + at] * mix[at * rank + column];
    job->mixed[item] = sum;
}
