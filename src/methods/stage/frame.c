#include "methods/stage/frame.h"

#include "base/alignment.h"

/* Labels become categories "1", "2", ..., as scanpy's clusterings are. Those that are too far
 * apart for that stay numbers. */
static void name_labels(const cv_array *labels, cv_frame_column *column, cv_arena *arena) {
    const int width = sizeof "2147483647";
    const int64_t count = labels->shape[0];
    const int32_t *values = labels->data;
    int32_t highest = 0;
    for (int64_t i = 0; i < count; i++)
        highest = (int32_t)cv_max(highest, values[i]);
    if (highest > count + UINT16_MAX)
        return;
    cv_names names = {highest + 1, cv_arena_alloc(arena, highest + 1, sizeof(int64_t)),
                      cv_arena_alloc(arena, highest + 1, width)};
    for (int32_t label = 0; names.offsets && names.text && label <= highest; label++) {
        /* There may be a label for every row, and snprintf would take ten times as long. */
        int64_t at = (int64_t)(label + 1) * width - 1;
        int32_t rest = label;
        do
            names.text[--at] = (char)('0' + rest % 10);
        while (rest /= 10);
        names.offsets[label] = at;
    }
    column->source = (cv_annotation){.values = {CV_CELLS_TEXT, names.count, .texts = names},
                                     .codes = labels->data};
    /* With places, the labels that no row has are dropped. */
    int32_t *all = column->places ? NULL : cv_arena_alloc(arena, count, sizeof *all);
    for (int32_t row = 0; all && row < count; row++)
        all[row] = row;
    if (all)
        column->places = all;
}

static cv_frame_column show_list(const cv_array *list, const int32_t *places, cv_arena *arena) {
    const bool is_real = list->type == CV_FLOAT64 || list->type == CV_FLOAT32;
    cv_frame_column column = {cv_key_of(list, arena),
                              {.values = {is_real ? CV_CELLS_REAL : CV_CELLS_SIGNED, list->shape[0],
                                          cv_type_size(list->type), .numbers = list->data}},
                              places,
                              .result = list};
    if (list->is_index && !list->refers_to.count && list->type == CV_INT32)
        name_labels(list, &column, arena);
    return column;
}

static cv_frame_column show_mask(const cv_array *kept, const cv_axis *axis, cv_arena *arena) {
    const int32_t *places = cv_align(&kept->axes[0], axis, arena).places;
    uint8_t *flags = cv_arena_alloc(arena, axis->count, sizeof *flags);
    for (int64_t i = 0; flags && i < axis->count; i++)
        flags[i] = cv_index_at(places, i) >= 0;
    return (cv_frame_column){kept->output->anndata_key,
                             {.values = {CV_CELLS_BOOLEAN, axis->count, 1, .numbers = flags}},
                             .result = kept};
}

const cv_frame_column *cv_find_column(const cv_frame *frame, const char *name) {
    for (int i = 0; i < frame->count; i++)
        if (strcmp(frame->columns[i].name, name) == 0)
            return &frame->columns[i];
    return NULL;
}

static const char *free_name(const cv_frame *frame, const char *name, const char *suffix,
                             cv_arena *arena) {
    while (!arena->error->status && cv_find_column(frame, name))
        name = cv_arena_format(arena, "%s%s", name, suffix);
    return name;
}

static void add_list(cv_frame *frame, cv_frame_column list, cv_arena *arena) {
    cv_frame_column *holder = (cv_frame_column *)cv_find_column(frame, list.name);
    if (holder && holder->is_added)
        return;
    if (holder && !holder->result)
        holder->name = free_name(frame, holder->name, "_input", arena);
    list.name = free_name(frame, list.name, "_", arena);
    frame->columns[frame->count++] = list;
}

static void add_lists(const cv_dataset *dataset, cv_side_of_matrix side, cv_frame *frame,
                      cv_arena *arena) {
    const cv_array *mask = side == CV_COLUMNS ? cv_column_mask(&dataset->results) : NULL;
    for (int i = 0; i < dataset->results.count && !arena->error->status; i++) {
        const cv_array *list = &dataset->results.items[i];
        if (list->rank != 1 || cv_is_in_group(list->path, CV_FEATURE_SELECTIONS))
            continue;
        const cv_alignment along = cv_align(&list->axes[0], &frame->axis, arena);
        /* Where both sides have the same entries, as after a cross product, the rows get it. */
        if (!along.related || (side == CV_COLUMNS && list != mask &&
                               cv_align(&list->axes[0], &dataset->current.axes[0], arena).related))
            continue;
        if (list == mask)
            add_list(frame, show_mask(list, &frame->axis, arena), arena);
        if (list != mask || !cv_own_key(list, arena))
            add_list(frame, show_list(list, along.places, arena), arena);
    }
}

static void add_annotations(const cv_dataset *dataset, cv_frame *frame, cv_arena *arena) {
    const cv_labels *labels = frame->axis.labels;
    for (int i = 0; labels && i < labels->annotation_count; i++) {
        cv_annotation column = labels->annotations[i];
        column.name = (char *)free_name(frame, column.name, "_input", arena);
        frame->columns[frame->count++] =
            (cv_frame_column){column.name, column, .places = frame->axis.subset};
    }
    for (int i = 0; i < dataset->annotations.count; i++) {
        const cv_placed_annotation *added = &dataset->annotations.items[i];
        const cv_alignment along = cv_align(&added->axis, &frame->axis, arena);
        if (!along.related)
            continue;
        const cv_frame_column *holder = cv_find_column(frame, added->column.name);
        frame->columns[holder ? holder - frame->columns : frame->count++] = (cv_frame_column){
            added->column.name, added->column, along.places, .is_added = !added->gives_way};
    }
    frame->annotation_count = frame->count;
}

cv_frame cv_frame_along(const cv_dataset *dataset, cv_side_of_matrix side, const cv_axis *axis,
                        cv_arena *arena) {
    const int most = (axis->labels ? axis->labels->annotation_count : 0) +
                     dataset->annotations.count + dataset->results.count + 1;
    cv_frame frame = {*axis, .columns = cv_arena_alloc(arena, most, sizeof *frame.columns)};
    if (frame.columns) {
        add_annotations(dataset, &frame, arena);
        add_lists(dataset, side, &frame, arena);
    }
    return arena->error->status ? (cv_frame){.axis = *axis} : frame;
}

cv_frame cv_frame_of(const cv_dataset *dataset, cv_side_of_matrix side, cv_arena *arena) {
    return cv_frame_along(dataset, side,
                          side == CV_ROWS ? &dataset->current.axes[0] : &dataset->genes, arena);
}

cv_annotation *cv_column_values(const cv_frame *frame, const cv_frame_column *column,
                                cv_arena *arena) {
    cv_annotation named = column->source;
    named.name = (char *)column->name;
    return cv_gathered_in(arena, &named, column->places, frame->axis.count);
}
