/* The operations of UMAP. Positions are float32, rows x dimensions. */
#pragma once

#include "methods/shared/graph/edge_items.h"

enum {
    CV_PLACED_DIMENSIONS = 3,
    CV_NEGATIVE_SAMPLES = 5,
    /* A row with more edges visits only some in each epoch: its last few steps decide its place. */
    CV_EDGES_PER_EPOCH = 256,
};

/* The disc that a connected component starts in. Its centre is 0 past the first few dimensions. */
typedef struct {
    double center[CV_PLACED_DIMENSIONS];
    double radius;
    double size;
} cv_disc;

typedef struct {
    const int32_t *component_of_row;
    const cv_disc *discs;
    const double *block; /* each component's unit eigenvectors; column 0 is the trivial one */
    int64_t width;
    int64_t dimensions;
    uint64_t key;
    float *positions;
} cv_umap_start;

/* Entries are squeezed into (-1, 1), so that a vector concentrated on a few rows does not place
 * them far away. Noise separates equal rows. */
CV_INLINE void cv_place_rows(const cv_umap_start *job, int64_t item) {
    const int64_t row = item / job->dimensions;
    const int64_t dimension = item % job->dimensions;
    const cv_disc *disc = job->discs + job->component_of_row[row];
    const double entry = dimension + 1 < job->width
                             ? job->block[row * job->width + dimension + 1] * sqrt(disc->size)
                             : 0;
    const double noise = 1e-3 * (2 * cv_uniform(job->key, (uint64_t)item) - 1);
    job->positions[item] =
        (float)((dimension < CV_PLACED_DIMENSIONS ? disc->center[dimension] : 0) +
                disc->radius * entry / sqrt(4 + entry * entry) + noise);
}

/* `frequency` is the weight times 2^32. The edge is due in the epochs where its multiples wrap. */
typedef struct __attribute__((aligned(8))) {
    int32_t other;
    uint32_t frequency;
} cv_umap_edge;

typedef struct {
    cv_matrix graph;
    cv_umap_edge *edges;
    int64_t dimensions;
    float a; /* the similarity at a distance d is 1 / (1 + a d^2b) */
    float b;
    float rate;
    uint32_t epoch; /* from 2 */
    uint64_t key;
    float *positions;
    float *next;
    double scale;   /* of the final coordinates */
    double *totals; /* of their columns */
    double *coordinates;
} cv_umap_layout;

/* The edges may take the place of the weights, so those are read as bytes. */
CV_INLINE void cv_schedule_edges(const cv_umap_layout *job, int64_t at) {
    double weight;
    memcpy(&weight, (const double *)job->graph.values + at, sizeof weight);
    job->edges[at].other = job->graph.column_indices[at];
    job->edges[at].frequency = weight < 1 ? (uint32_t)(weight * 0x1p32) : UINT32_MAX;
}

/* x^power to about 1e-4, for normal x above 0 and a result within float32's range. */
CV_INLINE float cv_rough_power(float x, float power) {
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    const int32_t exponent = (int32_t)((bits + 0x004afb0dU) >> 23) - 127;
    bits -= (uint32_t)exponent << 23;
    memcpy(&x, &bits, sizeof x);
    const float s = (x - 1) / (x + 1);
    const float z = s * s;
    const float log = power * ((float)exponent + s * (2.88539F + z * (0.961797F + z * 0.577078F)));
    const float whole = (log + 0x1.8p23F) - 0x1.8p23F;
    const float r = log - whole;
    bits = (uint32_t)((int32_t)whole + 127) << 23;
    memcpy(&x, &bits, sizeof x);
    return x * (1 + r * (0.693147F + r * (0.240227F + r * (0.0555041F + r * 0.00961813F))));
}

#define CV_UNROLLED_INLINE CV_INLINE __attribute__((always_inline))

/* Among many rows each read goes to main memory, so two coordinates are read as one. */
typedef struct __attribute__((aligned(8))) {
    float x;
    float y;
} cv_plane_point;

/* A row's position: in two dimensions a copy, and else where it is. */
typedef struct {
    cv_plane_point point;
    const float *coordinates;
} cv_position;

CV_UNROLLED_INLINE cv_position cv_position_of(const cv_umap_layout *job, int64_t dimensions,
                                              int64_t row) {
    cv_position position = {{0, 0}, job->positions + row * dimensions};
    if (dimensions == 2)
        position.point = ((const cv_plane_point *)job->positions)[row];
    return position;
}

CV_UNROLLED_INLINE float cv_position_along(cv_position position, int64_t dimensions, int64_t c) {
    return dimensions != 2 ? position.coordinates[c] : c ? position.point.y : position.point.x;
}

/* The force on a row at `own`, as a multiple of its displacement from the other row. */
CV_UNROLLED_INLINE float cv_force_factor(const cv_umap_layout *job, int64_t dimensions,
                                         const float *own, cv_position other, bool attracts) {
    float square = 1e-12F;
    for (int64_t c = 0; c < dimensions; c++) {
        const float gap = own[c] - cv_position_along(other, dimensions, c);
        square += gap * gap;
    }
    const float power = job->a * cv_rough_power(square, job->b);
    return attracts ? -2 * job->b * power / (square * (1 + power))
                    : 2 * job->b / ((1e-3F + square) * (1 + power));
}

