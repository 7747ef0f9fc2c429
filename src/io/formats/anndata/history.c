#include "io/formats/anndata/history.h"

#include <string.h>

#include "methods/stage/history.h"

static bool is_stage(const json_t *stage, const char *name) {
    return strcmp(cv_text_at(stage, "stage"), name) == 0;
}

static bool only_changes_matrix(const json_t *stage) {
    return !*cv_text_at(stage, "group") && !is_stage(stage, "convert");
}

cv_history cv_history_read(const char *provenance) {
    cv_history history = {.root = json_loads(provenance, 0, NULL), .stages = json_array()};
    history.format = cv_text_at(cv_gather_stages(history.root, history.stages), "format");
    return history;
}

void cv_history_free(cv_history *history) {
    json_decref(history->stages);
    json_decref(history->root);
}

static const json_t *find_writer(const json_t *stages, const char *group) {
    for (size_t i = json_array_size(stages); i > 0; i--)
        if (strcmp(cv_text_at(json_array_get(stages, i - 1), "group"), group) == 0)
            return json_array_get(stages, i - 1);
    return NULL;
}

json_t *cv_history_parameters(const cv_history *history, const char *group) {
    return json_object_get(find_writer(history->stages, group), "parameters");
}

const json_t *cv_history_seed(const cv_history *history, const char *group) {
    const json_t *run = history->root;
    while (run && !find_writer(json_object_get(run, "stages"), group))
        run = json_object_get(json_array_get(json_object_get(run, "inputs"), 0), "provenance");
    return json_object_get(run, "seed");
}

bool cv_history_changed_scores(const cv_history *history, const char *group) {
    bool has_scores = false;
    bool changed = false;
    for (size_t i = 0; i < json_array_size(history->stages); i++) {
        const json_t *stage = json_array_get(history->stages, i);
        if (strcmp(cv_text_at(stage, "group"), group) == 0)
            break;
        const bool scores = is_stage(stage, "pca") || is_stage(stage, "predict");
        changed = !scores && (changed || (has_scores && only_changes_matrix(stage)));
        has_scores |= scores;
    }
    return changed;
}

bool cv_history_took_log(const cv_history *history) {
    for (size_t i = 0; i < json_array_size(history->stages); i++) {
        const json_t *stage = json_array_get(history->stages, i);
        if (is_stage(stage, "hvg") || is_stage(stage, "pca"))
            break;
        if (json_is_true(json_object_get(json_object_get(stage, "parameters"), "log1p")))
            return true;
    }
    return false;
}

bool cv_history_ends_with_hvg(const cv_history *history) {
    bool selected = false;
    for (size_t i = 0; i < json_array_size(history->stages); i++) {
        const json_t *stage = json_array_get(history->stages, i);
        if (is_stage(stage, "hvg"))
            selected = true;
        else if (selected && only_changes_matrix(stage))
            return false;
    }
    return selected;
}
