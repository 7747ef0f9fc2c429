/* The annotations that can colour a layout, and how each cluster is made up of them. */
#include <stdlib.h>

#include "methods/stage/summary.h"
#include "report/chart_data.h"

enum {
    DRAWN_ROWS = 50000,
    MAX_ANNOTATIONS = 100,
    FEW_INTEGERS = 12, /* a range that stands for categories, such as batches 1 to 4 */
    TAIL_SHARE = 100,  /* one value in this many, at each end, lies beyond the scale of colours */
};

typedef struct {
    cv_chart_data *data;
    cv_row_sample sample;
    const cv_annotation *samples; /* these two may be NULL */
    const cv_annotation *clusters;
    json_t *categories;
    json_t *numbers;
    json_t *make_up;
    const char *foreign; /* lists the annotations that another program wrote; else NULL */
} colourings;

/* In 255 steps from 1, with 0 for none. */
static void add_numbers(colourings *job, const char *name, const cv_annotation *column) {
    cv_arena *arena = &job->data->contents->arena;
    const cv_row_sample sample = job->sample;
    double *sorted = cv_arena_alloc(arena, sample.count, sizeof *sorted);
    uint8_t *steps = cv_arena_alloc(arena, sample.count, 1);
    int64_t count = 0;
    for (int64_t at = 0; steps && at < sample.count; at++)
        count +=
            isfinite(sorted[count] = (double)cv_annotation_number(column, sample.rows[at])) != 0;
    if (count == 0)
        return;
    qsort(sorted, count, sizeof *sorted, cv_compare_doubles);
    int64_t tail = count / TAIL_SHARE;
    tail = sorted[tail] < sorted[count - 1 - tail] ? tail : 0;
    const double low = sorted[tail];
    const double high = sorted[count - 1 - tail];
    if (low == high)
        return;
    for (int64_t at = 0; at < sample.count; at++) {
        const double share = (double)((cv_annotation_number(column, sample.rows[at]) - low) /
                                      ((long double)high - low));
        steps[at] = isnan(share) ? 0 : 1 + lround(254 * fmin(fmax(share, 0), 1));
    }
    json_array_append_new(job->numbers,
                          json_pack("{s:o, s:f, s:f, s:o}", "name", cv_json_name(name), "low", low,
                                    "high", high, "codes", cv_json_bytes(steps, sample.count)));
}

/* Whether each sample has one value, as of a condition. */
static bool describes_samples(const colourings *job, const cv_annotation *column) {
    int32_t seen[CV_MAX_LEVELS] = {0}; /* from 2, so that a missing value is 1 */
    for (int64_t row = 0; job->samples && row < job->data->contents->rows; row++) {
        const int32_t sample = job->samples->codes[row];
        if (sample >= 0 && seen[sample] && seen[sample] != column->codes[row] + 2)
            return false;
        if (sample >= 0)
            seen[sample] = column->codes[row] + 2;
    }
    return job->samples;
}

static void add_make_up(colourings *job, const char *name, const cv_annotation *column) {
    cv_contents *contents = job->data->contents;
    json_t *names = cv_json_in(&contents->arena, cv_json_levels(column));
    const int64_t missing = column->values.count; /* the level of rows without a value */
    const int64_t levels = missing + 1;
    const int64_t clusters = job->clusters->values.count;
    int64_t *counts = cv_host_zeroed(clusters * levels, sizeof *counts, contents->error);
    if (!counts)
        return;
    bool has_missing = false;
    for (int64_t row = 0; row < contents->rows; row++) {
        const int32_t cluster = job->clusters->codes[row];
        if (cluster < 0)
            continue;
        has_missing |= column->codes[row] < 0;
        counts[cluster * levels + (column->codes[row] < 0 ? missing : column->codes[row])]++;
    }
    if (has_missing)
        json_array_append_new(names, json_string("(missing)"));
    json_t *table = json_array();
    for (int64_t cluster = 0; cluster < clusters; cluster++)
        json_array_append_new(table,
                              cv_json_counts(counts + cluster * levels, missing + has_missing));
    free(counts);
    const bool is_of_samples = describes_samples(job, column);
    size_t place = strcmp(name, job->data->samples) == 0 ? 0 : json_array_size(job->make_up);
    while (is_of_samples && place > 0 &&
           json_is_false(json_object_get(json_array_get(job->make_up, place - 1), "isOfSamples")))
        place--;
    json_array_insert_new(job->make_up, place,
                          json_pack("{s:o, s:O, s:b, s:o}", "name", cv_json_name(name), "levels",
                                    names, "isOfSamples", is_of_samples, "counts", table));
}

