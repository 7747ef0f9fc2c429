/* Probes: which queries of a batch scan which cells, where each query has cells of its own. */
#pragma once

#include "methods/shared/screen/bound.h"

enum {
    CV_WORD_BITS = 64,
    CV_WORDS_PER_RUN = 8,
};

/* For each cell, a bit for each query. */
typedef struct {
    int64_t cells;
    int64_t words; /* of one cell; a multiple of CV_WORDS_PER_RUN */
    uint64_t *bits;
} cv_probes;

CV_INLINE uint64_t *cv_probe_word(cv_probes probes, int64_t cell, int64_t query) {
    return probes.bits + cell * probes.words + (uint64_t)query / CV_WORD_BITS;
}

CV_INLINE uint64_t cv_probe_bit(int64_t query) {
    return UINT64_C(1) << (uint64_t)query % CV_WORD_BITS;
}

CV_INLINE void cv_mark_probe(cv_probes probes, int64_t cell, int64_t query) {
    cv_atomic_or(cv_probe_word(probes, cell, query), cv_probe_bit(query));
}

/* The same as lists: cell c is scanned by the queries in the slots from offsets[c] on. */
typedef struct {
    int64_t count;
    const int32_t *starts;  /* count + 1 positions among the packed references */
    int32_t most;           /* only so many of each cell's references are scanned */
    const int64_t *offsets; /* count + 1, from `first_slot` to `end_slot` */
    int64_t first_slot;
    int64_t end_slot;
    const int32_t *slots; /* the query in each, from the first; NULL if that is the slot's number */
    /* If set, a reference is not listed for a query with the same tag. Both go by position. */
    const int32_t *query_tags;
    const int32_t *reference_tags;
} cv_cell_queues;

CV_INLINE int32_t cv_queued_query(const cv_cell_queues *queues, int64_t slot) {
    return queues->slots ? queues->slots[slot - queues->first_slot] : (int32_t)slot;
}

/* A tile of one cell's queue, and the references that it scans. */
typedef struct {
    int64_t first_slot;
    int32_t queries; /* 0 or less for a task with nothing to do */
    int32_t begin;
    int32_t end;
} cv_scan_task;

/* The first task of a cell, by a rule that needs no prefix sum but leaves some tasks idle. */
CV_INLINE int64_t cv_first_task(const cv_cell_queues *queues, int64_t cell, int tile) {
    return (queues->offsets[cell] - queues->first_slot) / tile + cell;
}

CV_INLINE int64_t cv_task_count(const cv_cell_queues *queues, int tile) {
    return (queues->end_slot - queues->first_slot) / tile + queues->count;
}

CV_INLINE cv_scan_task cv_task_at(const cv_cell_queues *queues, int64_t task, int tile) {
    int64_t cell = 0;
    for (int64_t end = queues->count; end - cell > 1;) {
        const int64_t middle = (cell + end) / 2;
        if (cv_first_task(queues, middle, tile) <= task)
            cell = middle;
        else
            end = middle;
    }
    const int64_t slot = queues->offsets[cell] + (task - cv_first_task(queues, cell, tile)) * tile;
    const int32_t begin = queues->starts[cell];
    const int32_t size = (int32_t)cv_min(queues->starts[cell + 1] - begin, queues->most);
    const cv_scan_task found = {slot,
                                size ? (int32_t)cv_min(queues->offsets[cell + 1] - slot, tile) : 0,
                                begin, begin + size};
    return found;
}

/* A centre that scores up to `clear` is within a query's reach, and one above `limit` is not. */
typedef struct {
    float clear;
    float limit;
} cv_score_range;

/* What lies between a query's cell and another. */
typedef struct {
    float distance; /* between their centres, or a little more */
    float margin;   /* the least among the other cell's references */
} cv_border;

CV_INLINE cv_border cv_border_of(bool is_same_cell, uint32_t margin, double center_square) {
    const cv_border border = {(float)(sqrt(center_square) * (1 + 0x1p-20)),
                              margin == UINT32_MAX ? INFINITY
                              : is_same_cell       ? -INFINITY
                                                   : cv_from_sortable(margin)};
    return border;
}

/* Where a query stands in its cell. */
typedef struct {
    float base;         /* from cv_margin_base */
    float reach;        /* from cv_reach, or a little more */
    int32_t cell;       /* its own */
    int32_t first_cell; /* it probes none before this */
} cv_standpoint;

/* cv_cell_gap's argument for one query: by its own margin, is any row of the cell within reach? */
CV_INLINE bool cv_may_reach(cv_standpoint from, int32_t cell, float score, cv_border border) {
    return cell >= from.first_cell &&
           !(score - from.base + border.margin > from.reach * border.distance);
}