CV_INLINE float cv_clipped(float move) {
    move = move < -4 ? -4 : move;
    return move > 4 ? 4 : move;
}

CV_UNROLLED_INLINE void cv_attract(const cv_umap_layout *job, int64_t dimensions, float *own,
                                   cv_position other) {
    const float push = cv_force_factor(job, dimensions, own, other, true);
    for (int64_t c = 0; c < dimensions; c++)
        own[c] += job->rate * cv_clipped(push * (own[c] - cv_position_along(other, dimensions, c)));
}

CV_INLINE int64_t cv_draw_negative(const cv_umap_layout *job, int64_t row, uint64_t *draw) {
    *draw = *draw * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    const int64_t drawn = (int64_t)((*draw >> 32) * (uint32_t)(job->graph.rows - 1) >> 32);
    return drawn + (drawn >= row);
}

/* The negative samples push at once, so that their arithmetic overlaps. */
CV_UNROLLED_INLINE void cv_repel(const cv_umap_layout *job, int64_t dimensions, float *own,
                                 const cv_position *negatives) {
    float pushes[CV_NEGATIVE_SAMPLES];
    for (int sample = 0; sample < CV_NEGATIVE_SAMPLES; sample++)
        pushes[sample] = cv_force_factor(job, dimensions, own, negatives[sample], false);
    for (int64_t c = 0; c < dimensions; c++) {
        float move = 0;
        for (int sample = 0; sample < CV_NEGATIVE_SAMPLES; sample++)
            move += cv_clipped(pushes[sample] *
                               (own[c] - cv_position_along(negatives[sample], dimensions, c)));
        own[c] += job->rate * move;
    }
}

/* An edge pulls twice, once for each direction. All positions are read first, so that the reads
 * overlap. */
CV_UNROLLED_INLINE void cv_follow_edge(const cv_umap_layout *job, int64_t row, int64_t dimensions,
                                       float *own, int64_t neighbour, uint64_t *draw) {
    cv_position other = cv_position_of(job, dimensions, neighbour);
    cv_position negatives[CV_NEGATIVE_SAMPLES];
    for (int sample = 0; sample < CV_NEGATIVE_SAMPLES; sample++)
        negatives[sample] = cv_position_of(job, dimensions, cv_draw_negative(job, row, draw));
    cv_attract(job, dimensions, own, other);
    cv_attract(job, dimensions, own, other);
    cv_repel(job, dimensions, own, negatives);
}

/* A row steps along its due edges in turn, while the others stand where the epoch found them. The
 * last edges count most, so the first edge and the direction are random: a fixed start would drag
 * rows towards later rows, and a fixed direction would twist a layout whose rows are in spatial
 * order. */
CV_UNROLLED_INLINE void cv_descend(const cv_umap_layout *job, int64_t row, int64_t dimensions,
                                   float *own) {
    const cv_umap_edge *edges = job->edges + job->graph.row_offsets[row];
    const uint32_t degree =
        (uint32_t)(job->graph.row_offsets[row + 1] - job->graph.row_offsets[row]);
    const uint32_t stride = 1 + degree / CV_EDGES_PER_EPOCH;
    uint64_t draw = cv_random(job->key, (uint64_t)row);
    uint32_t at = (uint32_t)((draw >> 32) * degree >> 32);
    const uint32_t hop = draw % 2 ? stride : degree - stride;
    for (int64_t c = 0; c < dimensions; c++)
        own[c] = job->positions[row * dimensions + c];
    for (uint32_t left = degree / stride; left > 0;) {
        /* An inner loop skips to a due edge, so that a GPU's lanes then work together. */
        cv_umap_edge edge;
        bool is_due = false;
        for (; left > 0 && !is_due; left--) {
            at += at + hop < degree ? hop : hop - degree;
            edge = edges[at];
            is_due = edge.frequency * job->epoch < edge.frequency;
        }
        if (!is_due)
            break;
        cv_follow_edge(job, row, dimensions, own, edge.other, &draw);
    }
    for (int64_t c = 0; c < dimensions; c++)
        job->next[row * dimensions + c] = own[c];
}

/* One epoch for one row. In the usual two dimensions, its position stays in registers. */
CV_INLINE void cv_advance_rows(const cv_umap_layout *job, int64_t row) {
    float own[2];
    if (job->dimensions == 2)
        cv_descend(job, row, 2, own);
    else
        cv_descend(job, row, job->dimensions, job->next + row * job->dimensions);
}

CV_INLINE void cv_widen_positions(const cv_umap_layout *job, int64_t item) {
    job->coordinates[item] = job->positions[item] * job->scale;
}

CV_INLINE void cv_center_coordinates(const cv_umap_layout *job, int64_t item) {
    job->coordinates[item] -= job->totals[item % job->dimensions] / (double)job->graph.rows;
}

#define CV_UMAP_ITEMS(ITEM)                                                                        \
    ITEM(place_rows, cv_umap_start)                                                                \
    ITEM(schedule_edges, cv_umap_layout)                                                           \
    ITEM(advance_rows, cv_umap_layout)                                                             \
    ITEM(widen_positions, cv_umap_layout)                                                          \
    ITEM(center_coordinates, cv_umap_layout)

typedef struct {
    CV_UMAP_ITEMS(CV_ITEM_MEMBER)
} cv_umap_operations;
CV_DECLARE_TABLES(umap);
