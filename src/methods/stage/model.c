#include "methods/stage/model.h"

#include <stdio.h>

#include "methods/shared/matrix/name_matching.h"
#include "methods/stage/history.h"

typedef struct {
    cv_backend *backend;
    const char *path;
    const cv_carried *carried;
    cv_model *model;
    int64_t columns; /* after the steps so far */
    int64_t span;    /* what their origins count: the input's columns, or the latest components */
    int32_t *places; /* for each origin, its place among those columns, or -1; NULL for itself */
    int subsets;     /* that chose columns, so far */
    char stages[512];
} model_reader;

static void refuse_array(const model_reader *reader, const char *group, const char *name) {
    cv_fail(&reader->backend->error, CV_BAD_INPUT,
            "/%.100s/%s in %s is missing, or does not fit the %" PRId64
            " columns before it; check the model with 'cudaverse verify'",
            group, name, reader->path, reader->columns);
}

/* An array whose side `axis` has an entry for each column; any length if `axis` is negative. */
static const cv_array *find_array(const model_reader *reader, const char *group, const char *name,
                                  cv_array layout, int axis) {
    char path[256];
    snprintf(path, sizeof path, "%.127s/%s", group, name);
    for (int i = 0; i < reader->carried->array_count; i++) {
        const cv_array *array = &reader->carried->arrays[i];
        bool fits = strcmp(array->path, path) == 0 && array->type == layout.type &&
                    array->rank == layout.rank && !array->row_offsets &&
                    cv_array_length(array) > 0 &&
                    (axis < 0 || array->shape[axis] == reader->columns);
        for (int64_t at = 0; fits && array->type == CV_FLOAT64 && at < cv_array_length(array); at++)
            fits = isfinite(((const double *)array->data)[at]);
        if (fits)
            return array;
    }
    refuse_array(reader, group, name);
    return NULL;
}

static cv_replay *add_step(model_reader *reader, cv_replay_kind kind, const char *group) {
    cv_model *model = reader->model;
    /* predict has an output for each pca and kmeans, and an axis for each selection. */
    int outputs = kind >= CV_REPLAY_PCA;
    int picks = 1 + (kind == CV_REPLAY_SELECTION);
    for (int i = 0; i < model->count; i++) {
        outputs += model->steps[i].kind >= CV_REPLAY_PCA;
        picks += model->steps[i].kind == CV_REPLAY_SELECTION;
    }
    if (outputs > CV_MAX_OUTPUTS || picks > CV_MAX_PICKS || model->count == CV_MAX_REPLAYS)
        cv_fail(&reader->backend->error, CV_BAD_INPUT,
                "%s has too many steps to replay, which may be %d with at most %d of pca and "
                "kmeans and %d selections; make a model with fewer",
                reader->path, CV_MAX_REPLAYS, CV_MAX_OUTPUTS, CV_MAX_PICKS - 1);
    if (!cv_ok(reader->backend))
        return NULL;
    cv_replay *step = &model->steps[model->count++];
    step->kind = kind;
    snprintf(step->group, sizeof step->group, "%s", group);
    return step;
}

/* Selections in a row merge, so that only the columns that survive them all are needed. */
static void add_selection(model_reader *reader, const char *group, const char *name) {
    cv_backend *backend = reader->backend;
    const cv_array *origins =
        find_array(reader, group, name, (cv_array){.type = CV_INT32, .rank = 1}, -1);
    int32_t *kept = origins ? cv_host_scratch(backend, origins->shape[0], sizeof *kept) : NULL;
    int32_t *places = cv_host_scratch(backend, reader->span, sizeof *places);
    cv_model *model = reader->model;
    bool merges = model->count > 0 && model->steps[model->count - 1].kind == CV_REPLAY_SELECTION;
    cv_replay *step =
        merges ? &model->steps[model->count - 1] : add_step(reader, CV_REPLAY_SELECTION, group);
    if (!kept || !places || !step)
        return;
    memset(places, 0xff, reader->span * sizeof *places);
    for (int64_t at = 0; at < origins->shape[0]; at++) {
        int64_t origin =
            (int64_t)((const int32_t *)origins->data)[at] - reader->carried->index_base;
        if (origin < 0 || origin >= reader->span || places[origin] >= 0 ||
            cv_index_at(reader->places, origin) < 0) {
            refuse_array(reader, group, name);
            return;
        }
        places[origin] = (int32_t)at;
        kept[at] = (int32_t)cv_index_at(step->kept, cv_index_at(reader->places, origin));
    }
    step->kept = kept;
    step->count = reader->columns = origins->shape[0];
    reader->places = places;
}

