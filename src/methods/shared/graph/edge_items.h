/* The steps from lists of neighbours to a graph. A link leads from a row to one of its neighbours;
 * a graph is a symmetric sparse float64 matrix with no diagonal. */
#pragma once

#include "methods/shared/graph/band_items.h"
#include "methods/shared/graph/fuzzy.h"
#include "methods/stage/neighbour_cache.h"

/* Copies the first `to.k` of each row's neighbours. An item is one link of `to`. */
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

/* How the weights a, from i to j, and b, from j to i, become the weight of one edge. */
typedef enum {
    CV_LINKS_UNION,  /* the larger weight */
    CV_LINKS_MUTUAL, /* likewise, but an edge needs both links */
    CV_LINKS_FUZZY,  /* a + b - ab */
    CV_LINKS_SUM,
} cv_link_rule;

/* Each link is listed twice, under (i, j) and (j, i). After sorting, the two listings of a mutual
 * pair are side by side, in either order: every rule is symmetric to the bit. */
typedef struct {
    cv_neighbours lists;
    const double *weights; /* NULL if each is 1 */
    cv_link_rule rule;
    bool is_pattern; /* the graph gets no values */
    cv_sorted_band band;
    int64_t *starts;   /* of each row's listings, if there are several bands */
    int64_t *arrivals; /* for each row of the band, the links to it that are listed so far */
    cv_matrix graph;
} cv_symmetrizing;

CV_INLINE void cv_list_link(const cv_symmetrizing *job, int64_t link, uint64_t key, int64_t at) {
    job->band.keys[at] = key;
    if (job->band.values)
        job->band.values[at] = cv_bits(job->weights[link]);
}

/* For a band of all rows. An item is a listing. */
CV_INLINE void cv_list_links(const cv_symmetrizing *job, int64_t item) {
    const int64_t row = item / 2 / job->lists.k;
    const int64_t other = job->lists.index[item / 2];
    cv_list_link(
        job, item / 2,
        item % 2 ? cv_band_key(&job->band, other, row) : cv_band_key(&job->band, row, other), item);
}

CV_INLINE void cv_count_links(const cv_symmetrizing *job, int64_t link) {
    cv_atomic_add(job->starts + job->lists.index[link] + 1, 1);
    if (link < job->lists.rows)
        cv_atomic_add(job->starts + link + 1, job->lists.k);
}

/* An item is any row's link. A row's listings are its own links, and then those to it. */
CV_INLINE void cv_list_band_links(const cv_symmetrizing *job, int64_t link) {
    const cv_sorted_band *band = &job->band;
    const int64_t k = job->lists.k;
    const int64_t other = job->lists.index[link];
    if (link >= band->first_row * k && link < band->end_row * k)
        cv_list_link(job, link, cv_band_key(band, link / k, other),
                     job->starts[link / k] - band->first_listing + link % k);
    if (other >= band->first_row && other < band->end_row)
        cv_list_link(job, link, cv_band_key(band, other, link / k),
                     job->starts[other] - band->first_listing + k +
                         cv_atomic_add(job->arrivals + (other - band->first_row), 1));
}

CV_INLINE double cv_listed_weight(const cv_sorted_band *band, int64_t item) {
    return band->values ? cv_from_bits(band->values[item]) : 1;
}

CV_INLINE void cv_fill_entries(const cv_symmetrizing *job, int64_t item) {
    const cv_sorted_band *band = &job->band;
    const int64_t entry = cv_entry_made_by(band, item);
    if (entry < 0)
        return;
    job->graph.column_indices[entry] = cv_listed_column(band, item);
    if (job->is_pattern)
        return;
    double a = cv_listed_weight(band, item);
    double b = cv_is_repeated(band, item) ? cv_listed_weight(band, item + 1) : 0;
    double weight = a > b ? a : b;
    if (job->rule == CV_LINKS_FUZZY || job->rule == CV_LINKS_SUM)
        weight = job->rule == CV_LINKS_SUM ? a + b : a + b - a * b;
    ((double *)job->graph.values)[entry] = weight;
}
