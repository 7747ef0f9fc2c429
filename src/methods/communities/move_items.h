/* Moving vertices between communities. A sweep visits every vertex once, in rounds. The vertices
 * of a round all choose from the same state, and only then move. */
#pragma once

#include "methods/communities/level_items.h"

typedef struct {
    uint32_t turn; /* in which it was made; older wishes mean nothing */
    int32_t from;
    int32_t to;
} cv_wish;

typedef struct {
    cv_level level;
    double resolution;
    /* Set while refining: lone vertices then merge within these communities. */
    const int32_t *bounds;
    double randomness; /* of those merges, as a weight */
    int32_t *labels;   /* under twice the vertices; the upper half are homes to retire to */
    int64_t *totals;   /* the strength of each label */
    uint8_t *awake;
    cv_wish *wishes;
    int64_t *gained;         /* weight that each vertex brought inside communities */
    int64_t *earlier_totals; /* from before it did */
    double *terms;           /* of the rise in modularity since then */
    void *spill;             /* room that the back end asked for */
    uint64_t key;            /* of the sweep */
    int rounds;              /* a power of two */
    int round;
    uint32_t turn; /* counts rounds across sweeps, from 1 */
} cv_moving;

/* A slot is a run of as many vertices as there are rounds, which it deals out at random. Negative
 * if the slot has no vertex in this round. */
CV_INLINE int64_t cv_vertex_in(const cv_moving *job, int64_t slot) {
    uint64_t draw = cv_mix(job->key + (uint64_t)slot);
    uint64_t place = ((uint64_t)job->round * (draw | 1) + (draw >> 20)) ^ (draw >> 40);
    int64_t vertex = slot * job->rounds + (int64_t)(place & (uint64_t)(job->rounds - 1));
    return vertex < job->level.vertices ? vertex : -1;
}

CV_INLINE bool cv_has_wish(const cv_moving *job, int64_t vertex) {
    return job->wishes[vertex].turn == job->turn;
}

typedef struct {
    int64_t vertex;
    int32_t label;
    int32_t bound;
    int64_t strength;
    double price; /* the weight that chance gives it to a unit of strength */
    uint64_t key;
} cv_chooser;

CV_INLINE cv_chooser cv_chooser_at(const cv_moving *job, int64_t vertex) {
    const int64_t strength = job->level.strengths[vertex];
    cv_chooser chooser = {vertex,
                          job->labels[vertex],
                          job->bounds ? job->bounds[vertex] : 0,
                          strength,
                          job->resolution * ((double)strength / job->level.total),
                          cv_random(job->key, (uint64_t)vertex)};
    return chooser;
}

/* The label that an entry links to; negative if the entry does not count. */
CV_INLINE int32_t cv_linked_label(const cv_moving *job, const cv_chooser *chooser, int64_t entry) {
    const int32_t other = job->level.targets[entry];
    if (job->level.weights[entry] == 0 || (job->bounds && job->bounds[other] != chooser->bound))
        return -1;
    return job->labels[other];
}

typedef struct {
    double worth;
    int32_t label;
} cv_offer;

/* What a label is worth to a vertex that has this weight of links to it. Adding Gumbel noise and
 * taking the best draws a merge with odds of exp(worth / randomness). */
CV_INLINE cv_offer cv_offer_of(const cv_moving *job, const cv_chooser *chooser, int32_t label,
                               int64_t links) {
    const int64_t others = job->totals[label] - (label == chooser->label ? chooser->strength : 0);
    cv_offer offer = {(double)links - chooser->price * (double)others, label};
    if (job->bounds && offer.worth <= 0)
        offer.worth = -INFINITY;
    else if (job->bounds)
        offer.worth -= job->randomness * cv_log(-cv_log(cv_uniform(chooser->key, (uint64_t)label)));
    return offer;
}

