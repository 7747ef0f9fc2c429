/* The levels that communities are found on: the given graph with integer weights, and ever smaller
 * graphs whose vertices are groups of the level below. Integer sums are the same in any order. */
#pragma once

#include "methods/shared/graph/union_find.h"

/* How a float64 weight becomes an integer. */
typedef struct {
    double scales[2]; /* their product may be beyond float64 */
    int64_t least;    /* what a positive weight becomes at least */
} cv_rounding;

/* A symmetric graph. Self-loops are not stored, but count in the strengths (weighted degrees). */
typedef struct {
    int64_t vertices;
    int64_t entries;
    int64_t *offsets;
    int32_t *targets;
    /* Weights take most of the memory, so they have the smallest form that holds them. Each is
     * `unit` times its entry in the one of these three that is set, or times 1 if none is. */
    int64_t unit;
    const double *given; /* the first level's, rounded as they are read */
    uint32_t *counts;    /* of the first level's edges, if those all weigh the same */
    int64_t *sums;
    cv_rounding rounding;
    int64_t *strengths;
    double total; /* of the strengths, about 2^60 */
    /* Running totals, over slots of CV_LEAST_ROUNDS vertices, of the degree of each one's largest
     * hub. A round takes one vertex from a slot, so that is all the workspace that hubs need. */
    int64_t *hub_starts;
    int64_t hub_entries;
} cv_level;

enum {
    CV_ENTRIES_PER_RUN = 8,
    CV_LEAST_ROUNDS = 16,
    CV_HUB_DEGREE = 1024, /* a hub has more entries */
};

CV_INLINE bool cv_is_uniform(const cv_level *level) {
    return !level->given && !level->counts && !level->sums;
}

CV_INLINE int64_t cv_rounded_weight(const cv_level *level, double given) {
    const cv_rounding *how = &level->rounding;
    const double scaled = fmin(given * how->scales[0] * how->scales[1], level->total);
    return given > 0 ? cv_max((int64_t)(scaled + 0.5), how->least) : 0;
}

CV_INLINE int64_t cv_units_at(const cv_level *level, int64_t entry) {
    if (level->given)
        return cv_rounded_weight(level, level->given[entry]);
    if (level->counts)
        return level->counts[entry];
    return level->sums ? level->sums[entry] : 1;
}

CV_INLINE int64_t cv_weight_of(const cv_level *level, int64_t entry) {
    return level->unit * cv_units_at(level, entry);
}

/* Work on all entries goes by runs of a fixed length, which share a hub among threads. A run is
 * taken in pieces, each within one row:
 *
 *     for (cv_piece piece = cv_run_at(...); cv_next_piece(&piece);)
 *         work on the entries from piece.first up to piece.end, which belong to piece.row */
typedef struct {
    const int64_t *offsets;
    int64_t row;
    int64_t first;
    int64_t end;
    int64_t run_end;
} cv_piece;

static inline int64_t cv_runs_in(int64_t entries) {
    return cv_divide_up(entries, CV_ENTRIES_PER_RUN);
}

/* The run from `first` on, which stops at `end` if not before. */
CV_INLINE cv_piece cv_run_at(const int64_t *offsets, int64_t rows, int64_t first, int64_t end) {
    const cv_piece before = {offsets, cv_range_holding(offsets, rows, first) - 1, first, first,
                             cv_min(first + CV_ENTRIES_PER_RUN, end)};
    return before;
}

CV_INLINE cv_piece cv_run_of(const cv_level *level, int64_t run) {
    return cv_run_at(level->offsets, level->vertices, run * CV_ENTRIES_PER_RUN, level->entries);
}

CV_INLINE bool cv_next_piece(cv_piece *piece) {
    if (piece->end == piece->run_end)
        return false;
    piece->row++;
    piece->first = piece->end;
    piece->end = cv_min(piece->offsets[piece->row + 1], piece->run_end);
    return true;
}

typedef struct {
    cv_level level;
    int32_t *are_uneven; /* set if the given weights are not all the same */
} cv_weight_summing;

CV_INLINE void cv_sum_strengths(const cv_weight_summing *job, int64_t run) {
    const cv_level *level = &job->level;
    bool are_uneven = false;
    for (cv_piece piece = cv_run_of(level, run); cv_next_piece(&piece);) {
        int64_t sum = 0;
        for (int64_t entry = piece.first; entry < piece.end; entry++) {
            sum += cv_weight_of(level, entry);
            are_uneven |= level->given && level->given[entry] != level->given[0];
        }
        cv_atomic_add(level->strengths + piece.row, sum);
    }
    if (are_uneven && !*job->are_uneven)
        *job->are_uneven = 1;
}

