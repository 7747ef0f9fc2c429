#include "report/annotations.h"

#include "io/store/objects.h"
#include "io/tables/table.h"

enum {
    PEEKED_TEXTS = 4096
};

static cv_stored_table obs_of(cv_contents *contents) {
    const bool is_marked = !contents->is_anndata && cv_lies_in_frame(&contents->file, "_obs");
    return cv_stored_table_at(&contents->file, "", is_marked ? "_obs" : "obs", contents->rows);
}

static void free_names(void *names) {
    cv_names_free(names);
}

const cv_names *cv_list_annotations(cv_contents *contents) {
    static const cv_names none = {0};
    cv_names *names = cv_arena_object(&contents->arena, sizeof *names, free_names);
    const cv_stored_table obs = obs_of(contents);
    if (names && cv_tree_attribute_is(obs.file, obs.path, "encoding-type", CV_FRAME_ENCODING))
        cv_tree_texts_attribute(obs.file, obs.path, CV_COLUMN_ORDER, names);
    return names ? names : &none;
}

/* So that a column of barcodes is not sorted only to be left out. */
static bool starts_with_many_texts(const cv_annotation *column, int64_t most, cv_error *error) {
    if (column->codes || column->values.kind != CV_CELLS_TEXT)
        return false;
    const int64_t count = cv_min(column->values.count, PEEKED_TEXTS);
    cv_annotation start = {0};
    const bool has_many = !cv_gather_annotation(column, NULL, count, &start, error) &&
                          !cv_make_categorical(&start, count, error) && start.values.count > most;
    cv_annotation_free(&start);
    return has_many;
}

bool cv_load_annotation(cv_contents *contents, const char *name, int64_t most_categories,
                        cv_annotation *column) {
    *column = (cv_annotation){0};
    const cv_stored_table obs = obs_of(contents);
    char path[CV_TREE_MAX_PATH];
    cv_tree_join(obs.path, name, path);
    if (contents->error->status || !cv_tree_exists(obs.file, path) ||
        (cv_tree_is_group(obs.file, path) &&
         cv_tree_describe(obs.file, path, "categories").count > most_categories) ||
        !cv_read_annotation(&obs, name, column))
        return false;
    bool fits = !starts_with_many_texts(column, most_categories, contents->error);
    if (fits && (column->values.kind == CV_CELLS_TEXT || column->values.kind == CV_CELLS_BOOLEAN))
        fits = !cv_make_categorical(column, contents->rows, contents->error) &&
               column->values.count <= most_categories;
    if (fits &&
        (!contents->is_anndata || cv_is_as_written(&contents->record, path + (*path == '/'))))
        return true;
    cv_annotation_free(column);
    return false;
}

static void free_annotation(void *column) {
    cv_annotation_free(column);
}

const cv_annotation *cv_load_categories(cv_contents *contents, const char *name,
                                        int64_t most_categories) {
    cv_annotation *column = cv_arena_object(&contents->arena, sizeof *column, free_annotation);
    return column && *name && cv_load_annotation(contents, name, most_categories, column) &&
                   !cv_make_categorical(column, contents->rows, contents->error) &&
                   column->values.count <= most_categories
               ? column
               : NULL;
}

int64_t *cv_count_categories(cv_contents *contents, const cv_annotation *column) {
    int64_t *sizes = cv_arena_alloc(&contents->arena, column->values.count + 1, sizeof *sizes);
    for (int64_t row = 0; sizes && row < contents->rows; row++)
        if (column->codes[row] >= 0)
            sizes[column->codes[row]]++;
    return sizes;
}

const char *cv_annotation_name(cv_contents *contents, const cv_found_array *labels) {
    return cv_key_of(&(cv_array){.path = (char *)labels->path + 1, .output = labels->output},
                     &contents->arena);
}
