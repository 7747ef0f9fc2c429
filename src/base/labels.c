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

const char *cv_axis_name(const cv_axis *axis, int64_t entry) {
    if (!axis->labels || !axis->labels->names.count)
        return NULL;
    return cv_name_at(&axis->labels->names, cv_axis_index(axis, entry));
}

const char *cv_axis_id(const cv_axis *axis, int64_t entry) {
    if (!axis->labels || !axis->labels->ids.count)
        return cv_axis_name(axis, entry);
    return cv_name_at(&axis->labels->ids, cv_axis_index(axis, entry));
}

const char *cv_axis_symbol(const cv_axis *axis, int64_t entry) {
    if (!axis->labels || !axis->labels->symbols.count)
        return cv_axis_name(axis, entry);
    return cv_name_at(&axis->labels->symbols, cv_axis_index(axis, entry));
}

bool cv_axis_is_selected(const cv_axis *axis) {
    return axis->subset || (axis->labels && axis->labels->origins);
}

int64_t cv_axis_origin(const cv_axis *axis, int64_t entry) {
    int64_t index = cv_axis_index(axis, entry);
    return axis->labels && axis->labels->origins ? axis->labels->origins[index] : index;
}