CV_INLINE void cv_size_hubs(const cv_level *level, int64_t slot) {
    const int64_t end = cv_min((slot + 1) * CV_LEAST_ROUNDS, level->vertices);
    int64_t largest = 0;
    for (int64_t vertex = slot * CV_LEAST_ROUNDS; vertex < end; vertex++)
        largest = cv_max(largest, level->offsets[vertex + 1] - level->offsets[vertex]);
    level->hub_starts[slot + 1] = largest > CV_HUB_DEGREE ? largest : 0;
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
 * the diagonal is then a coarse entry, whose weight is its length or a difference of running
 * totals. */
typedef struct {
    cv_level fine;
    cv_level coarse;
    const int32_t *groups;
    int32_t *fine_labels;
    int32_t *coarse_labels;
    cv_sorted_band band;
    uint64_t *members;       /* the vertices in the order of their listings; NULL for their own */
    uint64_t *member_groups; /* ascending */
    int64_t *member_starts;  /* the listings before each member */
    int64_t *group_starts;
} cv_coarsening;

CV_INLINE void cv_list_vertices(const cv_coarsening *job, int64_t vertex) {
    job->member_groups[vertex] = (uint64_t)job->groups[vertex];
    job->members[vertex] = (uint64_t)vertex;
}

CV_INLINE void cv_note_degrees(const cv_coarsening *job, int64_t member) {
    const int64_t *offsets = job->fine.offsets + job->members[member];
    job->member_starts[member + 1] = offsets[1] - offsets[0];
}

CV_INLINE void cv_find_group_starts(const cv_coarsening *job, int64_t group) {
    job->group_starts[group] =
        job->member_starts[cv_keys_below(job->member_groups, job->fine.vertices, (uint64_t)group)];
}

/* An item is a run of the band's listings. */
CV_INLINE void cv_list_entries(const cv_coarsening *job, int64_t run) {
    const cv_sorted_band *band = &job->band;
    cv_piece piece = cv_run_at(job->member_starts, job->fine.vertices,
                               band->first_listing + run * CV_ENTRIES_PER_RUN,
                               band->first_listing + band->count);
    while (cv_next_piece(&piece)) {
        const int64_t vertex = job->members ? (int64_t)job->members[piece.row] : piece.row;
        const int32_t group = job->groups[vertex];
        const int64_t to_entry = job->fine.offsets[vertex] - job->member_starts[piece.row];
        for (int64_t listing = piece.first; listing < piece.end; listing++) {
            const int64_t entry = listing + to_entry;
            const int64_t at = listing - band->first_listing;
            band->keys[at] = cv_band_key(band, group, job->groups[job->fine.targets[entry]]);
            if (band->values)
                band->values[at] = (uint64_t)cv_units_at(&job->fine, entry);
        }
    }
}

/* The band's values have become running totals. */
CV_INLINE void cv_merge_runs(const cv_coarsening *job, int64_t item) {
    const cv_sorted_band *band = &job->band;
    const int64_t entry = cv_entry_made_by(band, item);
    if (entry < 0)
        return;
    const int64_t left = band->count - item;
    int64_t reach = 1;
    while (reach < left && band->keys[item + reach] == band->keys[item])
        reach *= 2;
    int64_t units = cv_keys_below(band->keys + item, cv_min(reach, left), band->keys[item] + 1);
    if (band->values)
        units = (int64_t)(band->values[item + units - 1] - band->values[item - 1]);
    job->coarse.targets[entry] = cv_listed_column(band, item);
    if (job->coarse.counts)
        job->coarse.counts[entry] = (uint32_t)units;
    else
        job->coarse.sums[entry] = units;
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

CV_INLINE void cv_unite_components(const cv_splitting *job, int64_t run) {
    const cv_level *level = &job->level;
    for (cv_piece piece = cv_run_of(level, run); cv_next_piece(&piece);)
        for (int64_t entry = piece.first; entry < piece.end; entry++) {
            const int32_t a = (int32_t)piece.row;
            const int32_t b = level->targets[entry];
            if (a > b && cv_weight_of(level, entry) > 0 && job->labels[a] == job->labels[b])
                cv_merge_trees(job->parents, a, b);
        }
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
