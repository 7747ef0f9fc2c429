/* Products of a graph's normalised adjacency A with a block of vectors (rows x width), in all its
 * connected components at once. Column 0 is the trivial eigenvector, and is never changed.
 * A and the block have their rows in the places of a renumbering. */
#pragma once

#include "methods/shared/spectrum/renumbering_items.h"
#include "methods/shared/spectrum/ritz_items.h"

enum {
    /* A block's width is a multiple of this, so that a neighbour's entries come in one fetch. */
    CV_QUAD = 4,
    /* The graph's entries, as they stood before the renumbering, are cut into segments of this
     * many. A segment that lies within one row is summed as an item of its own, so that a row of
     * high degree is shared among threads. */
    CV_SEGMENT = 128,
};

typedef struct __attribute__((aligned(CV_QUAD * sizeof(double)))) {
    double at[CV_QUAD];
} cv_quad;

typedef struct {
    cv_matrix graph;
    const int32_t *places;
    cv_matrix normalised;    /* A */
    int64_t *segment_starts; /* where each segment starts in A, or -1 if it is not within a row */
    double *roots;           /* square roots of the degrees, by row */
} cv_adjacency;

CV_INLINE void cv_sqrt_degrees(const cv_adjacency *job, int64_t row) {
    double degree = 0;
    for (int64_t at = job->graph.row_offsets[row]; at < job->graph.row_offsets[row + 1]; at++)
        degree += ((const double *)job->graph.values)[at];
    job->roots[row] = sqrt(degree);
}

CV_INLINE void cv_normalise_edges(const cv_adjacency *job, int64_t row) {
    const int64_t end = job->graph.row_offsets[row + 1];
    int64_t to = job->normalised.row_offsets[job->places[row]];
    for (int64_t at = job->graph.row_offsets[row]; at < end; at++, to++) {
        const double weight = ((const double *)job->graph.values)[at];
        const int32_t other = job->graph.column_indices[at];
        job->normalised.column_indices[to] = job->places[other];
        ((double *)job->normalised.values)[to] =
            weight > 0 ? weight / job->roots[row] / job->roots[other] : 0;
        if (at % CV_SEGMENT == 0)
            job->segment_starts[at / CV_SEGMENT] = at + CV_SEGMENT <= end ? to : -1;
    }
}

typedef struct {
    const int32_t *places;
    const double *roots;
    int64_t width;
    uint64_t key;
    double *block;
} cv_block_drawing;

/* The random start. The trivial vector is scaled up so that its squares do not underflow. */
CV_INLINE void cv_draw_block(const cv_block_drawing *job, int64_t item) {
    const int64_t row = item / job->width;
    const int64_t column = item % job->width;
    job->block[job->places[row] * job->width + column] =
        column ? 2 * cv_uniform(job->key, (uint64_t)item) - 1 : job->roots[row] * 0x1p200;
}

/* A Chebyshev polynomial that stays within 1 from -1 to 2 * center + 1, and grows above. */
typedef struct {
    double center;
    int64_t degree;
} cv_chebyshev;

/* A step of the Chebyshev recurrence: `next` holds the block of two steps back and gets the new
 * one, or just A times the block if `filters` is NULL. */
typedef struct {
    cv_matrix adjacency;
    cv_renumbering renumbering;
    int64_t quads;
    const cv_chebyshev *filters;
    int64_t step;
    const cv_quad *block;
    cv_quad *next;
    const int64_t *segment_starts;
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
    const int64_t first = job->segment_starts[item / job->quads];
    const cv_quad zero = {{0}};
    if (first >= 0)
        job->segment_sums[item] =
            cv_add_entries(job, first, first + CV_SEGMENT, item % job->quads, zero);
}

/* The segments within a row, and the entries of A that they cover. */
typedef struct {
    int64_t first_segment;
    int64_t count;
    int64_t first_entry; /* the row's end if there are none */
} cv_row_segments;

CV_INLINE cv_row_segments cv_segments_of(const cv_chebyshev_step *job, int64_t place, int64_t first,
                                         int64_t end) {
    cv_row_segments within = {0, 0, end};
    if (end - first >= CV_SEGMENT) {
        const int64_t start = job->renumbering.graph.row_offsets[job->renumbering.rows_at[place]];
        within.first_segment = cv_divide_up(start, CV_SEGMENT);
        within.count = (start + end - first) / CV_SEGMENT - within.first_segment;
        within.first_entry = first + within.first_segment * CV_SEGMENT - start;
    }
    return within;
}

CV_INLINE cv_quad cv_row_image(const cv_chebyshev_step *job, int64_t place, int64_t quad) {
    const int64_t first = job->adjacency.row_offsets[place];
    const int64_t end = job->adjacency.row_offsets[place + 1];
    const cv_row_segments within = cv_segments_of(job, place, first, end);
    const cv_quad *parts = job->segment_sums + within.first_segment * job->quads + quad;
    cv_quad sum = {{0}};
    sum = cv_add_entries(job, first, within.first_entry, quad, sum);
    for (int64_t segment = 0; segment < within.count; segment++)
        for (int lane = 0; lane < CV_QUAD; lane++)
            sum.at[lane] += parts[segment * job->quads].at[lane];
    return cv_add_entries(job, within.first_entry + within.count * CV_SEGMENT, end, quad, sum);
}

CV_INLINE const cv_chebyshev *cv_filter_at(const cv_chebyshev_step *job, int64_t place) {
    return job->filters ? job->filters + job->renumbering.moved.of_row[place] : NULL;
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
    const int64_t place = item / job->quads;
    const int64_t quad = item % job->quads;
    const cv_quad own = job->block[item];
    const cv_chebyshev *filter = cv_filter_at(job, place);
    cv_quad *next = job->next + item;
    if (filter && job->step >= filter->degree) {
        if (job->step == filter->degree)
            *next = own;
        return;
    }
    cv_quad sum = cv_row_image(job, place, quad);
    for (int lane = 0; lane < CV_QUAD; lane++)
        sum.at[lane] = cv_next_entry(job, filter, sum.at[lane], own.at[lane], &next->at[lane]);
    if (quad == 0)
        sum.at[0] = own.at[0];
    *next = sum;
}

#define CV_SPECTRUM_ITEMS(ITEM)                                                                    \
    ITEM(spread_labels, cv_labelling)                                                              \
    ITEM(key_by_label, cv_labelling)                                                               \
    ITEM(note_places, cv_renumbering)                                                              \
    ITEM(move_order, cv_renumbering)                                                               \
    ITEM(restore_rows, cv_restoring)                                                               \
    ITEM(sqrt_degrees, cv_adjacency)                                                               \
    ITEM(normalise_edges, cv_adjacency)                                                            \
    ITEM(draw_block, cv_block_drawing)                                                             \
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
