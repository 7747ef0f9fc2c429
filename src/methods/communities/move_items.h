/* Moving vertices between communities. A sweep visits every vertex once, in rounds. The vertices
 * of a round all choose from the same state, and only then move. */
#pragma once

#include "methods/communities/level_items.h"

typedef struct {
    uint32_t stamp; /* of the round that proposed it; older moves are void */
    int32_t from;
    int32_t to;
} cv_move;

typedef struct {
    cv_level level;
    double resolution;
    /* Set while refining: singletons then merge, within these communities only. */
    const int32_t *within;
    double randomness; /* of those merges, as a weight */
    int32_t *labels;   /* under 2 * vertices; vertex v takes label vertices + v to be alone */
    int64_t *totals;   /* the strength of each label */
    uint8_t *active;
    cv_move *moves;
    int64_t *gained;         /* weight that each vertex brought inside communities */
    int64_t *earlier_totals; /* the totals before the sweep */
    double *terms;           /* by vertex: terms of the sweep's rise in modularity */
    void *spill;             /* the back end's own workspace, from take_spill */
    uint64_t key;            /* of the sweep */
    int rounds;              /* a power of two, from CV_LEAST_ROUNDS */
    int round;
    uint32_t stamp; /* counts rounds across sweeps, from 1 */
} cv_moving;

/* A slot is a run of as many vertices as there are rounds, and gives each round one of them, in
 * random order. Returns this round's vertex, or -1 if the slot has none. */
CV_INLINE int64_t cv_vertex_in(const cv_moving *job, int64_t slot) {
    uint64_t draw = cv_mix(job->key + (uint64_t)slot);
    uint64_t place = ((uint64_t)job->round * (draw | 1) + (draw >> 20)) ^ (draw >> 40);
    int64_t vertex = slot * job->rounds + (int64_t)(place & (uint64_t)(job->rounds - 1));
    return vertex < job->level.vertices ? vertex : -1;
}

CV_INLINE bool cv_has_move(const cv_moving *job, int64_t vertex) {
    return job->moves[vertex].stamp == job->stamp;
}

typedef struct {
    int64_t vertex;
    int32_t label;
    int32_t community;
    int64_t strength;
    double null_weight; /* expected weight of its links, per unit of a label's strength */
    uint64_t key;
} cv_chooser;

CV_INLINE cv_chooser cv_chooser_at(const cv_moving *job, int64_t vertex) {
    const int64_t strength = job->level.strengths[vertex];
    cv_chooser chooser = {vertex,
                          job->labels[vertex],
                          job->within ? job->within[vertex] : 0,
                          strength,
                          job->resolution * ((double)strength / job->level.total),
                          cv_random(job->key, (uint64_t)vertex)};
    return chooser;
}

/* The label that an entry links to; negative if the entry does not count. */
CV_INLINE int32_t cv_linked_label(const cv_moving *job, const cv_chooser *chooser, int64_t entry) {
    const int32_t other = job->level.targets[entry];
    if (cv_weight_of(&job->level, entry) == 0 ||
        (job->within && job->within[other] != chooser->community))
        return -1;
    return job->labels[other];
}

typedef struct {
    double score;
    int32_t label;
} cv_target;

/* The gain in modularity, as a weight, from joining a label to which the vertex has `links`. In
 * refinement, Gumbel noise makes the best score a draw with odds of exp(score / randomness). */
CV_INLINE cv_target cv_score_label(const cv_moving *job, const cv_chooser *chooser, int32_t label,
                                   int64_t links) {
    const int64_t others = job->totals[label] - (label == chooser->label ? chooser->strength : 0);
    cv_target choice = {(double)links - chooser->null_weight * (double)others, label};
    if (job->within && choice.score <= 0)
        choice.score = -INFINITY;
    else if (job->within)
        choice.score -=
            job->randomness * cv_log(-cv_log(cv_uniform(chooser->key, (uint64_t)label)));
    return choice;
}

