/* t-SNE's attraction along the edges. A weight is rows * p, so a row's weights sum to about 1. */
#pragma once

#include "base/matrix.h"
#include "device/elementary.h"
#include "methods/tsne/vectors.h"

/* A row's edges are cut into segments of one length, so that a row of high degree is shared among
 * threads. The segments of a slice are interleaved, which lets a warp read them together. */
enum {
    CV_SLOTS = 32, /* edges in a segment */
    CV_SLICE = 32, /* segments in a slice */
};

typedef struct __attribute__((aligned(8))) {
    int32_t other;
    float weight; /* 0 for padding */
} cv_tsne_edge;

typedef struct {
    cv_matrix graph; /* the affinities; read only to fill the segments */
    bool is_3d;
    int64_t segments;        /* padded with empty ones to whole slices */
    int64_t *first_segments; /* rows + 1 */
    int32_t *owners;         /* each segment's row */
    float *degrees;          /* each row's total weight */
    cv_tsne_edge *edges;
    const float *positions;
    float *pulls;  /* by segment: the sum of weight * gap / (1 + d^2) */
    double *costs; /* by segment: the sum of weight * log(weight * (1 + d^2)) */
} cv_attraction;

CV_INLINE int64_t cv_edge_place(int64_t segment, int64_t slot) {
    return (segment / CV_SLICE * CV_SLOTS + slot) * CV_SLICE + segment % CV_SLICE;
}

CV_INLINE void cv_count_segments(const cv_attraction *job, int64_t row) {
    const int64_t *offsets = job->graph.row_offsets + row;
    double sum = 0;
    for (int64_t at = offsets[0]; at < offsets[1]; at++)
        sum += cv_value_at(&job->graph, at);
    job->degrees[row] = (float)(sum / 2);
    job->first_segments[row + 1] = cv_divide_up(offsets[1] - offsets[0], CV_SLOTS);
}

/* Weights that could make subnormal products, which are slow on a CPU, become 0. */
CV_INLINE void cv_fill_segments(const cv_attraction *job, int64_t segment) {
    int64_t row = 0;
    for (int64_t step = INT64_C(1) << 30; step > 0; step /= 2)
        if (row + step < job->graph.rows && job->first_segments[row + step] <= segment)
            row += step;
    job->owners[segment] = (int32_t)row;
    int64_t at = job->graph.row_offsets[row] + (segment - job->first_segments[row]) * CV_SLOTS;
    for (int slot = 0; slot < CV_SLOTS; slot++, at++) {
        cv_tsne_edge edge = {(int32_t)row, 0};
        if (at < job->graph.row_offsets[row + 1] && cv_value_at(&job->graph, at) > 1e-15) {
            edge.other = job->graph.column_indices[at];
            edge.weight = (float)(cv_value_at(&job->graph, at) / 2);
        }
        job->edges[cv_edge_place(segment, slot)] = edge;
    }
}

/* One edge's term. The operation `pull` adds those of a segment in order. */
CV_INLINE cv_vector cv_add_attraction(cv_vector pull, float weight, cv_vector gap, bool is_3d) {
    return cv_add_scaled(pull, weight * (1 / cv_inverse_kernel(gap, is_3d)), gap, is_3d);
}

CV_INLINE void cv_cost_segments(const cv_attraction *job, int64_t segment) {
    const cv_vector own = cv_vector_at(job->positions, job->owners[segment], job->is_3d);
    double cost = 0;
    for (int slot = 0; slot < CV_SLOTS; slot++) {
        const cv_tsne_edge edge = job->edges[cv_edge_place(segment, slot)];
        const cv_vector gap =
            cv_gap_between(own, cv_vector_at(job->positions, edge.other, job->is_3d));
        if (edge.weight > 0)
            cost += edge.weight * cv_log((double)edge.weight * cv_inverse_kernel(gap, job->is_3d));
    }
    job->costs[segment] = cost;
}
