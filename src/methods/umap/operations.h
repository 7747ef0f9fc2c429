/* The elements of UMAP's layout. Positions are float32, rows x components. */
#pragma once

#include "methods/shared/graph/fuzzy.h"
#include "methods/shared/graph/operations.h"

typedef struct {
    cv_neighbours lists;
    double *weights;
} cv_fuzzy_links;

CV_INLINE void cv_weigh_links(const cv_fuzzy_links *job, int64_t row) {
    const int64_t k = job->lists.k;
    const double *distances = job->lists.distance + row * k;
    const cv_fuzzy_scale scale = cv_fit_fuzzy_scale(distances, k);
    for (int64_t j = 0; j < k; j++)
        job->weights[row * k + j] = cv_fuzzy_weight(scale, distances[j]);
}

/* A piece starts within `radius` of its centre, which is 0 past the first components. */
enum {
    CV_PLACED_COMPONENTS = 3
};
typedef struct {
    double center[CV_PLACED_COMPONENTS];
    double radius;
    double size;
} cv_seat;

typedef struct {
    const int32_t *piece_of_row;
    const cv_seat *seats;
    const double *block; /* unit eigenvectors in each piece, after the trivial one */
    int64_t width;
    int64_t components;
    uint64_t key;
    float *positions;
} cv_seating;

/* Entries are squeezed into (-1, 1), so that a vector that sits on a few rows does not fling them
 * away. Noise parts equal rows. */
CV_INLINE void cv_seat_rows(const cv_seating *job, int64_t item) {
    const int64_t row = item / job->components;
    const int64_t component = item % job->components;
    const cv_seat *seat = job->seats + job->piece_of_row[row];
    const double entry = component + 1 < job->width
                             ? job->block[row * job->width + component + 1] * sqrt(seat->size)
                             : 0;
    const double noise = 1e-3 * (2 * cv_uniform(job->key, (uint64_t)item) - 1);
    job->positions[item] =
        (float)((component < CV_PLACED_COMPONENTS ? seat->center[component] : 0) +
                seat->radius * entry / sqrt(4 + entry * entry) + noise);
}

/* An edge is due in the epochs where its multiples of `pace` wrap round. */
typedef struct __attribute__((aligned(8))) {
    int32_t other;
    uint32_t pace;
} cv_spring;

typedef struct {
    cv_matrix graph;
    cv_spring *springs;
    int64_t components;
    float a; /* rows at a distance d are alike by 1 / (1 + a d^2b) */
    float b;
    float rate;
    uint32_t epoch; /* from 2 */
    uint64_t key;
    float *positions;
    float *next;
    double scale;   /* of the final coordinates */
    double *totals; /* of their columns */
    double *coordinates;
} cv_layout;

CV_INLINE void cv_pace_edges(const cv_layout *job, int64_t at) {
    const double weight = ((const double *)job->graph.values)[at];
    job->springs[at].other = job->graph.column_indices[at];
    job->springs[at].pace = weight < 1 ? (uint32_t)(weight * 0x1p32) : UINT32_MAX;
}

/* To about 1e-4, for normal x above 0 and a result within float32's range. */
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

enum {
    CV_NEGATIVE_SAMPLES = 5,
    /* A hub takes turns among its edges: its place follows from its last few steps anyway. */
    CV_EDGES_PER_EPOCH = 256,
};

/* The gradient along the way from the other row, as a share of that way. */
CV_UNROLLED_INLINE float cv_push(const cv_layout *job, int64_t components, const float *own,
                                 int64_t other, bool attracts) {
    float square = 1e-12F;
    for (int64_t c = 0; c < components; c++) {
        const float way = own[c] - job->positions[other * components + c];
        square += way * way;
    }
    const float power = job->a * cv_rough_power(square, job->b);
    return attracts ? -2 * job->b * power / (square * (1 + power))
                    : 2 * job->b / ((1e-3F + square) * (1 + power));
}

CV_INLINE float cv_clipped(float move) {
    move = move < -4 ? -4 : move;
    return move > 4 ? 4 : move;
}

