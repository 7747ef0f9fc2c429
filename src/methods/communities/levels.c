/* Makes the levels of a graph, and renumbers labels. */
#include "methods/communities/communities.h"

#include "methods/shared/graph/sums.h"

enum {
    TOTAL_BITS = 60,
};

static int64_t fetch_count(cv_backend *backend, const int64_t *counts, int64_t place) {
    int64_t count = 0;
    CV_RUN(backend, download, &count, counts + place, sizeof count);
    return count;
}

cv_level cv_first_level(cv_backend *backend, const cv_matrix *graph, int64_t least) {
    double total = 0;
    double *sum = cv_scratch(backend, 1, sizeof *sum);
    cv_sum_columns(backend, graph->values, graph->stored, 1, sum);
    CV_RUN(backend, download, &total, sum, sizeof total);
    int exponent = 0;
    const double fraction = frexp(total, &exponent);
    const int shift = TOTAL_BITS - exponent;
    cv_level level = {graph->rows, graph->stored, graph->row_offsets,
                      .targets = graph->column_indices, .total = ldexp(fraction, TOTAL_BITS)};
    level.sources = cv_scratch(backend, level.entries, sizeof *level.sources);
    level.weights = cv_scratch(backend, level.entries, sizeof *level.weights);
    level.strengths = cv_scratch_filled(backend, level.vertices, sizeof *level.strengths, 0);
    const cv_weight_rounding job = {
        level, graph->values, {ldexp(1, shift / 2), ldexp(1, shift - shift / 2)}, least};
    CV_RUN_IN(backend, community, round_weights, cv_divide_up(level.entries, CV_ENTRIES_PER_RUN),
              &job);
    return level;
}

cv_coarsening cv_coarsen(cv_backend *backend, const cv_level *fine, const int32_t *groups,
                         int64_t count, int32_t *labels) {
    const int64_t listed = fine->entries;
    cv_coarsening job = {
        *fine, {count, .total = fine->total}, groups, .group_bits = cv_bits_for(count)};
    cv_level *coarse = &job.coarse;
    job.fine_labels = labels;
    job.coarse_labels = cv_scratch(backend, count, sizeof *job.coarse_labels);
    coarse->strengths = cv_scratch_filled(backend, count, sizeof *coarse->strengths, 0);
    CV_RUN_IN(backend, community, merge_vertices, fine->vertices, &job);

    /* Not scratch, since these are freed before the level that is made from them. */
    job.keys = cv_alloc(backend, listed, sizeof *job.keys);
    job.sums = cv_alloc(backend, listed + 1, sizeof *job.sums);
    CV_RUN_IN(backend, community, list_entries, listed, &job);
    CV_RUN(backend, sort_pairs, job.keys, (uint64_t *)job.sums + 1, listed, 2 * job.group_bits);
    CV_RUN(backend, accumulate, job.sums, listed);
    job.places = cv_alloc(backend, listed + 1, sizeof *job.places);
    CV_RUN_IN(backend, community, mark_runs, listed, &job);
    CV_RUN(backend, accumulate, job.places, listed);

    coarse->entries = fetch_count(backend, job.places, listed);
    coarse->offsets = cv_scratch(backend, count + 1, sizeof *coarse->offsets);
    coarse->sources = cv_scratch(backend, coarse->entries, sizeof *coarse->sources);
    coarse->targets = cv_scratch(backend, coarse->entries, sizeof *coarse->targets);
    coarse->weights = cv_scratch(backend, coarse->entries, sizeof *coarse->weights);
    const cv_symmetrizing rows = {.column_bits = job.group_bits,
                                  .count = listed,
                                  .keys = job.keys,
                                  .places = job.places,
                                  .graph.row_offsets = coarse->offsets};
    CV_RUN_IN(backend, graph, find_row_starts, count + 1, &rows);
    CV_RUN_IN(backend, community, merge_runs, listed, &job);
    cv_free(backend, job.keys);
    cv_free(backend, job.sums);
    cv_free(backend, job.places);
    return job;
}

void cv_make_singletons(cv_backend *backend, int64_t vertices, int32_t *labels) {
    CV_RUN_IN(backend, community, label_singletons, vertices, &((cv_numbering){labels, NULL}));
}

int64_t cv_close_gaps(cv_backend *backend, int64_t vertices, int64_t range, int32_t *labels) {
    CV_SCRATCH_SCOPE(backend);
    cv_numbering job = {.numbers = cv_scratch_filled(backend, range + 1, sizeof(int64_t), 0)};
    job.labels = labels;
    CV_RUN_IN(backend, community, mark_labels, vertices, &job);
    CV_RUN(backend, accumulate, job.numbers, range);
    CV_RUN_IN(backend, community, number_labels, vertices, &job);
    return fetch_count(backend, job.numbers, range);
}

int64_t cv_split_unconnected(cv_backend *backend, const cv_level *level, int32_t *labels) {
    cv_span span = cv_span_begin(backend);
    const cv_splitting job = {*level, labels, cv_scratch(backend, level->vertices, sizeof *labels)};
    cv_make_singletons(backend, level->vertices, job.parents);
    CV_RUN_IN(backend, community, unite_components, level->entries, &job);
    CV_RUN_IN(backend, community, label_components, level->vertices, &job);
    cv_span_end(backend, span);
    return cv_close_gaps(backend, level->vertices, level->vertices, labels);
}

void cv_order_by_size(cv_backend *backend, int64_t vertices, int64_t count, int32_t *labels,
                      int32_t *sizes) {
    CV_SCRATCH_SCOPE(backend);
    cv_size_order job = {.labels = labels, .vertices = vertices};
    job.sizes = sizes;
    job.non_members = cv_scratch(backend, count, sizeof *job.non_members);
    job.order = cv_scratch(backend, count, sizeof *job.order);
    job.ranks = cv_scratch(backend, count, sizeof *job.ranks);
    CV_RUN_IN(backend, community, list_labels, count, &job);
    CV_RUN_IN(backend, community, count_members, vertices, &job);
    CV_RUN(backend, sort_pairs, (uint64_t *)job.non_members, job.order, count,
           cv_bits_for(vertices));
    CV_RUN_IN(backend, community, rank_labels, count, &job);
    CV_RUN_IN(backend, community, number_labels, vertices, &((cv_numbering){labels, job.ranks}));
}
