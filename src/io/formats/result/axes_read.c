/* The axes of a stored result, with the relations that they had in the run that wrote it. */
#include <stdlib.h>

#include "io/formats/result/layout.h"

typedef struct {
    cv_axis axis;
    int64_t source;
    int32_t *index;   /* as stored but from 0, until it becomes `labels.origins` or the subset */
    cv_labels labels; /* empty unless this axis is a base, which others may select from */
    bool is_linked;
} stored_axis;

struct cv_axis_table {
    int count;
    stored_axis axes[];
};

static cv_status refuse_axis(const cv_tree *file, int axis) {
    return cv_refuse(file->source,
                     "/%s does not fit its labels; check the file with 'cudaverse verify'",
                     cv_axis_path(axis).text);
}

cv_status cv_read_axis_names(cv_tree *file, int64_t axis, int64_t count, cv_labels *labels) {
    cv_names *const kinds[] = {[CV_LABEL_NAMES] = &labels->names,
                               [CV_LABEL_IDS] = &labels->ids,
                               [CV_LABEL_SYMBOLS] = &labels->symbols};
    const cv_error *error = file->source->error;
    for (int kind = 0; axis > CV_NO_AXIS && kind < CV_LABEL_INDEX && !error->status; kind++)
        cv_tree_read_names(file, cv_label_path((int)axis, kind).text, count, kinds[kind]);
    return error->status;
}

static cv_status read_index(cv_tree *file, int axis, int index_base, stored_axis *stored) {
    const cv_short_text path = cv_label_path(axis, CV_LABEL_INDEX);
    if (cv_tree_numeric_rank(file, path.text) != 1)
        return CV_OK;
    cv_bounds bounds = {.low = index_base, .high = CV_MAX_DIMENSION};
    int64_t count = 0;
    stored->index = cv_tree_read_numbers(file, path.text, CV_INT32, &bounds, &count);
    if (count != stored->axis.count || bounds.position >= 0)
        return refuse_axis(file, axis);
    for (int64_t i = 0; i < count; i++)
        stored->index[i] -= index_base;
    return file->source->error->status;
}

static cv_status read_axis(cv_tree *file, int axis, int index_base, stored_axis *stored) {
    const cv_short_text path = cv_axis_path(axis);
    char word[CV_TREE_MAX_PATH];
    int64_t count = 0;
    if (!cv_tree_text_attribute(file, path.text, CV_AXIS_WORD, word) ||
        !cv_tree_integer_attribute(file, path.text, CV_AXIS_COUNT, 1, &count) ||
        !cv_tree_integer_attribute(file, path.text, CV_AXIS_SOURCE, 1, &stored->source) ||
        count < 1 || count > CV_MAX_DIMENSION)
        return refuse_axis(file, axis);
    stored->axis = cv_numbered_axis(word, count);
    return read_index(file, axis, index_base, stored);
}

/* Turns the origins of `stored` into places in `base`, if that has them all. */
static bool select_from(const stored_axis *base, stored_axis *stored, cv_error *error) {
    const int64_t count = stored->axis.count;
    int64_t end = 0;
    for (int64_t i = 0; i < count; i++)
        end = cv_max(end, stored->index[i] + 1);
    if (!base->labels.origins)
        return end <= base->axis.count;
    int32_t *places = cv_host_zeroed(end + 1, sizeof *places, error); /* from 1 */
    for (int64_t i = 0; places && i < base->axis.count; i++)
        places[cv_min(base->labels.origins[i], end)] = (int32_t)i + 1;
    bool has_all = places;
    for (int64_t i = 0; has_all && i < count; i++)
        has_all = places[stored->index[i]] > 0;
    for (int64_t i = 0; has_all && i < count; i++)
        stored->index[i] = places[stored->index[i]] - 1;
    free(places);
    return has_all;
}

static bool is_whole_of(const stored_axis *base, const stored_axis *stored) {
    const int32_t *origins = base->labels.origins;
    return base->axis.count == stored->axis.count && !origins == !stored->index &&
           (!origins || memcmp(origins, stored->index, base->axis.count * sizeof *origins) == 0);
}

/* Makes the axis a selection from a base of the same source, or else a base itself. */
static cv_status link_to_base(cv_tree *file, cv_axis_table *table, int position) {
    stored_axis *stored = &table->axes[position];
    stored->is_linked = true;
    stored->axis.subset = stored->index;
    if (!stored->source)
        return CV_OK;
    for (const stored_axis *base = table->axes; base < table->axes + table->count; base++) {
        if (base->source != stored->source || base->axis.labels != &base->labels)
            continue;
        const bool is_whole = is_whole_of(base, stored);
        if (is_whole || (stored->index && select_from(base, stored, file->source->error))) {
            stored->axis.subset = is_whole ? NULL : stored->index;
            stored->axis.labels = &base->labels;
            return CV_OK;
        }
    }
    stored->labels.origins = stored->index;
    stored->axis.subset = stored->index = NULL;
    stored->axis.labels = &stored->labels;
    return cv_read_axis_names(file, position + 1, stored->axis.count, &stored->labels);
}

/* Whole sides come first, then the longer selections, since shorter ones select from those. */
static int next_to_link(const cv_axis_table *table) {
    int next = -1;
    int64_t longest = 0;
    for (int i = 0; i < table->count; i++) {
        const stored_axis *stored = &table->axes[i];
        const int64_t length = stored->index ? stored->axis.count : INT64_MAX;
        if (!stored->is_linked && length > longest) {
            next = i;
            longest = length;
        }
    }
    return next;
}

static void free_table(void *object) {
    cv_axis_table *table = object;
    for (int i = 0; i < table->count; i++) {
        free(table->axes[i].index);
        cv_labels_free(&table->axes[i].labels);
    }
}

const cv_axis_table *cv_read_axis_table(cv_tree *file, int index_base, cv_arena *arena) {
    const cv_error *error = file->source->error;
    int count = 0;
    while (cv_tree_is_group(file, cv_axis_path(count + 1).text))
        count++;
    if (count < CV_FEATURE_AXIS)
        refuse_axis(file, count + 1);
    cv_axis_table *table =
        cv_arena_object(arena, sizeof *table + count * sizeof(stored_axis), free_table);
    if (!table)
        return NULL;
    table->count = count;
    for (int i = 0; i < count && !error->status; i++)
        read_axis(file, i + 1, index_base, &table->axes[i]);
    for (int next = 0; !error->status && (next = next_to_link(table)) >= 0;)
        link_to_base(file, table, next);
    return error->status ? NULL : table;
}

cv_axis cv_axis_at(const cv_axis_table *table, int64_t axis) {
    return axis > CV_NO_AXIS && axis <= table->count ? table->axes[axis - 1].axis : (cv_axis){0};
}

void cv_read_axis_numbers(const cv_tree *file, const char *path, int64_t axes[CV_AXES_PER_ARRAY]) {
    if (!cv_tree_integer_attribute(file, path, CV_AXES, CV_AXES_PER_ARRAY, axes))
        memset(axes, 0, CV_AXES_PER_ARRAY * sizeof *axes);
}

cv_status cv_copy_origins(const cv_axis *axis, cv_labels *labels, cv_error *error) {
    if (!axis->labels || !cv_axis_is_selected(axis))
        return CV_OK;
    labels->origins = cv_host_alloc(axis->count, sizeof *labels->origins, error);
    for (int64_t i = 0; labels->origins && i < axis->count; i++)
        labels->origins[i] = (int32_t)cv_axis_origin(axis, i);
    return error->status;
}
