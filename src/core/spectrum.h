/* Eigenvectors of a graph's normalised adjacency A, found in all its pieces at once. A block of
 * vectors is rows x width, and its first column is the trivial vector, which stays as it is. */
#ifndef CUDAVERSE_CORE_SPECTRUM_H
#define CUDAVERSE_CORE_SPECTRUM_H

#include "core/diffusion.h"

/* A block's width is a multiple of this, so that a neighbour's entries come in one fetch. */
enum {
    CV_QUAD = 4
};
typedef struct __attribute__((aligned(CV_QUAD * sizeof(double)))) {
    double at[CV_QUAD];
} cv_quad;

typedef struct {
    cv_matrix graph;
    double *roots;   /* of the degrees */
    double *weights; /* A's values */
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
    for (int64_t at = job->graph.row_offsets[row]; at < job->graph.row_offsets[row + 1]; at++) {
        double weight = ((const double *)job->graph.values)[at];
        job->weights[at] =
            weight > 0 ? weight / job->roots[row] / job->roots[job->graph.column_indices[at]] : 0;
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
} cv_filter_step;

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
    cv_quad sum = {{0}};
    for (int64_t at = job->walk.row_offsets[row], end = job->walk.row_offsets[row + 1]; at < end;
         at++) {
        const cv_quad other = job->block[job->walk.column_indices[at] * job->quads + quad];
        const double weight = ((const double *)job->walk.values)[at];
        for (int lane = 0; lane < CV_QUAD; lane++)
            sum.at[lane] += weight * other.at[lane];
    }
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

/* Sums over each piece's rows go by runs of those rows. */
typedef struct {
    cv_pieces pieces;
    const int64_t *run_starts; /* places in the pieces' order */
    const int64_t *first_runs; /* of each piece */
    int64_t width;
    const double *block;
    const double *images; /* A times the block */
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

#define CV_SPECTRUM_ITEMS(ITEM)                                                                    \
    ITEM(plant_rows, cv_forest)                                                                    \
    ITEM(unite_edges, cv_forest)                                                                   \
    ITEM(mark_roots, cv_forest)                                                                    \
    ITEM(number_rows, cv_forest)                                                                   \
    ITEM(find_piece_starts, cv_forest)                                                             \
    ITEM(root_degrees, cv_walk)                                                                    \
    ITEM(normalise_edges, cv_walk)                                                                 \
    ITEM(draw_block, cv_walk)                                                                      \
    ITEM(step_block, cv_filter_step)                                                               \
    ITEM(sum_products, cv_piece_sums)                                                              \
    ITEM(sum_residuals, cv_piece_sums)                                                             \
    ITEM(sum_runs, cv_piece_sums)                                                                  \
    ITEM(mix_block, cv_mixing)                                                                     \
    ITEM(unite_pairs, cv_kernel_tile)                                                              \
    ITEM(extract_vector, cv_extraction)                                                            \
    ITEM(diffuse_rows, cv_diffusing)

typedef struct cv_spectrum_operations {
    CV_SPECTRUM_ITEMS(CV_ITEM_MEMBER)
    /* Turns `count` lines of a tile from distances into the kernel. */
    CV_ITEM_MEMBER(weigh_lines, cv_kernel_tile)
} cv_spectrum_operations;

#endif
