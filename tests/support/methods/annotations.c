#include "support/methods/annotations.h"

#include <stdio.h>

#include "support/methods/harness.h"

static cv_annotation *add_copy(cv_labels *labels, const cv_annotation *column) {
    cv_error error = {0};
    cv_annotation copy;
    cv_gather_annotation(column, NULL, column->values.count, &copy, &error);
    assert_int_equal(cv_add_annotation(labels, &copy, &error), CV_OK);
    return &labels->annotations[labels->annotation_count - 1];
}

cv_annotation *add_texts(cv_labels *labels, const char *name, const char *texts) {
    cv_names names = {.text = strdup(texts),
                      .offsets = allocate((int64_t)strlen(texts), sizeof(int64_t))};
    uint8_t *missing = allocate((int64_t)strlen(texts), 1);
    for (char *rest = names.text, *text; (text = strsep(&rest, "|"));) {
        missing[names.count] = strcmp(text, "?") == 0;
        names.offsets[names.count++] = text - names.text;
    }
    cv_annotation *added =
        add_copy(labels, &(cv_annotation){(char *)name,
                                          {CV_CELLS_TEXT, names.count, .texts = names},
                                          .missing = missing});
    cv_names_free(&names);
    free(missing);
    return added;
}

cv_annotation *add_categories(cv_labels *labels, const char *name, const char *texts) {
    cv_annotation *column = add_texts(labels, name, texts);
    assert_int_equal(cv_make_categorical(column, column->values.count, &(cv_error){0}), CV_OK);
    return column;
}

cv_annotation *add_numbers(cv_labels *labels, const char *name, cv_cell_values values) {
    return add_copy(labels, &(cv_annotation){(char *)name, .values = values});
}

void assert_annotation(const cv_annotation *column, int64_t count, const char *texts) {
    char found[512] = "";
    assert_non_null(column);
    for (int64_t entry = 0; entry < count; entry++) {
        cv_cell_buffer spare;
        const char *text = cv_annotation_text(column, entry, &spare);
        snprintf(found + strlen(found), sizeof found - strlen(found), "%s%s", entry ? "|" : "",
                 text ? text : "?");
    }
    assert_string_equal(found, texts);
}