/* Staying wins a tie, and chance settles the others. The order of comparisons does not matter. */
CV_INLINE cv_offer cv_better_offer(const cv_chooser *chooser, cv_offer a, cv_offer b) {
    if (a.worth != b.worth)
        return a.worth > b.worth ? a : b;
    if (a.label == chooser->label || b.label == chooser->label)
        return a.label == chooser->label ? a : b;
    return cv_mix(chooser->key + (uint64_t)a.label) > cv_mix(chooser->key + (uint64_t)b.label) ? a
                                                                                               : b;
}

/* The offer that stands without any link. */
CV_INLINE cv_offer cv_first_offer(const cv_moving *job, const cv_chooser *chooser) {
    const cv_offer stay = cv_offer_of(job, chooser, chooser->label, 0);
    const cv_offer home = {0, (int32_t)(job->level.vertices + chooser->vertex)};
    return job->bounds || job->totals[home.label] ? stay : cv_better_offer(chooser, stay, home);
}

CV_INLINE void cv_make_wish(const cv_moving *job, const cv_chooser *chooser, cv_offer best) {
    const cv_wish wish = {job->turn, chooser->label, best.label};
    if (wish.to != wish.from)
        job->wishes[chooser->vertex] = wish;
    if (!job->bounds)
        job->awake[chooser->vertex] = 0;
}

/* Wakes the neighbour that a move leaves outside, and returns the weight that the move brings
 * inside. That counts the edge both ways, unless the neighbour moves too and counts its own. */
CV_INLINE int64_t cv_tell_neighbour(const cv_moving *job, cv_wish wish, int64_t entry) {
    const int32_t other = job->level.targets[entry];
    cv_wish theirs = job->wishes[other];
    const bool moves = theirs.turn == job->turn;
    if (!moves)
        theirs.from = theirs.to = job->labels[other];
    if (theirs.to != wish.to)
        job->awake[other] = 1;
    return job->level.weights[entry] * (moves ? 1 : 2) *
           ((theirs.to == wish.to) - (theirs.from == wish.from));
}

CV_INLINE void cv_grant_wish(const cv_moving *job, int64_t vertex) {
    const cv_wish wish = job->wishes[vertex];
    job->labels[vertex] = wish.to;
    cv_atomic_add(job->totals + wish.from, -job->level.strengths[vertex]);
    cv_atomic_add(job->totals + wish.to, job->level.strengths[vertex]);
}

/* While refining, a group's label is its first member, and only lone vertices are awake. None
 * joins a vertex that may leave, so groups stay connected; of a pair, the lower stays. */
CV_INLINE void cv_merge_lone(const cv_moving *job, int64_t slot) {
    const int64_t vertex = cv_vertex_in(job, slot);
    if (vertex < 0 || !cv_has_wish(job, vertex))
        return;
    const int32_t host = job->wishes[vertex].to;
    if (cv_has_wish(job, host) && (job->wishes[host].to != vertex || host > vertex))
        return;
    cv_grant_wish(job, vertex);
    job->awake[vertex] = job->awake[host] = 0;
}

CV_INLINE void cv_add_strengths(const cv_moving *job, int64_t vertex) {
    cv_atomic_add(job->totals + job->labels[vertex], job->level.strengths[vertex]);
}

CV_INLINE void cv_add_inner_weights(const cv_moving *job, int64_t entry) {
    const int32_t vertex = job->level.sources[entry];
    if (job->labels[vertex] == job->labels[job->level.targets[entry]])
        cv_atomic_add(job->gained + vertex, job->level.weights[entry]);
}

/* The terms of a vertex, of the label with its number, and of its home. */
CV_INLINE void cv_find_terms(const cv_moving *job, int64_t vertex) {
    const double total = job->level.total;
    double squares = 0;
    for (int64_t label = vertex; label < 2 * job->level.vertices; label += job->level.vertices) {
        const int64_t now = job->totals[label];
        const int64_t before = job->earlier_totals[label];
        squares += (double)(now - before) / total * ((double)(now + before) / total);
    }
    job->terms[vertex] = (double)job->gained[vertex] / total - job->resolution * squares;
}
