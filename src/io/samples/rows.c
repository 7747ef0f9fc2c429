/* The names and annotations of the stacked rows: the samples' own, and then what the sheet says. */
#include <stdlib.h>

#include "base/column_types.h"
#include "io/samples/list.h"
#include "io/samples/uniting.h"
#include "io/text/number.h"

static bool any_has_names(const cv_sample_list *samples) {
    for (int i = 0; i < samples->count; i++)
        if (samples->items[i].input.rows.names.count)
            return true;
    return false;
}

/* Among rows with names, one without goes by its number in its sample. */
static void name_rows(const cv_sample_list *samples, cv_labels *rows, cv_error *error) {
    int64_t room = 0;
    for (const cv_sample_file *sample = samples->items; sample < samples->items + samples->count;
         sample++) {
        const cv_names *own = &sample->input.rows.names;
        room += sample->input.matrix.rows * (int64_t)(strlen(sample->name) + 2);
        for (int64_t row = 0; row < sample->input.matrix.rows; row++)
            room += own->count ? (int64_t)strlen(cv_name_at(own, row)) : CV_NUMBER_ROOM;
    }
    cv_names *names = &rows->names;
    names->offsets = cv_host_alloc(samples->rows, sizeof *names->offsets, error);
    char *end = names->text = cv_host_alloc(room, 1, error);
    for (int i = 0; i < samples->count && !error->status; i++) {
        const cv_sample_file *sample = &samples->items[i];
        const cv_names *own = &sample->input.rows.names;
        for (int64_t row = 0; row < sample->input.matrix.rows; row++) {
            names->offsets[names->count++] = end - names->text;
            end = stpcpy(stpcpy(end, sample->name), "_");
            end = own->count ? stpcpy(end, cv_name_at(own, row)) : cv_format_integer(end, row + 1);
            *end++ = '\0';
        }
    }
}

static void unite_own(const cv_sample_list *samples, cv_column_piece *pieces, cv_labels *rows,
                      cv_error *error) {
    for (int first = 0; first < samples->count; first++) {
        const cv_labels *own = &samples->items[first].input.rows;
        for (int k = 0; k < own->annotation_count && !error->status; k++) {
            const char *name = own->annotations[k].name;
            if (cv_find_annotation(rows, name))
                continue;
            for (int i = 0; i < samples->count; i++)
                pieces[i].column = cv_find_annotation(&samples->items[i].input.rows, name);
            cv_annotation united;
            cv_unite_annotations(name, pieces, samples->count, &united, error);
            cv_add_annotation(rows, &united, error);
        }
    }
}

/* Takes the column over. One of the samples' own with that name becomes NAME_input, unless it says
 * nothing else. */
static void add_column(cv_sample_list *samples, cv_annotation *column, cv_input *stack) {
    cv_error *error = samples->arena.error;
    if (error->status) {
        cv_annotation_free(column);
        return;
    }
    cv_annotation *own = (cv_annotation *)cv_find_annotation(&stack->rows, column->name);
    int64_t same = 0;
    while (own && same < samples->rows &&
           (cv_is_missing(own, same) || cv_same_value(own, same, column, same)))
        same++;
    if (own && same < samples->rows) {
        const char *name = own->name;
        while (cv_find_annotation(&stack->rows, name))
            name = cv_arena_format(&samples->arena, "%s_input", name);
        cv_note(stack, "the samples' own '%.40s' is now '%.60s'", own->name, name);
        char *copy = cv_copy_text(name, error);
        if (copy) {
            free(own->name);
            own->name = copy;
        }
    }
    cv_add_annotation(&stack->rows, column, error);
}

/* From a column with a value for each sample, whose texts become categories. */
static void add_for_each_row(cv_sample_list *samples, cv_annotation *column, const int32_t *owners,
                             cv_input *stack) {
    cv_error *error = samples->arena.error;
    cv_annotation spread = {0};
    if (column->values.kind == CV_CELLS_TEXT)
        cv_make_categorical(column, samples->count, error);
    if (!error->status)
        cv_gather_annotation(column, owners, samples->rows, &spread, error);
    add_column(samples, &spread, stack);
}

static void add_sample_names(cv_sample_list *samples, const int32_t *owners, cv_input *stack) {
    cv_error *error = samples->arena.error;
    cv_name_list names = {0};
    for (int i = 0; i < samples->count; i++)
        cv_append_name(&names, samples->items[i].name, strlen(samples->items[i].name), error);
    cv_annotation column = {cv_copy_text("sample", error),
                            .values = {CV_CELLS_TEXT, samples->count, .texts = names.names}};
    add_for_each_row(samples, &column, owners, stack);
    cv_annotation_free(&column);
}

static void add_barcodes(cv_sample_list *samples, cv_column_piece *pieces, cv_input *stack) {
    cv_annotation *views = cv_arena_alloc(&samples->arena, samples->count, sizeof *views);
    for (int i = 0; views && i < samples->count; i++) {
        const cv_names *names = &samples->items[i].input.rows.names;
        views[i].values = (cv_cell_values){CV_CELLS_TEXT, names->count, .texts = *names};
        pieces[i].column = names->count ? &views[i] : NULL;
    }
    if (!views)
        return;
    cv_annotation column;
    cv_unite_annotations("barcode", pieces, samples->count, &column, samples->arena.error);
    add_column(samples, &column, stack);
}

cv_status cv_label_rows(cv_sample_list *samples, cv_input *stack) {
    cv_error *error = samples->arena.error;
    cv_column_piece *pieces = cv_arena_alloc(&samples->arena, samples->count, sizeof *pieces);
    int32_t *owners = cv_arena_alloc(&samples->arena, samples->rows, sizeof *owners);
    if (!pieces || !owners)
        return error->status;
    for (int32_t i = 0, *next = owners; i < samples->count; i++) {
        pieces[i].count = samples->items[i].input.matrix.rows;
        for (int64_t row = 0; row < pieces[i].count; row++)
            *next++ = i;
    }
    /* Shards of one unnamed matrix stay unnamed, as that would be. */
    const bool has_names = any_has_names(samples);
    if (has_names)
        name_rows(samples, &stack->rows, error);
    unite_own(samples, pieces, &stack->rows, error);
    add_sample_names(samples, owners, stack);
    if (has_names)
        add_barcodes(samples, pieces, stack);
    /* The column without a heading is the row numbers of R or pandas. */
    for (int i = 0; i < samples->sheet.rows.annotation_count && !error->status; i++) {
        cv_annotation *column = &samples->sheet.rows.annotations[i];
        if (i == samples->path_column || i == samples->name_column || !*column->name)
            continue;
        cv_annotation *typed = cv_gathered_in(&samples->arena, column, NULL, samples->count);
        if (!typed || cv_infer_type(typed, &samples->sheet.rows, error))
            break;
        const int64_t odd = cv_find_odd_cell(typed);
        if (odd >= 0)
            cv_note(stack, "'%.40s' is read as text, because of '%.40s' in line %" PRId64,
                    typed->name, cv_name_at(&typed->values.texts, odd), samples->items[odd].line);
        add_for_each_row(samples, typed, owners, stack);
    }
    return error->status;
}
