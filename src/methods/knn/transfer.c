#include "methods/knn/transfer.h"

#include "base/counted.h"
#include "base/spelling.h"
#include "methods/knn/operations.h"
#include "methods/shared/matrix/name_matching.h"

static bool holds_labels(const cv_array *array, int64_t rows) {
    return cv_is_kind(array, CV_LABELS) && array->type == CV_INT32 && array->rank == 1 &&
           array->shape[0] == rows;
}

static cv_transfer from_clusters(cv_step *step, const cv_array *clusters, int index_base) {
    uint32_t *labels = cv_host_scratch(step->backend, clusters->shape[0], sizeof *labels);
    for (int64_t row = 0; labels && row < clusters->shape[0]; row++)
        labels[row] = ((const uint32_t *)clusters->data)[row] - (uint32_t)index_base;
    return (cv_transfer){.labels = (int32_t *)labels};
}

static bool can_be_labels(const cv_annotation *column) {
    return column->codes || column->values.kind != CV_CELLS_REAL;
}

static cv_transfer from_annotation(cv_step *step, const cv_frame *frame,
                                   const cv_frame_column *found, const char *path) {
    cv_backend *backend = step->backend;
    if (!can_be_labels(&found->source))
        cv_reject(backend,
                  "--transfer is '%.200s', but in %s that holds real numbers; name a category",
                  found->name, path);
    cv_annotation *column = cv_column_values(frame, found, &step->arena);
    int32_t *labels = cv_host_scratch(backend, frame->axis.count, sizeof *labels);
    if (!column || !labels || cv_make_categorical(column, frame->axis.count, &backend->error))
        return (cv_transfer){0};
    bool has_any = false;
    for (int64_t row = 0; row < frame->axis.count; row++) {
        labels[row] = column->codes[row] < 0 ? CV_NO_LABEL : column->codes[row];
        has_any |= column->codes[row] >= 0;
    }
    if (!has_any)
        cv_reject(backend,
                  "--transfer is '%.200s', but no row of %s has a value there; name another",
                  found->name, path);
    return (cv_transfer){labels, column};
}

static void refuse_name(cv_step *step, const cv_frame *frame, const char *groups, const char *path,
                        const char *name) {
    const char **names =
        (const char **)cv_arena_alloc(&step->arena, frame->count + 1, sizeof *names);
    int count = 0;
    for (int i = 0; names && i < frame->annotation_count; i++)
        if (can_be_labels(&frame->columns[i].source))
            names[count++] = frame->columns[i].name;
    if (count > 0)
        cv_reject(step->backend,
                  "--transfer is '%.200s', but %s has no such labels; the nearest are %s%s%s", name,
                  path, cv_nearest_names(name, names, count, &step->arena),
                  *groups ? ", and it has clusters in " : "", groups);
    if (*groups)
        cv_reject(step->backend,
                  "--transfer is '%.200s', but %s has labels only in %s; name one of those", name,
                  path, groups);
    cv_reject(step->backend,
              "--transfer is '%.200s', but %s has no labels beside this matrix; add them with "
              "annotate, or use the result of a chain with kmeans, leiden or louvain, at its "
              "current matrix",
              name, path);
}

/* A result file's annotations lie along its own axes. */
static cv_frame frame_of(cv_step *step, const cv_input *file) {
    static const cv_dataset empty;
    if (file->stored && !file->rows.annotation_count)
        return cv_frame_of(file->stored, CV_ROWS, &step->arena);
    const cv_axis rows = cv_rows_of(file);
    return cv_frame_along(&empty, CV_ROWS, &rows, &step->arena);
}

cv_transfer cv_find_transfer(cv_step *step, const cv_value *reference, const char *name) {
    const cv_dataset *stored = reference->file->stored;
    const cv_frame frame = frame_of(step, reference->file);
    const cv_frame_column *column = cv_find_column(&frame, name);
    char groups[512] = "";
    for (int i = 0; stored && i < stored->results.count; i++) {
        const cv_array *array = &stored->results.items[i];
        if (!holds_labels(array, reference->file->matrix.rows))
            continue;
        if (cv_find_kind(&stored->results, name, CV_LABELS) == array)
            return from_clusters(step, array, stored->index_base);
        cv_extend_list(groups, sizeof groups, array->path, cv_group_length(array->path));
    }
    if (column)
        return from_annotation(step, &frame, column, reference->path);
    refuse_name(step, &frame, groups, reference->path, name);
    return (cv_transfer){0};
}

void cv_prepare_vote(cv_step *step, const cv_transfer *transfer, cv_block_search *job) {
    job->labels = cv_scratch_from(step->backend, transfer->labels,
                                  job->reference->file->matrix.rows, sizeof *job->labels);
    job->winners =
        cv_output_beside(step, step->matrix, "label", cv_as_indices(cv_list_of(step->rows)));
    job->shares = cv_output_beside(step, step->matrix, "vote", cv_list_of(step->rows));
}

/* The annotation takes the name of the list of codes, and so stands in for it. */
static void annotate_rows(cv_step *step, const cv_annotation *categories, const int32_t *codes) {
    const cv_array *list = step->outputs.items;
    while (!cv_is_kind(list, CV_LABELS))
        list++;
    const cv_annotation winners = {(char *)cv_key_of(list, &step->arena), categories->values,
                                   (int32_t *)codes, .ordered = categories->ordered};
    cv_annotation copy = {0};
    if (!cv_gather_annotation(&winners, NULL, step->rows.count, &copy, &step->backend->error))
        cv_annotate(step, &step->rows, &copy);
    cv_annotation_free(&copy);
}

/* Labels count from the index base, so a row that got no vote has the code after the last. */
void cv_name_winners(cv_step *step, const cv_annotation *categories, const cv_block_search *job) {
    cv_backend *backend = step->backend;
    const int64_t rows = step->rows.count;
    const bool is_on_host = step->matrix->lazy;
    int32_t *winners =
        is_on_host ? job->winners : cv_host_copy(backend, job->winners, rows, sizeof *winners);
    int32_t *codes = cv_host_scratch(backend, rows, sizeof *codes);
    if (!cv_ok(backend))
        return;
    int64_t unlabelled = 0;
    for (int64_t row = 0; row < rows; row++) {
        const bool lacks_label = winners[row] == CV_NO_LABEL;
        codes[row] = lacks_label ? -1 : winners[row];
        winners[row] = lacks_label ? (int32_t)categories->values.count : winners[row];
        unlabelled += lacks_label;
    }
    if (unlabelled && !is_on_host)
        CV_RUN(backend, upload, job->winners, winners, rows * sizeof *winners);
    if (unlabelled)
        cv_warn(step, "for %s, no neighbour has a label, so it stays missing; raise -k",
                cv_counted(unlabelled, "row").text);
    annotate_rows(step, categories, codes);
}
