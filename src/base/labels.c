#include "base/labels.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void cv_names_free(cv_names *names) {
    free(names->offsets);
    free(names->text);
    *names = (cv_names){0};
}

void cv_annotation_free(cv_annotation *annotation) {
    free(annotation->name);
    free(annotation->values.numbers);
    cv_names_free(&annotation->values.texts);
    free(annotation->codes);
    free(annotation->missing);
    *annotation = (cv_annotation){0};
}

void cv_labels_free(cv_labels *labels) {
    cv_names_free(&labels->names);
    cv_names_free(&labels->ids);
    cv_names_free(&labels->symbols);
    free(labels->origins);
    for (int i = 0; i < labels->annotation_count; i++)
        cv_annotation_free(&labels->annotations[i]);
    free(labels->annotations);
    *labels = (cv_labels){0};
}

cv_axis cv_file_axis(const char *word, int64_t count, const cv_labels *labels) {
    cv_axis axis = {.count = count, .labels = labels};
    snprintf(axis.word, sizeof axis.word, "%s", word);
    return axis;
}

cv_axis cv_numbered_axis(const char *word, int64_t count) {
    return cv_file_axis(word, count, NULL);
}

bool cv_same_axis(const cv_axis *a, const cv_axis *b) {
    return a->count == b->count && a->labels == b->labels && a->subset == b->subset &&
           (a->labels || strcmp(a->word, b->word) == 0);
}

bool cv_has_name(const cv_names *names, const char *name) {
    for (int64_t i = 0; i < names->count; i++)
        if (strcmp(cv_name_at(names, i), name) == 0)
            return true;
    return false;
}

bool cv_same_entries(const cv_axis *a, const cv_axis *b) {
    bool same = a->count == b->count && a->labels == b->labels && strcmp(a->word, b->word) == 0 &&
                cv_axis_is_selected(a) == cv_axis_is_selected(b);
    for (int64_t i = 0; same && a->subset != b->subset && i < a->count; i++)
        same = cv_axis_index(a, i) == cv_axis_index(b, i);
    return same;
}

static const char *text_of(const cv_axis *axis, const cv_names *preferred, int64_t entry) {
    const cv_names *names = preferred->count ? preferred : &axis->labels->names;
    return names->count ? cv_name_at(names, cv_axis_index(axis, entry)) : NULL;
}

const char *cv_axis_name(const cv_axis *axis, int64_t entry) {
    return axis->labels ? text_of(axis, &axis->labels->names, entry) : NULL;
}

const char *cv_axis_id(const cv_axis *axis, int64_t entry) {
    return axis->labels ? text_of(axis, &axis->labels->ids, entry) : NULL;
}

const char *cv_axis_symbol(const cv_axis *axis, int64_t entry) {
    return axis->labels ? text_of(axis, &axis->labels->symbols, entry) : NULL;
}

bool cv_axis_is_selected(const cv_axis *axis) {
    return axis->subset || (axis->labels && axis->labels->origins);
}

int64_t cv_axis_origin(const cv_axis *axis, int64_t entry) {
    int64_t index = cv_axis_index(axis, entry);
    return axis->labels && axis->labels->origins ? axis->labels->origins[index] : index;
}

int32_t *cv_list_origins(const cv_axis *axis, int index_base, cv_error *error) {
    int32_t *origins = cv_host_alloc(axis->count, sizeof *origins, error);
    for (int64_t i = 0; origins && i < axis->count; i++)
        origins[i] = (int32_t)cv_axis_origin(axis, i) + index_base;
    return origins;
}

cv_status cv_append_name(cv_name_list *list, const char *text, size_t length, cv_error *error) {
    cv_names *names = &list->names;
    const int64_t start = list->text_used;
    if (cv_grow(&names->offsets, &list->offsets_room, names->count + 1, sizeof(int64_t), error) ||
        cv_grow(&names->text, &list->text_room, start + (int64_t)length + 1, 1, error))
        return CV_NO_MEMORY;
    memcpy(names->text + start, text, length);
    names->text[start + length] = '\0';
    names->offsets[names->count++] = start;
    list->text_used += (int64_t)length + 1;
    return CV_OK;
}

void cv_keep_names(cv_names *names, const int32_t *places) {
    int64_t kept = 0;
    for (int64_t i = 0; i < names->count; i++)
        if (places[i] >= 0)
            names->offsets[kept++] = names->offsets[i];
    names->count = kept;
}