/* Staying wins a tie, and a hash breaks other ties, so the order of comparisons does not matter. */
CV_INLINE cv_target cv_better_label(const cv_chooser *chooser, cv_target a, cv_target b) {
    if (a.score != b.score)
        return a.score > b.score ? a : b;
    if (a.label == chooser->label || b.label == chooser->label)
        return a.label == chooser->label ? a : b;
    return cv_mix(chooser->key + (uint64_t)a.label) > cv_mix(chooser->key + (uint64_t)b.label) ? a
                                                                                               : b;
}

/* The best choice that needs no link: to stay, or to be alone if that label is free. */
CV_INLINE cv_target cv_default_label(const cv_moving *job, const cv_chooser *chooser) {
    const cv_target stay = cv_score_label(job, chooser, chooser->label, 0);
    const cv_target alone = {0, (int32_t)(job->level.vertices + chooser->vertex)};
    return job->within || job->totals[alone.label] ? stay : cv_better_label(chooser, stay, alone);
}

CV_INLINE void cv_propose_move(const cv_moving *job, const cv_chooser *chooser, cv_target best) {
    const cv_move move = {job->stamp, chooser->label, best.label};
    if (move.to != move.from)
        job->moves[chooser->vertex] = move;
    if (!job->within)
        job->active[chooser->vertex] = 0;
}

/* Activates a neighbour outside the new community, and returns the weight that the move brings
 * inside communities. The edge counts twice, unless the neighbour moves too and counts its half. */
CV_INLINE int64_t cv_notify_neighbour(const cv_moving *job, cv_move move, int64_t entry) {
    const int32_t other = job->level.targets[entry];
    cv_move theirs = job->moves[other];
    const bool also_moves = theirs.stamp == job->stamp;
    if (!also_moves)
        theirs.from = theirs.to = job->labels[other];
    if (theirs.to != move.to)
        job->active[other] = 1;
    return cv_weight_of(&job->level, entry) * (also_moves ? 1 : 2) *
           ((theirs.to == move.to) - (theirs.from == move.from));
}

CV_INLINE void cv_apply_move(const cv_moving *job, int64_t vertex) {
    const cv_move move = job->moves[vertex];
    job->labels[vertex] = move.to;
    cv_atomic_add(job->totals + move.from, -job->level.strengths[vertex]);
    cv_atomic_add(job->totals + move.to, job->level.strengths[vertex]);
}

/* In refinement a group's label is its first member, and only singletons are active. None joins a
 * vertex that may leave, so groups stay connected. Of a mutual pair, the lower stays. */
CV_INLINE void cv_merge_singletons(const cv_moving *job, int64_t slot) {
    const int64_t vertex = cv_vertex_in(job, slot);
    if (vertex < 0 || !cv_has_move(job, vertex))
        return;
    const int32_t target = job->moves[vertex].to;
    if (cv_has_move(job, target) && (job->moves[target].to != vertex || target > vertex))
        return;
    cv_apply_move(job, vertex);
    job->active[vertex] = job->active[target] = 0;
}

CV_INLINE void cv_add_strengths(const cv_moving *job, int64_t vertex) {
    cv_atomic_add(job->totals + job->labels[vertex], job->level.strengths[vertex]);
}

CV_INLINE void cv_add_inner_weights(const cv_moving *job, int64_t run) {
    const cv_level *level = &job->level;
    for (cv_piece piece = cv_run_of(level, run); cv_next_piece(&piece);) {
        int64_t inner = 0;
        for (int64_t entry = piece.first; entry < piece.end; entry++)
            if (job->labels[piece.row] == job->labels[level->targets[entry]])
                inner += cv_weight_of(level, entry);
        cv_atomic_add(job->gained + piece.row, inner);
    }
}

/* The change in modularity from the weight that vertex v gained, and from labels v and n + v. */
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
