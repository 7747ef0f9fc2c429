/* The levels that communities are found on: the given graph with integer weights, and ever smaller
 * graphs whose vertices are groups of the level below. Integer sums are the same in any order. */
#pragma once

#include "methods/shared/graph/union_find.h"

/* A symmetric graph. Self-loops are not stored, but count in the strengths (weighted degrees). */
typedef struct {
    int64_t vertices;
    int64_t entries;
    int64_t *offsets;
    int32_t *sources; /* each entry's row */
    int32_t *targets;
    int64_t *weights;
    int64_t *strengths;
    double total; /* of the strengths, about 2^60 */
} cv_level;

enum {
    CV_ENTRIES_PER_RUN = 16,
};

typedef struct {
    cv_level level;
    const double *weights;
    double scales[2]; /* their product may be beyond float64 */
    int64_t least;    /* what a positive weight becomes at least */
} cv_weight_rounding;

/* Scales and rounds a run of entries, and adds them to their rows' strengths. */
CV_INLINE void cv_round_weights(const cv_weight_rounding *job, int64_t run) {
    const cv_level *level = &job->level;
    int64_t entry = run * CV_ENTRIES_PER_RUN;
    const int64_t end = cv_min(entry + CV_ENTRIES_PER_RUN, level->entries);
    for (int64_t row = cv_range_holding(level->offsets, level->vertices, entry); entry < end;
         row++) {
        int64_t sum = 0;
        for (; entry < cv_min(end, level->offsets[row + 1]); entry++) {
            double given = job->weights[entry];
            double scaled = fmin(given * job->scales[0] * job->scales[1], level->total);
            level->sources[entry] = (int32_t)row;
            level->weights[entry] = given > 0 ? cv_max((int64_t)(scaled + 0.5), job->least) : 0;
            sum += level->weights[entry];
        }
        cv_atomic_add(level->strengths + row, sum);
    }
}

/* Closes the gaps between labels. */
typedef struct {
    int32_t *labels;
    int64_t *numbers;
} cv_numbering;

CV_INLINE void cv_label_singletons(const cv_numbering *job, int64_t vertex) {
    job->labels[vertex] = (int32_t)vertex;
}

CV_INLINE void cv_mark_labels(const cv_numbering *job, int64_t vertex) {
    job->numbers[job->labels[vertex] + 1] = 1;
}

CV_INLINE void cv_number_labels(const cv_numbering *job, int64_t vertex) {
    job->labels[vertex] = (int32_t)job->numbers[job->labels[vertex]];
}

/* Entries are listed under the groups of their two ends and sorted. Each run of equal keys off
 * the diagonal is then a coarse entry, whose weight is a difference of running totals. */
typedef struct {
    cv_level fine;
    cv_level coarse;
    const int32_t *groups;
    int32_t *fine_labels;
    int32_t *coarse_labels;
    int group_bits;
    uint64_t *keys;
    int64_t *sums;   /* entries + 1 */
    int64_t *places; /* entries + 1 */
} cv_coarsening;

CV_INLINE void cv_list_entries(const cv_coarsening *job, int64_t entry) {
    job->keys[entry] = (uint64_t)job->groups[job->fine.sources[entry]] << job->group_bits |
                       (uint64_t)job->groups[job->fine.targets[entry]];
    job->sums[entry + 1] = job->fine.weights[entry];
}

CV_INLINE int32_t cv_key_source(const cv_coarsening *job, int64_t item) {
    return (int32_t)(job->keys[item] >> job->group_bits);
}

CV_INLINE int32_t cv_key_target(const cv_coarsening *job, int64_t item) {
    return (int32_t)(job->keys[item] & ((UINT64_C(1) << job->group_bits) - 1));
}

CV_INLINE void cv_mark_runs(const cv_coarsening *job, int64_t item) {
    job->places[item + 1] = cv_key_source(job, item) != cv_key_target(job, item) &&
                            (item == 0 || job->keys[item - 1] != job->keys[item]);
}

CV_INLINE void cv_merge_runs(const cv_coarsening *job, int64_t item) {
    const int64_t place = job->places[item];
    if (job->places[item + 1] == place)
        return;
    const int64_t left = job->fine.entries - item;
    int64_t reach = 1;
    while (reach < left && job->keys[item + reach] == job->keys[item])
        reach *= 2;
    int64_t length = cv_keys_below(job->keys + item, cv_min(reach, left), job->keys[item] + 1);
    job->coarse.sources[place] = cv_key_source(job, item);
    job->coarse.targets[place] = cv_key_target(job, item);
    job->coarse.weights[place] = job->sums[item + length] - job->sums[item];
}

/* A group's members all have the same label. */
CV_INLINE void cv_merge_vertices(const cv_coarsening *job, int64_t vertex) {
    cv_atomic_add(job->coarse.strengths + job->groups[vertex], job->fine.strengths[vertex]);
    job->coarse_labels[job->groups[vertex]] = job->fine_labels[vertex];
}

CV_INLINE void cv_inherit_labels(const cv_coarsening *job, int64_t vertex) {
    job->fine_labels[vertex] = job->coarse_labels[job->groups[vertex]];
}

/* Finds the connected components of each community. */
typedef struct {
    cv_level level;
    int32_t *labels;
    int32_t *parents;
} cv_splitting;

CV_INLINE void cv_unite_components(const cv_splitting *job, int64_t entry) {
    const int32_t a = job->level.sources[entry];
    const int32_t b = job->level.targets[entry];
    if (a > b && job->level.weights[entry] > 0 && job->labels[a] == job->labels[b])
        cv_merge_trees(job->parents, a, b);
}

CV_INLINE void cv_label_components(const cv_splitting *job, int64_t vertex) {
    job->labels[vertex] = cv_root_of(job->parents, (int32_t)vertex);
}

/* Numbers the labels by falling size. */
typedef struct {
    int32_t *labels;
    int64_t *non_members; /* for each label, the vertices that lack it: the key to sort by */
    uint64_t *order;
    int64_t *ranks;
    int32_t *sizes;
    int64_t vertices;
} cv_size_order;

CV_INLINE void cv_list_labels(const cv_size_order *job, int64_t label) {
    job->non_members[label] = job->vertices;
    job->order[label] = (uint64_t)label;
}

CV_INLINE void cv_count_members(const cv_size_order *job, int64_t vertex) {
    cv_atomic_add(job->non_members + job->labels[vertex], -1);
}

CV_INLINE void cv_rank_labels(const cv_size_order *job, int64_t rank) {
    job->ranks[job->order[rank]] = rank;
    job->sizes[rank] = (int32_t)(job->vertices - job->non_members[rank]);
}
