/* Eigenvectors of a graph's normalised adjacency A, found in all its pieces at once. A block of
 * vectors is rows x width, and its first column is the trivial vector, which stays as it is. */
#pragma once

#include "methods/shared/spectrum/diffusion.h"
#include "methods/shared/spectrum/subspace.h"

/* A block's width is a multiple of this, so that a neighbour's entries come in one fetch. */
enum {
    CV_QUAD = 4
};
typedef struct __attribute__((aligned(CV_QUAD * sizeof(double)))) {
    double at[CV_QUAD];
} cv_quad;

/* The stored entries are cut into stretches of this many. One that lies within a row is summed on
 * its own, so that a hub's entries spread over many items. */
enum {
    CV_STRETCH = 128
};

typedef struct {
    cv_matrix graph;
    uint8_t *is_within_row; /* for each stretch */
    double *roots;          /* of the degrees */
    double *weights;        /* A's values */
    int64_t width;
    uint64_t key;
    double *block;
} cv_walk;

CV_INLINE void cv_root_degrees(const cv_walk *job, int64_t row) {
    double degree = 0;
    for (int64_t at = job->graph.row_offsets[row]; at < job->graph.row_offsets[row + 1]; at++)
        degree += ((const double *)job->graph.values)[at];
    job->roots[row] = sqrt(degree);
}

CV_INLINE void cv_normalise_edges(const cv_walk *job, int64_t row) {
    const int64_t end = job->graph.row_offsets[row + 1];
    for (int64_t at = job->graph.row_offsets[row]; at < end; at++) {
        double weight = ((const double *)job->graph.values)[at];
        job->weights[at] =
            weight > 0 ? weight / job->roots[row] / job->roots[job->graph.column_indices[at]] : 0;
        if (at % CV_STRETCH == 0)
            job->is_within_row[at / CV_STRETCH] = at + CV_STRETCH <= end;
    }
}

/* The trivial vector is scaled so that its squares do not underflow. */
CV_INLINE void cv_draw_block(const cv_walk *job, int64_t item) {
    job->block[item] = item % job->width ? 2 * cv_uniform(job->key, (uint64_t)item) - 1
                                         : job->roots[item / job->width] * 0x1p200;
}

/* A Chebyshev polynomial that stays within 1 from -1 to 2 * center + 1, and grows above. */
typedef struct {
    double center;
    int64_t degree;
} cv_filter_plan;

/* `next` holds the block of two steps back, and gets this step's. Without plans, it gets A times
 * the block. Rows go piece by piece, which keeps their neighbours' entries in the cache. */
typedef struct {
    cv_matrix walk;
    cv_pieces pieces;
    int64_t quads;
    const cv_filter_plan *plans;
    int64_t step;
    const cv_quad *block;
    cv_quad *next;
    const uint8_t *is_within_row;
    cv_quad *stretch_sums;
} cv_filter_step;

CV_INLINE cv_quad cv_add_entries(const cv_filter_step *job, int64_t first, int64_t end,
                                 int64_t quad, cv_quad sum) {
    for (int64_t at = first; at < end; at++) {
        const cv_quad other = job->block[job->walk.column_indices[at] * job->quads + quad];
        const double weight = ((const double *)job->walk.values)[at];
        for (int lane = 0; lane < CV_QUAD; lane++)
            sum.at[lane] += weight * other.at[lane];
    }
    return sum;
}

CV_INLINE void cv_sum_stretches(const cv_filter_step *job, int64_t item) {
    const int64_t stretch = item / job->quads;
    const cv_quad zero = {{0}};
    if (job->is_within_row[stretch])
        job->stretch_sums[item] = cv_add_entries(
            job, stretch * CV_STRETCH, (stretch + 1) * CV_STRETCH, item % job->quads, zero);
}

CV_INLINE cv_quad cv_row_image(const cv_filter_step *job, int64_t row, int64_t quad) {
    int64_t at = job->walk.row_offsets[row];
    const int64_t end = job->walk.row_offsets[row + 1];
    int64_t stretch = cv_divide_up(at, CV_STRETCH);
    cv_quad sum = {{0}};
    if (stretch < end / CV_STRETCH) {
        sum = cv_add_entries(job, at, stretch * CV_STRETCH, quad, sum);
        for (; stretch < end / CV_STRETCH; stretch++)
            for (int lane = 0; lane < CV_QUAD; lane++)
                sum.at[lane] += job->stretch_sums[stretch * job->quads + quad].at[lane];
        at = stretch * CV_STRETCH;
    }
    return cv_add_entries(job, at, end, quad, sum);
}

CV_INLINE void cv_step_block(const cv_filter_step *job, int64_t item) {
    const int64_t row = (int64_t)job->pieces.order[item / job->quads];
    const int64_t quad = item % job->quads;
    const cv_quad own = job->block[row * job->quads + quad];
    const cv_filter_plan *plan = job->plans ? job->plans + job->pieces.of_row[row] : NULL;
    cv_quad *next = job->next + row * job->quads + quad;
    if (plan && job->step >= plan->degree) {
        if (job->step == plan->degree)
            *next = own;
        return;
    }
    cv_quad sum = cv_row_image(job, row, quad);
    if (plan) {
        const double gain = (job->step > 0 ? 2 : 1) / (plan->center + 1);
        for (int lane = 0; lane < CV_QUAD; lane++)
            sum.at[lane] = gain * (sum.at[lane] - plan->center * own.at[lane]) -
                           (job->step > 0 ? next->at[lane] : 0);
    }
    if (quad == 0)
        sum.at[0] = own.at[0];
    *next = sum;
}

#define CV_SPECTRUM_ITEMS(ITEM)                                                                    \
    ITEM(plant_rows, cv_forest)                                                                    \
    ITEM(unite_edges, cv_forest)                                                                   \
    ITEM(mark_roots, cv_forest)                                                                    \
    ITEM(number_rows, cv_forest)                                                                   \
    ITEM(find_piece_starts, cv_forest)                                                             \
    ITEM(root_degrees, cv_walk)                                                                    \
    ITEM(normalise_edges, cv_walk)                                                                 \
    ITEM(draw_block, cv_walk)                                                                      \
    ITEM(sum_stretches, cv_filter_step)                                                            \
    ITEM(step_block, cv_filter_step)                                                               \
    ITEM(sum_products, cv_piece_sums)                                                              \
    ITEM(sum_residuals, cv_piece_sums)                                                             \
    ITEM(sum_runs, cv_piece_sums)                                                                  \
    ITEM(mix_block, cv_mixing)                                                                     \
    ITEM(unite_pairs, cv_kernel_tile)                                                              \
    ITEM(extract_vector, cv_extraction)                                                            \
    ITEM(diffuse_rows, cv_diffusing)

typedef struct {
    CV_SPECTRUM_ITEMS(CV_ITEM_MEMBER)
    /* Turns `count` lines of a tile from distances into the kernel. */
    CV_ITEM_MEMBER(weigh_lines, cv_kernel_tile)
} cv_spectrum_operations;
CV_DECLARE_TABLES(spectrum);
