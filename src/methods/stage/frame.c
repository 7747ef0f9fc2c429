#include "methods/stage/frame.h"

#include "base/alignment.h"

enum {
    NAMES_WORTH_THREADS = 1 << 16
};

/* There may be a label for every row, and snprintf would take ten times as long. */
static cv_names spell_numbers(const int32_t *numbers, int64_t count, cv_arena *arena) {
    const int width = sizeof "2147483647";
    cv_names names = {count, cv_arena_alloc(arena, count, sizeof(int64_t)),
                      cv_arena_alloc(arena, count, width)};
    if (!names.offsets || !names.text)
        return (cv_names){0};
#pragma omp parallel for if (count > NAMES_WORTH_THREADS)
    for (int64_t i = 0; i < count; i++) {
        int64_t at = (i + 1) * width - 1;
        int32_t rest = numbers[i];
        do
            names.text[--at] = (char)('0' + rest % 10);
        while (rest /= 10);
        names.offsets[i] = at;
    }
    return names;
}

/* The labels that the frame's `count` entries have become categories "1", "2", ..., as scanpy's
 * clusterings are. Those that are too far apart for that stay numbers. */
static void name_labels(const cv_array *labels, int64_t count, cv_frame_column *column,
                        cv_arena *arena) {
    const int32_t *values = labels->data;
    int32_t highest = 0;
    for (int64_t i = 0; i < labels->shape[0]; i++)
        highest = (int32_t)cv_max(highest, values[i]);
    if (highest > labels->shape[0] + UINT16_MAX)
        return;
    int32_t *codes = cv_arena_alloc(arena, count, sizeof *codes);
    int32_t *code_of = cv_arena_alloc(arena, highest + INT64_C(1), sizeof *code_of);
    int32_t *used = cv_arena_alloc(arena, cv_min(highest + INT64_C(1), count), sizeof *used);
    if (!codes || !code_of || !used)
        return;
    for (int64_t i = 0; i < count; i++) {
        const int64_t place = cv_index_at(column->places, i);
        if ((codes[i] = place < 0 ? -1 : values[place]) >= 0)
            code_of[codes[i]] = 1;
    }
    int32_t categories = 0;
    for (int64_t label = 0; label <= highest; label++)
        if (code_of[label])
            used[code_of[label] = categories++] = (int32_t)label;
    for (int64_t i = 0; i < count; i++)
        codes[i] = codes[i] < 0 ? -1 : code_of[codes[i]];
    column->places = NULL;
    column->source = (cv_annotation){
        .values = {CV_CELLS_TEXT, categories, .texts = spell_numbers(used, categories, arena)},
        .codes = codes};
}

static cv_cell_values as_booleans(const cv_array *list, cv_arena *arena) {
    uint8_t *flags = cv_arena_alloc(arena, list->shape[0], sizeof *flags);
    for (int64_t i = 0; flags && i < list->shape[0]; i++)
        flags[i] = ((const int32_t *)list->data)[i] != 0;
    return (cv_cell_values){CV_CELLS_BOOLEAN, list->shape[0], 1, .numbers = flags};
}

static cv_frame_column show_list(const cv_array *list, const int32_t *places, int64_t count,
                                 cv_arena *arena) {
    const bool is_real = list->type == CV_FLOAT64 || list->type == CV_FLOAT32;
    cv_frame_column column = {cv_key_of(list, arena),
                              {.values = {is_real ? CV_CELLS_REAL : CV_CELLS_SIGNED, list->shape[0],
                                          cv_type_size(list->type), .numbers = list->data}},
                              places,
                              .result = list};
    if (list->is_index && !list->refers_to.count && list->type == CV_INT32)
        name_labels(list, count, &column, arena);
    if (list->output && list->output->is_boolean && list->type == CV_INT32 && list->data)
        column.source.values = as_booleans(list, arena);
    return column;
}

cv_frame_column cv_column_of_list(const cv_array *list, cv_arena *arena) {
    return show_list(list, NULL, list->shape[0], arena);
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

static bool has_same_fixed_key(const cv_array *a, const cv_array *b) {
    const char *key = a->output ? a->output->anndata_key : NULL;
    return key && b->output && b->output->anndata_key && !strchr(key, '*') &&
           strcmp(key, b->output->anndata_key) == 0;
}

static void add_list(cv_frame *frame, cv_frame_column list, cv_arena *arena) {
    cv_frame_column *holder = (cv_frame_column *)cv_find_column(frame, list.name);
    if (holder && holder->is_added)
        return;
    if (holder && !holder->result)
        holder->name = free_name(frame, holder->name, "_input", arena);
    else if (holder && has_same_fixed_key(holder->result, list.result))
        holder->name = free_name(frame, cv_plain_key(holder->result, arena), "_", arena);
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
            add_list(frame, show_list(list, along.places, frame->axis.count, arena), arena);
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

const cv_annotation *cv_column_view(const cv_frame *frame, const cv_frame_column *column,
                                    cv_arena *arena) {
    const cv_annotation *source = &column->source;
    const bool needs_nans = source->missing && source->values.kind == CV_CELLS_REAL;
    return column->places || needs_nans ? cv_column_values(frame, column, arena) : source;
}