CV_UNROLLED_INLINE void cv_attract(const cv_layout *job, int64_t components, float *own,
                                   int64_t other) {
    const float push = cv_push(job, components, own, other, true);
    for (int64_t c = 0; c < components; c++)
        own[c] += job->rate * cv_clipped(push * (own[c] - job->positions[other * components + c]));
}

/* The strangers push at once, so that their fetches and their arithmetic overlap. */
CV_UNROLLED_INLINE void cv_repel(const cv_layout *job, int64_t row, int64_t components, float *own,
                                 uint64_t *draw) {
    int64_t strangers[CV_NEGATIVE_SAMPLES];
    float pushes[CV_NEGATIVE_SAMPLES];
    for (int sample = 0; sample < CV_NEGATIVE_SAMPLES; sample++) {
        *draw = *draw * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
        const int64_t stranger = (int64_t)((*draw >> 32) * (uint32_t)(job->graph.rows - 1) >> 32);
        strangers[sample] = stranger + (stranger >= row);
        pushes[sample] = cv_push(job, components, own, strangers[sample], false);
    }
    for (int64_t c = 0; c < components; c++) {
        float move = 0;
        for (int sample = 0; sample < CV_NEGATIVE_SAMPLES; sample++)
            move += cv_clipped(pushes[sample] *
                               (own[c] - job->positions[strangers[sample] * components + c]));
        own[c] += job->rate * move;
    }
}

/* A row descends along its due edges, one after another, while all other rows stand where the
 * epoch found them. An edge pulls twice, once for each of its directions. The last edges count
 * most, so the round starts at a random one and goes either way: a fixed start would drag rows
 * towards later rows, and a fixed way would twist a layout whose rows are in spatial order. */
CV_UNROLLED_INLINE void cv_descend(const cv_layout *job, int64_t row, int64_t components,
                                   float *own) {
    const cv_spring *springs = job->springs + job->graph.row_offsets[row];
    const uint32_t degree =
        (uint32_t)(job->graph.row_offsets[row + 1] - job->graph.row_offsets[row]);
    const uint32_t stride = 1 + degree / CV_EDGES_PER_EPOCH;
    uint64_t draw = cv_random(job->key, (uint64_t)row);
    uint32_t at = (uint32_t)((draw >> 32) * degree >> 32);
    const uint32_t hop = draw % 2 ? stride : degree - stride;
    for (int64_t c = 0; c < components; c++)
        own[c] = job->positions[row * components + c];
    for (uint32_t left = degree / stride; left > 0;) {
        /* An inner loop skips to a due edge, so that a GPU's lanes then work together. */
        cv_spring spring;
        bool is_due = false;
        for (; left > 0 && !is_due; left--) {
            at += at + hop < degree ? hop : hop - degree;
            spring = springs[at];
            is_due = spring.pace * job->epoch < spring.pace;
        }
        if (!is_due)
            break;
        cv_attract(job, components, own, spring.other);
        cv_attract(job, components, own, spring.other);
        cv_repel(job, row, components, own, &draw);
    }
    for (int64_t c = 0; c < components; c++)
        job->next[row * components + c] = own[c];
}

/* The usual two components stay in registers. */
CV_INLINE void cv_advance_rows(const cv_layout *job, int64_t row) {
    float own[2];
    if (job->components == 2)
        cv_descend(job, row, 2, own);
    else
        cv_descend(job, row, job->components, job->next + row * job->components);
}

CV_INLINE void cv_widen_positions(const cv_layout *job, int64_t item) {
    job->coordinates[item] = job->positions[item] * job->scale;
}

CV_INLINE void cv_center_coordinates(const cv_layout *job, int64_t item) {
    job->coordinates[item] -= job->totals[item % job->components] / (double)job->graph.rows;
}

#define CV_UMAP_ITEMS(ITEM)                                                                        \
    ITEM(weigh_links, cv_fuzzy_links)                                                              \
    ITEM(seat_rows, cv_seating)                                                                    \
    ITEM(pace_edges, cv_layout)                                                                    \
    ITEM(advance_rows, cv_layout)                                                                  \
    ITEM(widen_positions, cv_layout)                                                               \
    ITEM(center_coordinates, cv_layout)

typedef struct {
    CV_UMAP_ITEMS(CV_ITEM_MEMBER)
} cv_umap_operations;
CV_DECLARE_TABLES(umap);
