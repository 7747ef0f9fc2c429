/* Products of a graph's normalised adjacency A with a block of vectors (rows x width), in all its
 * connected components at once. Column 0 is the trivial eigenvector, and is never changed. */
#pragma once

#include "methods/shared/spectrum/ritz_items.h"

enum {
    /* A block's width is a multiple of this, so that a neighbour's entries come in one fetch. */
    CV_QUAD = 4,
    /* The stored entries are cut into segments of this many. A segment that lies within one row is
     * summed as an item of its own, so that a row of high degree is shared among threads. */
    CV_SEGMENT = 128,
};

typedef struct __attribute__((aligned(CV_QUAD * sizeof(double)))) {
    double at[CV_QUAD];
} cv_quad;

typedef struct {
    cv_matrix graph;
    uint8_t *is_within_row; /* for each segment */
    double *roots;          /* square roots of the degrees */
    double *weights;        /* A's values */
    int64_t width;
    uint64_t key;
    double *block;
} cv_adjacency;

CV_INLINE void cv_sqrt_degrees(const cv_adjacency *job, int64_t row) {
    double degree = 0;
    for (int64_t at = job->graph.row_offsets[row]; at < job->graph.row_offsets[row + 1]; at++)
        degree += ((const double *)job->graph.values)[at];
    job->roots[row] = sqrt(degree);
}

CV_INLINE void cv_normalise_edges(const cv_adjacency *job, int64_t row) {
    const int64_t end = job->graph.row_offsets[row + 1];
    for (int64_t at = job->graph.row_offsets[row]; at < end; at++) {
        double weight = ((const double *)job->graph.values)[at];
        job->weights[at] =
            weight > 0 ? weight / job->roots[row] / job->roots[job->graph.column_indices[at]] : 0;
        if (at % CV_SEGMENT == 0)
            job->is_within_row[at / CV_SEGMENT] = at + CV_SEGMENT <= end;
    }
}

/* The random start. The trivial vector is scaled up so that its squares do not underflow. */
CV_INLINE void cv_draw_block(const cv_adjacency *job, int64_t item) {
    job->block[item] = item % job->width ? 2 * cv_uniform(job->key, (uint64_t)item) - 1
                                         : job->roots[item / job->width] * 0x1p200;
}

/* A Chebyshev polynomial that stays within 1 from -1 to 2 * center + 1, and grows above. */
typedef struct {
    double center;
    int64_t degree;
} cv_chebyshev;

/* A step of the Chebyshev recurrence: `next` holds the block of two steps back and gets the new
 * one, or just A times the block if `filters` is NULL. Rows go by component, for locality. */
typedef struct {
    cv_matrix adjacency;
    cv_components components;
    int64_t quads;
    const cv_chebyshev *filters;
    int64_t step;
    const cv_quad *block;
    cv_quad *next;
    const uint8_t *is_within_row;
    cv_quad *segment_sums;
} cv_chebyshev_step;

CV_INLINE cv_quad cv_add_entries(const cv_chebyshev_step *job, int64_t first, int64_t end,
                                 int64_t quad, cv_quad sum) {
    for (int64_t at = first; at < end; at++) {
        const cv_quad other = job->block[job->adjacency.column_indices[at] * job->quads + quad];
        const double weight = ((const double *)job->adjacency.values)[at];
        for (int lane = 0; lane < CV_QUAD; lane++)
            sum.at[lane] += weight * other.at[lane];
    }
    return sum;
}

CV_INLINE void cv_sum_segments(const cv_chebyshev_step *job, int64_t item) {
    const int64_t segment = item / job->quads;
    const cv_quad zero = {{0}};
    if (job->is_within_row[segment])
        job->segment_sums[item] = cv_add_entries(
            job, segment * CV_SEGMENT, (segment + 1) * CV_SEGMENT, item % job->quads, zero);
}

CV_INLINE cv_quad cv_row_image(const cv_chebyshev_step *job, int64_t row, int64_t quad) {
    int64_t at = job->adjacency.row_offsets[row];
    const int64_t end = job->adjacency.row_offsets[row + 1];
    int64_t segment = cv_divide_up(at, CV_SEGMENT);
    cv_quad sum = {{0}};
    if (segment < end / CV_SEGMENT) {
        sum = cv_add_entries(job, at, segment * CV_SEGMENT, quad, sum);
        for (; segment < end / CV_SEGMENT; segment++)
            for (int lane = 0; lane < CV_QUAD; lane++)
                sum.at[lane] += job->segment_sums[segment * job->quads + quad].at[lane];
        at = segment * CV_SEGMENT;
    }
    return cv_add_entries(job, at, end, quad, sum);
}

/* An entry of the next block, from those of A times the block, the block, and the one before. */
CV_INLINE double cv_next_entry(const cv_chebyshev_step *job, const cv_chebyshev *filter,
                               double image, double own, const double *earlier) {
    if (!filter)
        return image;
    const double gain = (job->step > 0 ? 2 : 1) / (filter->center + 1);
    return gain * (image - filter->center * own) - (job->step > 0 ? *earlier : 0);
}

CV_INLINE void cv_step_block(const cv_chebyshev_step *job, int64_t item) {
    const int64_t row = (int64_t)job->components.order[item / job->quads];
    const int64_t quad = item % job->quads;
    const cv_quad own = job->block[row * job->quads + quad];
    const cv_chebyshev *filter = job->filters ? job->filters + job->components.of_row[row] : NULL;
    cv_quad *next = job->next + row * job->quads + quad;
    if (filter && job->step >= filter->degree) {
        if (job->step == filter->degree)
            *next = own;
        return;
    }
    cv_quad sum = cv_row_image(job, row, quad);
    for (int lane = 0; lane < CV_QUAD; lane++)
        sum.at[lane] = cv_next_entry(job, filter, sum.at[lane], own.at[lane], &next->at[lane]);
    if (quad == 0)
        sum.at[0] = own.at[0];
    *next = sum;
}

#define CV_SPECTRUM_ITEMS(ITEM)                                                                    \
    ITEM(sqrt_degrees, cv_adjacency)                                                               \
    ITEM(normalise_edges, cv_adjacency)                                                            \
    ITEM(draw_block, cv_adjacency)                                                                 \
    ITEM(sum_products, cv_component_sums)                                                          \
    ITEM(sum_residuals, cv_component_sums)                                                         \
    ITEM(sum_runs, cv_component_sums)                                                              \
    ITEM(transform_block, cv_block_transform)

/* These take nearly all the time, so the GPU shares an item among threads, in the same order. */
#define CV_PRODUCT_ITEMS(ITEM)                                                                     \
    ITEM(sum_segments, cv_chebyshev_step)                                                          \
    ITEM(step_block, cv_chebyshev_step)

typedef struct {
    CV_SPECTRUM_ITEMS(CV_ITEM_MEMBER)
    CV_PRODUCT_ITEMS(CV_ITEM_MEMBER)
} cv_spectrum_operations;
CV_DECLARE_TABLES(spectrum);