static bool is_clustering(const cv_chart_data *data, const char *name) {
    const cv_found_arrays *all = &data->contents->clusterings;
    for (int i = 0; i < all->count; i++)
        if (strcmp(cv_annotation_name(data->contents, &all->items[i]), name) == 0)
            return true;
    return false;
}

static void add_categories(colourings *job, const char *name, const cv_annotation *column) {
    cv_chart_data *data = job->data;
    cv_contents *contents = data->contents;
    const int64_t levels = column->values.count;
    if (levels < 2 || levels > contents->rows / 2)
        return;
    const bool are_clusters = is_clustering(data, name);
    if (job->clusters && !are_clusters && strcmp(name, data->clusters) != 0)
        add_make_up(job, name, column);
    if (data->layout_count)
        json_array_insert_new(
            job->categories,
            strcmp(name, data->samples) == 0 ? 0 : json_array_size(job->categories),
            json_pack("{s:o, s:o, s:o, s:b, s:o}", "name", cv_json_name(name), "levels",
                      cv_json_levels(column), "sizes",
                      cv_json_counts(cv_count_categories(contents, column), levels), "isClustering",
                      are_clusters, "codes", cv_json_codes(contents, column, job->sample)));
}

static bool has_few_integers(const cv_annotation *column, int64_t rows) {
    long double low = INFINITY;
    long double high = -INFINITY;
    if (column->values.kind == CV_CELLS_REAL)
        return false;
    for (int64_t row = 0; row < rows && high - low < FEW_INTEGERS; row++) {
        low = fminl(low, cv_annotation_number(column, row));
        high = fmaxl(high, cv_annotation_number(column, row));
    }
    return high - low < FEW_INTEGERS;
}

static void add_annotation(colourings *job, const char *name) {
    cv_contents *contents = job->data->contents;
    cv_annotation column;
    const cv_loading loading = cv_load_annotation(contents, name, CV_MAX_LEVELS, &column);
    if (loading == CV_NOT_AS_WRITTEN)
        job->foreign = cv_arena_format(&contents->arena, "%s%s%s", job->foreign ? job->foreign : "",
                                       job->foreign ? ", " : "", name);
    if (loading != CV_LOADED)
        return;
    if (!column.codes && ((job->samples && strcmp(name, job->data->samples) == 0) ||
                          has_few_integers(&column, contents->rows)))
        cv_make_categorical(&column, contents->rows, contents->error);
    if (column.codes)
        add_categories(job, name, &column);
    else if (job->data->layout_count && !contents->error->status)
        add_numbers(job, name, &column);
    cv_annotation_free(&column);
}

/* A clustering as categories, if they are few enough to draw. Free `column` in either case. */
static bool load_labels(cv_contents *contents, const cv_found_array *labels,
                        cv_annotation *column) {
    *column = (cv_annotation){.values = {CV_CELLS_SIGNED, contents->rows, sizeof(int32_t),
                                         .numbers = cv_contents_labels(contents, labels)}};
    return !contents->error->status &&
           !cv_make_categorical(column, contents->rows, contents->error) &&
           column->values.count <= CV_MAX_LEVELS;
}

/* A result whose rows have neither names nor annotations has its clusters only as lists. */
static void add_labels(colourings *job, const cv_found_array *labels) {
    cv_contents *contents = job->data->contents;
    cv_annotation column;
    if (load_labels(contents, labels, &column))
        add_categories(job, cv_annotation_name(contents, labels), &column);
    cv_annotation_free(&column);
}

