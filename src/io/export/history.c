#include "io/export/history.h"

#include <string.h>

static const char *text_of(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static bool is_stage(const json_t *stage, const char *name) {
    return strcmp(text_of(stage, "stage"), name) == 0;
}

static bool only_changes_matrix(const json_t *stage) {
    return !*text_of(stage, "group") && !is_stage(stage, "convert");
}

static void gather(const json_t *command, cv_history *history) {
    const json_t *input = json_array_get(json_object_get(command, "inputs"), 0);
    const json_t *earlier = json_object_get(input, "provenance");
    if (json_is_object(earlier))
        gather(earlier, history);
    else
        history->format = text_of(input, "format");
    json_array_extend(history->stages, json_object_get(command, "stages"));
}

cv_history cv_history_read(const char *provenance) {
    cv_history history = {.root = json_loads(provenance, 0, NULL), .stages = json_array()};
    gather(history.root, &history);
    return history;
}

void cv_history_free(cv_history *history) {
    json_decref(history->stages);
    json_decref(history->root);
}

const char *cv_history_parameter(const cv_history *history, const char *group, const char *name) {
    for (size_t i = json_array_size(history->stages); i > 0; i--) {
        const json_t *stage = json_array_get(history->stages, i - 1);
        if (strcmp(text_of(stage, "group"), group) == 0)
            return json_string_value(json_object_get(json_object_get(stage, "parameters"), name));
    }
    return NULL;
}

bool cv_history_changed_scores(const cv_history *history, const char *group) {
    bool has_scores = false;
    bool changed = false;
    for (size_t i = 0; i < json_array_size(history->stages); i++) {
        const json_t *stage = json_array_get(history->stages, i);
        if (strcmp(text_of(stage, "group"), group) == 0)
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
