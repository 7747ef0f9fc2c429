#include "report/annotations.h"

#include "io/store/objects.h"
#include "io/tables/table.h"
#include "methods/stage/summary.h"

enum {
    PEEKED_TEXTS = 4096,
    MAX_KEYS = 8, /* annotations in one --by */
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

cv_loading cv_load_annotation(cv_contents *contents, const char *name, int64_t most_categories,
                              cv_annotation *column) {
    *column = (cv_annotation){0};
    const cv_stored_table obs = obs_of(contents);
    char path[CV_TREE_MAX_PATH];
    cv_tree_join(obs.path, name, path);
    if (contents->error->status || !cv_tree_exists(obs.file, path) ||
        (cv_tree_is_group(obs.file, path) &&
         cv_tree_describe(obs.file, path, "categories").count > most_categories) ||
        !cv_read_annotation(&obs, name, column))
        return CV_UNFIT;
    bool fits = !starts_with_many_texts(column, most_categories, contents->error);
    if (fits && (column->values.kind == CV_CELLS_TEXT || column->values.kind == CV_CELLS_BOOLEAN))
        fits = !cv_make_categorical(column, contents->rows, contents->error) &&
               column->values.count <= most_categories;
    if (fits &&
        (!contents->is_anndata || cv_is_as_written(&contents->record, path + (*path == '/'))))
        return CV_LOADED;
    cv_annotation_free(column);
    return fits ? CV_NOT_AS_WRITTEN : CV_UNFIT;
}

static void free_annotation(void *column) {
    cv_annotation_free(column);
}

const cv_annotation *cv_load_categories(cv_contents *contents, const char *name,
                                        int64_t most_categories) {
    cv_annotation *column = cv_arena_object(&contents->arena, sizeof *column, free_annotation);
    return column && *name &&
                   cv_load_annotation(contents, name, most_categories, column) == CV_LOADED &&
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

typedef struct {
    const cv_annotation *columns[MAX_KEYS];
    int count; /* 0 if one of them is lost */
} group_keys;

static group_keys load_keys(cv_contents *contents, const char *by) {
    group_keys keys = {.columns = {cv_load_categories(contents, by, CV_MAX_HISTOGRAMS)}};
    if (keys.columns[0])
        return (group_keys){{keys.columns[0]}, 1};
    for (; *by; by += *by == ',') {
        const int length = (int)strcspn(by, ",");
        const char *name = cv_arena_format(&contents->arena, "%.*s", length, by);
        if (keys.count == MAX_KEYS ||
            !(keys.columns[keys.count++] = cv_load_categories(contents, name, CV_MAX_HISTOGRAMS)))
            return (group_keys){0};
        by += length;
    }
    return keys;
}

/* The place of the row's group in `places`: -1 if it lacks a key, and `unlisted` for no match. A
 * group is named by its categories, with underscores between. */
static int64_t find_group(const group_keys *keys, int64_t row, const json_t *places,
                          int64_t unlisted) {
    char name[1024] = "";
    cv_cell_buffer spare;
    for (int i = 0; i < keys->count; i++) {
        const char *text = cv_annotation_text(keys->columns[i], row, &spare);
        if (!text)
            return -1;
        const size_t length = strlen(name);
        snprintf(name + length, sizeof name - length, "%s%s", i ? "_" : "", text);
    }
    const json_t *place = json_object_get(places, name);
    return place ? json_integer_value(place) : unlisted;
}

static bool repeats_keys(const group_keys *keys, int64_t row) {
    bool repeats = row > 0;
    for (int i = 0; repeats && i < keys->count; i++)
        repeats = keys->columns[i]->codes[row] == keys->columns[i]->codes[row - 1];
    return repeats;
}

int64_t *cv_count_groups(cv_contents *contents, const char *by, const cv_axis *groups) {
    cv_arena *arena = &contents->arena;
    const group_keys keys = load_keys(contents, by);
    json_t *places = cv_json_in(arena, json_object());
    int64_t *sizes = cv_arena_alloc(arena, groups->count + 1, sizeof *sizes);
    if (!keys.count || !sizes)
        return NULL;
    for (int64_t group = 0; group < groups->count; group++) {
        const char *name = cv_axis_name(groups, group);
        if (!name)
            name = cv_arena_format(arena, "%" PRId64,
                                   cv_axis_origin(groups, group) + contents->index_base);
        json_object_set_new_nocheck(places, name, json_integer(group));
    }
    for (int64_t row = 0, group = -1; row < contents->rows; row++) {
        group = repeats_keys(&keys, row) ? group : find_group(&keys, row, places, groups->count);
        if (group >= 0)
            sizes[group]++;
    }
    return sizes;
}

const char *cv_annotation_name(cv_contents *contents, const cv_found_array *labels) {
    return cv_key_of(&(cv_array){.path = (char *)labels->path + 1, .output = labels->output},
                     &contents->arena);
}