static void mark_groups(cv_contents *contents, const cv_annotation *column, bool *marks) {
    const int64_t *sizes = column && marks ? cv_count_categories(contents, column) : NULL;
    for (int64_t row = 0; sizes && row < contents->rows; row++)
        marks[row] |= cv_shows_group(row, column->codes[row], sizes);
}

/* A uniform sample alone would leave the small plot of a rare cluster or failed sample empty. */
static cv_row_sample pick_rows(const colourings *job) {
    cv_contents *contents = job->data->contents;
    const cv_found_arrays *clusterings = &contents->clusterings;
    bool *marks = cv_arena_alloc(&contents->arena, contents->rows, sizeof *marks);
    mark_groups(contents, job->samples, marks);
    mark_groups(contents, job->clusters, marks);
    cv_annotation latest = {0};
    if (clusterings->count &&
        load_labels(contents, &clusterings->items[clusterings->count - 1], &latest))
        mark_groups(contents, &latest, marks);
    cv_annotation_free(&latest);
    return cv_pick_drawn_rows(contents, DRAWN_ROWS, marks);
}

void cv_add_colourings(cv_chart_data *data) {
    cv_contents *contents = data->contents;
    cv_arena *arena = &contents->arena;
    const cv_found_arrays *clusterings = &contents->clusterings;
    if (!data->layout_count && !*data->clusters && !clusterings->count)
        return;
    data->samples = *data->samples ? data->samples : "sample";
    colourings job = {.data = data,
                      .samples = cv_load_categories(contents, data->samples, CV_MAX_LEVELS),
                      .clusters =
                          cv_load_categories(contents, data->clusters, CV_MAX_PREVIEW_GROUPS),
                      .categories = cv_json_in(arena, json_array()),
                      .numbers = cv_json_in(arena, json_array()),
                      .make_up = cv_json_in(arena, json_array())};
    /* Markers that compare conditions do not make those the clusters. */
    if (clusterings->count && (!job.clusters || (!is_clustering(data, data->clusters) &&
                                                 describes_samples(&job, job.clusters)))) {
        data->clusters = cv_annotation_name(contents, &clusterings->items[clusterings->count - 1]);
        job.clusters = cv_load_categories(contents, data->clusters, CV_MAX_PREVIEW_GROUPS);
    }
    if (data->layout_count)
        job.sample = pick_rows(&job);
    const cv_names *names = cv_list_annotations(contents);
    for (int64_t i = 0; i < cv_min(names->count, MAX_ANNOTATIONS) && !arena->error->status; i++)
        add_annotation(&job, cv_name_at(names, i));
    const cv_found_arrays latest = cv_latest_arrays(*clusterings, CV_MAX_PLOTS);
    for (int i = 0; i < latest.count && !names->count && data->layout_count; i++)
        add_labels(&job, &latest.items[i]);
    if (job.foreign)
        cv_add_warning(data,
                       "the page leaves out the annotations that another program has added or "
                       "changed (%.600s); to draw them, add them with annotate",
                       job.foreign);
    if (names->count > MAX_ANNOTATIONS)
        cv_add_warning(data, "the page has only the first %d of %" PRId64 " annotations",
                       MAX_ANNOTATIONS, names->count);
    json_array_extend(job.categories, job.numbers);
    bool adds_to_plots = false; /* which number the largest clusters of each clustering */
    for (size_t i = 0; i < json_array_size(job.categories); i++) {
        const json_t *annotation = json_array_get(job.categories, i);
        adds_to_plots |= !json_is_true(json_object_get(annotation, "isClustering")) ||
                         json_array_size(json_object_get(annotation, "levels")) > CV_HUES;
    }
    if (adds_to_plots) {
        json_object_set(data->root, "annotations", job.categories);
        cv_json_put(data->root, "cells", cv_json_layouts(data, job.sample));
    }
    json_object_set(data->root, "makeUp", job.make_up);
    cv_json_put(data->root, "samples", job.samples ? cv_json_name(data->samples) : json_null());
    if (job.clusters)
        cv_json_put(data->root, "clusters",
                    json_pack("{s:o, s:o}", "name", cv_json_name(data->clusters), "levels",
                              cv_json_levels(job.clusters)));
}
