/* The sums and products over a block of vectors (rows x width) for the Rayleigh-Ritz step. */
#pragma once

#include "methods/shared/graph/union_find.h"

enum {
    /* One thread adds all of a component's runs in order, so it loads this many at once. */
    CV_RUNS_AHEAD = 32,
};

/* Each connected component has its own matrices of rank x rank, where the rank is the lesser of the
 * width and its size: many small components thus take no more room than the block. Its rows are
 * summed in runs. Each run and each component has room for two such matrices. */
typedef struct {
    cv_components components;
    int64_t runs;
    const int64_t *run_starts; /* offsets into components.order */
    const int64_t *first_runs; /* of each component */
    const int64_t *ranks;
    const int64_t *run_offsets; /* prefix sums of the squared ranks, over the runs */
    const int64_t *offsets;     /* the same over the components */
    int64_t width;
    const double *block;
    const double *images; /* A times the block */
    const double *values; /* components x width */
    double *run_sums;
    double *sums;
} cv_component_sums;

CV_INLINE int64_t cv_component_of_run(const cv_component_sums *job, int64_t run) {
    return job->components.of_row[job->components.order[job->run_starts[run]]];
}

/* An entry of a run's part of the lower triangles of X'X and X'AX, where X is the block. */
CV_INLINE void cv_sum_products(const cv_component_sums *job, int64_t item) {
    const int64_t run = cv_range_holding(job->run_offsets, job->runs, item);
    const int64_t rank = job->ranks[cv_component_of_run(job, run)];
    const int64_t left = (item - job->run_offsets[run]) / rank;
    const int64_t right = (item - job->run_offsets[run]) % rank;
    double sums[2] = {0, 0};
    for (int64_t at = job->run_starts[run], end = job->run_starts[run + 1];
         left >= right && at < end; at++) {
        const int64_t first = (int64_t)job->components.order[at] * job->width;
        sums[0] += job->block[first + left] * job->block[first + right];
        sums[1] += job->block[first + left] * job->images[first + right];
    }
    job->run_sums[item + job->run_offsets[run]] = sums[0];
    job->run_sums[item + job->run_offsets[run + 1]] = sums[1];
}

/* A run's part of each column's squared residual, stored at the start of the run's sums. */
CV_INLINE void cv_sum_residuals(const cv_component_sums *job, int64_t item) {
    const int64_t run = item / job->width;
    const int64_t column = item % job->width;
    const int64_t component = cv_component_of_run(job, run);
    if (column >= job->ranks[component])
        return;
    const double value = job->values[component * job->width + column];
    double sum = 0;
    for (int64_t at = job->run_starts[run], end = job->run_starts[run + 1]; at < end; at++) {
        const int64_t place = (int64_t)job->components.order[at] * job->width + column;
        const double residual = job->images[place] - value * job->block[place];
        sum += residual * residual;
    }
    job->run_sums[2 * job->run_offsets[run] + column] = sum;
}

CV_INLINE void cv_sum_runs(const cv_component_sums *job, int64_t item) {
    const int64_t component = cv_range_holding(job->offsets, job->components.count, item / 2);
    const int64_t first = job->first_runs[component];
    const int64_t length = 2 * job->ranks[component] * job->ranks[component];
    const double *parts =
        job->run_sums + item + 2 * (job->run_offsets[first] - job->offsets[component]);
    double sum = 0;
    const int64_t runs = job->first_runs[component + 1] - first;
    int64_t run = 0;
    for (; run + CV_RUNS_AHEAD <= runs; run += CV_RUNS_AHEAD) {
        double ahead[CV_RUNS_AHEAD];
        for (int at = 0; at < CV_RUNS_AHEAD; at++)
            ahead[at] = parts[(run + at) * length];
        for (int at = 0; at < CV_RUNS_AHEAD; at++)
            sum += ahead[at];
    }
    for (; run < runs; run++)
        sum += parts[run * length];
    job->sums[item] = sum;
}

typedef struct {
    const int32_t *component_of_row;
    const int64_t *ranks;
    const int64_t *offsets;
    int64_t width;
    const double *transforms; /* a matrix for each component */
    const double *block;
    double *transformed;
} cv_block_transform;

CV_INLINE void cv_transform_block(const cv_block_transform *job, int64_t item) {
    const int64_t row = item / job->width;
    const int64_t column = item % job->width;
    const int64_t component = job->component_of_row[row];
    const int64_t rank = job->ranks[component];
    const double *transform = job->transforms + job->offsets[component];
    double sum = 0;
    for (int64_t at = 0; column < rank && at < rank; at++)
        sum += job->block[row * job->width + at] * transform[at * rank + column];
    job->transformed[item] = sum;
}