static void add_normalize(model_reader *reader, const json_t *parameters) {
    double factor = json_number_value(json_object_get(parameters, "scale_factor"));
    if (strcmp(cv_text_at(parameters, "margin"), "rows") != 0 || factor <= 0)
        cv_fail(&reader->backend->error, CV_BAD_INPUT,
                "%s normalised its columns, whose sums say nothing of new rows; make a model with "
                "normalize --margin rows",
                reader->path);
    cv_replay *step = add_step(reader, CV_REPLAY_NORMALIZE, "");
    if (step)
        step->how =
            (cv_normalization){.by_row = true,
                               .factor = factor,
                               .take_log1p = json_is_true(json_object_get(parameters, "log1p"))};
}

static void add_pca(model_reader *reader, const char *group) {
    const cv_array *rotation = find_array(reader, group, "rotation", (cv_array){.rank = 2}, 0);
    const cv_array *center = find_array(reader, group, "center", (cv_array){.rank = 1}, 0);
    const cv_array *scale = find_array(reader, group, "scale", (cv_array){.rank = 1}, 0);
    cv_replay *step = add_step(reader, CV_REPLAY_PCA, group);
    if (!rotation || !center || !scale || !step)
        return;
    step->table = rotation->data;
    step->center = center->data;
    step->scale = scale->data;
    step->count = reader->span = reader->columns = rotation->shape[1];
    reader->places = NULL;
}

static void add_kmeans(model_reader *reader, const char *group) {
    const cv_array *centers = find_array(reader, group, "centers", (cv_array){.rank = 2}, 1);
    cv_replay *step = add_step(reader, CV_REPLAY_KMEANS, group);
    if (!centers || !step)
        return;
    step->table = centers->data;
    step->count = centers->shape[0];
}

static bool leaves_matrix(const char *stage) {
    static const char *const names[] = {"convert", "knn",  "svd",  "graph",  "leiden",
                                        "louvain", "umap", "tsne", "diffmap"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (strcmp(stage, names[i]) == 0)
            return true;
    return false;
}

static void add_stage(model_reader *reader, const json_t *stage) {
    const char *name = cv_text_at(stage, "stage");
    const char *group = cv_text_at(stage, "group");
    const json_t *parameters = json_object_get(stage, "parameters");
    cv_extend_list(reader->stages, sizeof reader->stages, name, 40);
    if (strcmp(name, "filter") == 0 || strcmp(name, "hvg") == 0) {
        add_selection(reader, group, "features");
    } else if (strcmp(name, "subset") == 0) {
        char number[16];
        if (*cv_text_at(parameters, "columns") &&
            snprintf(number, sizeof number, "%d", ++reader->subsets))
            add_selection(reader, "feature_selections", number);
    } else if (strcmp(name, "normalize") == 0) {
        add_normalize(reader, parameters);
    } else if (strcmp(name, "pca") == 0) {
        add_pca(reader, group);
    } else if (strcmp(name, "kmeans") == 0) {
        add_kmeans(reader, group);
    } else if (!leaves_matrix(name)) {
        cv_fail(
            &reader->backend->error, CV_BAD_INPUT,
            "%s was made with %.40s, but predict replays only filter, hvg, subset, normalize, pca "
            "and kmeans; make the model with those, and take the new rows through the rest first",
            reader->path, name);
    }
}

static void add_runs(model_reader *reader, const json_t *latest) {
    json_t *stages = json_array();
    const json_t *input = cv_gather_stages(latest, stages);
    int64_t columns = json_integer_value(json_array_get(json_object_get(input, "shape"), 1));
    const cv_names *names = &reader->model->labels.names;
    if (columns < 1 || columns > CV_MAX_DIMENSION || (names->count && names->count != columns))
        cv_fail(&reader->backend->error, CV_BAD_INPUT,
                "%s has %" PRId64 " feature names, but its provenance gives its input %" PRId64
                " columns; check it with 'cudaverse verify'",
                reader->path, names->count, columns);
    reader->model->columns = reader->columns = reader->span = columns;
    for (size_t i = 0; i < json_array_size(stages) && cv_ok(reader->backend); i++)
        add_stage(reader, json_array_get(stages, i));
    json_decref(stages);
}

void cv_load_model(cv_backend *backend, const cv_value *option, cv_model *model) {
    const cv_carried *carried = option->file->carried;
    model_reader reader = {
        .backend = backend, .path = option->path, .carried = carried, .model = model};
    const cv_labels *features = &carried->features;
    *model = (cv_model){.labels.names = features->ids.count ? features->ids : features->names};
    if (carried->input_features.count)
        model->labels.names = carried->input_features;
    json_t *run = json_loads(carried->provenance, 0, NULL);
    add_runs(&reader, run);
    json_decref(run);

    bool predicts = false;
    for (int i = 0; i < model->count; i++)
        predicts |= model->steps[i].kind >= CV_REPLAY_PCA;
    if (!predicts)
        cv_fail(&backend->error, CV_BAD_INPUT,
                "predict needs a model with pca or kmeans, but %s has only %s; add one of them to "
                "the chain that made it",
                option->path, reader.stages);
}
