/* Makes the first level of a graph, and renumbers labels. */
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

void cv_find_hubs(cv_backend *backend, cv_level *level) {
    if (level->vertices <= CV_HUB_DEGREE)
        return;
    const int64_t slots = cv_divide_up(level->vertices, CV_LEAST_ROUNDS);
    level->hub_starts = cv_scratch(backend, slots + 1, sizeof *level->hub_starts);
    CV_RUN_IN(backend, community, size_hubs, slots, level);
    CV_RUN(backend, accumulate, level->hub_starts, slots);
    level->hub_entries = fetch_count(backend, level->hub_starts, slots);
}

static double total_weight(cv_backend *backend, const cv_matrix *graph) {
    if (!graph->values)
        return (double)graph->stored;
    CV_SCRATCH_SCOPE(backend);
    double total = 0;
    double *sum = cv_scratch(backend, 1, sizeof *sum);
    cv_sum_columns(backend, graph->values, graph->stored, 1, sum);
    CV_RUN(backend, download, &total, sum, sizeof total);
    return total;
}

/* Also has the level do without the given weights, if they turn out all the same. */
static void sum_strengths(cv_backend *backend, cv_level *level) {
    CV_SCRATCH_SCOPE(backend);
    const cv_weight_summing job = {*level, cv_scratch_filled(backend, 1, sizeof(int32_t), 0)};
    CV_RUN_IN(backend, community, sum_strengths, cv_runs_in(level->entries), &job);
    int32_t are_uneven = 1;
    if (level->given && level->entries > 0)
        CV_RUN(backend, download, &are_uneven, job.are_uneven, sizeof are_uneven);
    if (are_uneven)
        return;
    double weight = 0;
    CV_RUN(backend, download, &weight, level->given, sizeof weight);
    level->unit = cv_rounded_weight(level, weight);
    level->given = NULL;
}

cv_level cv_first_level(cv_backend *backend, const cv_matrix *graph, int64_t least) {
    int exponent = 0;
    const double fraction = frexp(total_weight(backend, graph), &exponent);
    const int shift = TOTAL_BITS - exponent;
    cv_level level = {graph->rows,
                      graph->stored,
                      graph->row_offsets,
                      graph->column_indices,
                      .given = graph->values,
                      .rounding = {{ldexp(1, shift / 2), ldexp(1, shift - shift / 2)}, least},
                      .total = ldexp(fraction, TOTAL_BITS)};
    level.unit = level.given ? 1 : cv_rounded_weight(&level, 1);
    level.strengths = cv_scratch_filled(backend, level.vertices, sizeof *level.strengths, 0);
    sum_strengths(backend, &level);
    cv_find_hubs(backend, &level);
    return level;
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
    CV_RUN_IN(backend, community, unite_components, cv_runs_in(level->entries), &job);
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
