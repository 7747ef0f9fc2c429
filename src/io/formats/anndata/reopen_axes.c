/* The axes that a record lists, with their labels. */
#include <stdlib.h>

#include "base/annotation.h"
#include "io/formats/anndata/reopen.h"

cv_status cv_read_name_bytes(const cv_record *record, const char *path, int64_t count,
                             cv_names *names) {
    cv_error *error = record->arena->error;
    if (!cv_tree_is_dataset(record->file, path))
        return error->status;
    cv_tree_dataset bytes;
    char *text = NULL;
    if (!cv_tree_dataset_open(record->file, path, NULL, &bytes) &&
        (text = names->text = cv_host_zeroed(bytes.count + 1, 1, error)))
        cv_tree_dataset_read(&bytes, H5T_NATIVE_UINT8, text);
    int64_t room = 0;
    for (int64_t at = 0; text && at < bytes.count && !error->status;
         at += (int64_t)strlen(text + at) + 1)
        if (!cv_grow(&names->offsets, &room, names->count + 1, sizeof at, error))
            names->offsets[names->count++] = at;
    cv_tree_dataset_close(&bytes);
    return count >= 0 && names->count != count ? cv_refuse_record(record) : error->status;
}

/* NULL if there is no such dataset. The caller frees them. */
static int32_t *read_places(const cv_record *record, const char *path, int64_t count, int64_t end) {
    if (!cv_tree_is_dataset(record->file, path))
        return NULL;
    cv_bounds bounds = {.high = (double)(end - 1)};
    int64_t found = 0;
    int32_t *places = cv_tree_read_numbers(record->file, path, CV_INT32, &bounds, &found);
    if (found != count || bounds.position >= 0)
        cv_refuse_record(record);
    return places;
}

static int64_t count_of(const json_t *entry) {
    return json_integer_value(json_object_get(entry, "count"));
}

static const json_t *set_at(const cv_record *record, json_int_t number) {
    return json_array_get(json_object_get(record->contents, "labels"), number - 1);
}

static cv_status read_label_set(const cv_record *record, int number, cv_labels *labels) {
    cv_arena *arena = record->arena;
    const int64_t count = count_of(set_at(record, number));
    const char *group = cv_arena_format(arena, CV_RECORD "/labels/%d", number);
    cv_names *const kinds[] = {&labels->names, &labels->ids, &labels->symbols};
    for (int kind = 0; kind < CV_KINDS_OF_NAMES && !arena->error->status; kind++)
        cv_read_name_bytes(record, cv_arena_format(arena, "%s/%s", group, cv_kinds_of_names[kind]),
                           count, kinds[kind]);
    labels->origins =
        read_places(record, cv_arena_format(arena, "%s/origins", group), count, CV_MAX_DIMENSION);
    return arena->error->status;
}

/* Rows whose index has changed are left without those names. */
static void add_index_of_obs(const cv_record *record, cv_labels *labels) {
    const json_t *set = set_at(record, CV_OBS_LABELS);
    const cv_stored_table obs = cv_stored_table_at(record->file, "obs", NULL, count_of(set));
    cv_names *const kinds[] = {&labels->names, &labels->ids, &labels->symbols};
    for (int kind = 0; kind < CV_KINDS_OF_NAMES; kind++)
        if (!kinds[kind]->count && json_object_get(set, cv_kinds_of_names[kind]) &&
            cv_is_as_written(record, CV_OBS_INDEX))
            cv_read_name_column(&obs, (const char *[]){"_index", NULL}, kinds[kind]);
}

static void free_places(void *holder) {
    free(*(int32_t **)holder);
}

static cv_axis read_axis(const cv_record *record, int number, cv_labels *const *sets) {
    const json_t *entry = json_array_get(json_object_get(record->contents, "axes"), number - 1);
    const json_int_t set = json_integer_value(json_object_get(entry, "labels"));
    const int64_t count = count_of(entry);
    int32_t **subset = (int32_t **)cv_arena_object(record->arena, sizeof *subset, free_places);
    if (!subset || count < 0 || count > CV_MAX_DIMENSION || (set && !set_at(record, set))) {
        cv_refuse_record(record);
        return (cv_axis){0};
    }
    const int64_t end = set ? count_of(set_at(record, set)) : CV_MAX_DIMENSION;
    cv_axis axis = cv_file_axis(cv_text_at(entry, "word"), count, set ? sets[set - 1] : NULL);
    axis.subset = *subset = read_places(
        record, cv_arena_format(record->arena, CV_RECORD "/axes/%d", number), count, end);
    if (set && !axis.subset && count != end)
        cv_refuse_record(record);
    return axis;
}

const cv_axis *cv_read_axes(const cv_record *record) {
    cv_arena *arena = record->arena;
    const int set_count = (int)json_array_size(json_object_get(record->contents, "labels"));
    const int count = (int)json_array_size(json_object_get(record->contents, "axes"));
    if (count < CV_AXIS_OF_VAR || set_count < CV_OBS_LABELS)
        cv_refuse_record(record);
    cv_labels **sets = (cv_labels **)cv_arena_alloc(arena, set_count, sizeof(cv_labels *));
    cv_axis *axes = cv_arena_alloc(arena, count + 1, sizeof *axes);
    for (int i = 0; i < set_count && !arena->error->status; i++) {
        if (count_of(set_at(record, i + 1)) < 0)
            cv_refuse_record(record);
        if ((sets[i] = cv_labels_in(arena)))
            read_label_set(record, i + 1, sets[i]);
    }
    for (int number = 1; number <= count && !arena->error->status; number++)
        axes[number] = read_axis(record, number, sets);
    if (!arena->error->status && sets[CV_OBS_LABELS - 1])
        add_index_of_obs(record, sets[CV_OBS_LABELS - 1]);
    return arena->error->status ? NULL : axes;
}
