/* From lists of neighbours to a graph: a symmetric sparse float64 matrix with no diagonal. */
#pragma once

#include "device/elementary.h"
#include "device/items.h"
#include "methods/stage/neighbour_cache.h"

/* The first `to.k` of each row's neighbours. An item is one of those. */
typedef struct {
    cv_neighbours from;
    cv_neighbours to;
} cv_shortening;

CV_INLINE void cv_shorten_lists(const cv_shortening *job, int64_t item) {
    int64_t source = item / job->to.k * job->from.k + item % job->to.k;
    job->to.index[item] = job->from.index[source];
    job->to.distance[item] = job->from.distance[source];
}

typedef enum {
    CV_WEIGHT_BINARY,
    CV_WEIGHT_DISTANCE,
    CV_WEIGHT_GAUSSIAN,
} cv_weighting;

CV_INLINE double cv_weight_at(cv_weighting weighting, double distance, double sigma) {
    if (weighting != CV_WEIGHT_GAUSSIAN)
        return weighting == CV_WEIGHT_BINARY ? 1 : 1 / (1 + distance);
    double ratio = distance / sigma;
    return cv_exp(-0.5 * ratio * ratio);
}

typedef struct {
    const double *distances;
    cv_weighting weighting;
    double sigma;
    double *weights;
} cv_weighing;

CV_INLINE void cv_weigh_distances(const cv_weighing *job, int64_t item) {
    job->weights[item] = cv_weight_at(job->weighting, job->distances[item], job->sigma);
}

/* What becomes of the links from i to j and from j to i. */
typedef enum {
    CV_JOIN_EITHER, /* the larger weight */
    CV_JOIN_BOTH,   /* likewise, but no edge for a link that is not returned */
    CV_JOIN_FUZZY,  /* a + b - ab */
    CV_JOIN_SUM,
} cv_join;

/* Each link is listed both ways under the key (row, column). Sorted, a returned link's two listings
 * are side by side, and the first stands for the entry. */
typedef struct {
    cv_neighbours lists;
    const double *weights;
    cv_join join;
    int column_bits;
    int64_t count;
    uint64_t *keys;
    uint64_t *weight_bits;
    int64_t *places; /* count + 1: of each listing's entry in the graph */
    cv_matrix graph;
} cv_joining;

CV_INLINE void cv_list_links(const cv_joining *job, int64_t item) {
    uint64_t row = (uint64_t)(item / 2 / job->lists.k);
    uint64_t other = (uint64_t)job->lists.index[item / 2];
    job->keys[item] = item % 2 ? other << job->column_bits | row : row << job->column_bits | other;
    job->weight_bits[item] = cv_bits(job->weights[item / 2]);
}

CV_INLINE bool cv_is_returned(const cv_joining *job, int64_t item) {
    return item + 1 < job->count && job->keys[item + 1] == job->keys[item];
}

CV_INLINE void cv_mark_entries(const cv_joining *job, int64_t item) {
    job->places[item + 1] = job->join == CV_JOIN_BOTH
                                ? cv_is_returned(job, item)
                                : item == 0 || job->keys[item - 1] != job->keys[item];
}

CV_INLINE void cv_fill_entries(const cv_joining *job, int64_t item) {
    int64_t place = job->places[item];
    if (job->places[item + 1] == place)
        return;
    double a = cv_from_bits(job->weight_bits[item]);
    double b = cv_is_returned(job, item) ? cv_from_bits(job->weight_bits[item + 1]) : 0;
    double weight = a > b ? a : b;
    if (job->join == CV_JOIN_FUZZY || job->join == CV_JOIN_SUM)
        weight = job->join == CV_JOIN_SUM ? a + b : a + b - a * b;
    job->graph.column_indices[place] =
        (int32_t)(job->keys[item] & ((UINT64_C(1) << job->column_bits) - 1));
    ((double *)job->graph.values)[place] = weight;
}

/* The first position among ascending keys that is not below `wanted`. */
CV_INLINE int64_t cv_first_key_from(const uint64_t *keys, int64_t count, uint64_t wanted) {
    int64_t first = 0;
    for (int64_t step = count; step > 0; step /= 2)
        while (first + step <= count && keys[first + step - 1] < wanted)
            first += step;
    return first;
}

/* Of `count` ranges that follow one another from 0 and begin at `starts`. */
CV_INLINE int64_t cv_range_holding(const int64_t *starts, int64_t count, int64_t place) {
    return cv_first_key_from((const uint64_t *)starts, count, (uint64_t)place + 1) - 1;
}

CV_INLINE void cv_find_row_starts(const cv_joining *job, int64_t row) {
    job->graph.row_offsets[row] =
        job->places[cv_first_key_from(job->keys, job->count, (uint64_t)row << job->column_bits)];
}

/* An item adds every `parts`-th value. */
typedef struct {
    const double *values;
    int64_t count;
    int64_t parts;
    double *sums;
} cv_partial_sums;

CV_INLINE void cv_sum_parts(const cv_partial_sums *job, int64_t part) {
    double sum = 0;
    for (int64_t at = part; at < job->count; at += job->parts)
        sum += job->values[at];
    job->sums[part] = sum;
}

#define CV_GRAPH_ITEMS(ITEM)                                                                       \
    ITEM(shorten_lists, cv_shortening)                                                             \
    ITEM(weigh_distances, cv_weighing)                                                             \
    ITEM(list_links, cv_joining)                                                                   \
    ITEM(mark_entries, cv_joining)                                                                 \
    ITEM(fill_entries, cv_joining)                                                                 \
    ITEM(find_row_starts, cv_joining)                                                              \
    ITEM(sum_parts, cv_partial_sums)

/* A step of a radix selection: positive values whose bits above a digit equal `prefix` count for
 * that digit. */
enum {
    CV_DIGIT_BITS = 13,
    CV_DIGITS = 1 << CV_DIGIT_BITS,
};

typedef struct {
    const double *values;
    int shift; /* of the digit */
    uint64_t prefix;
    int64_t *counts; /* added to */
} cv_digit_count;

/* Negative for a value that does not count. */
CV_INLINE int cv_digit_of(const cv_digit_count *job, int64_t item) {
    uint64_t bits = cv_bits(job->values[item]) >> job->shift;
    return job->values[item] > 0 && bits / CV_DIGITS == job->prefix ? (int)(bits % CV_DIGITS) : -1;
}

typedef struct {
    CV_GRAPH_ITEMS(CV_ITEM_MEMBER)
    CV_ITEM_MEMBER(count_digits, cv_digit_count)
} cv_graph_operations;
CV_DECLARE_TABLES(graph);
