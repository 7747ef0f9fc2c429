/* The table of operations on graphs, with the steps of sums.h and median.h. */
#pragma once

#include "methods/shared/graph/union_find.h"

/* One level of a sum: item i adds the values i, i + parts, i + 2 parts and so on. */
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

/* A pass of radix selection: counts one digit of the positive values that start with `prefix`. */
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

#define CV_GRAPH_ITEMS(ITEM)                                                                       \
    ITEM(shorten_lists, cv_shortening)                                                             \
    ITEM(weigh_distances, cv_weighing)                                                             \
    ITEM(weigh_links, cv_fuzzy_links)                                                              \
    ITEM(cut_band, cv_band_cutting)                                                                \
    ITEM(mark_entries, cv_sorted_band)                                                             \
    ITEM(find_row_ends, cv_sorted_band)                                                            \
    ITEM(list_links, cv_symmetrizing)                                                              \
    ITEM(count_links, cv_symmetrizing)                                                             \
    ITEM(list_band_links, cv_symmetrizing)                                                         \
    ITEM(fill_entries, cv_symmetrizing)                                                            \
    ITEM(make_roots, cv_forest)                                                                    \
    ITEM(unite_edges, cv_forest)                                                                   \
    ITEM(mark_roots, cv_forest)                                                                    \
    ITEM(number_rows, cv_forest)                                                                   \
    ITEM(find_component_starts, cv_forest)                                                         \
    ITEM(sum_parts, cv_partial_sums)

typedef struct {
    CV_GRAPH_ITEMS(CV_ITEM_MEMBER)
    CV_ITEM_MEMBER(count_digits, cv_digit_count)
} cv_graph_operations;
CV_DECLARE_TABLES(graph);
