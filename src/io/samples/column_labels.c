#include "io/samples/column_labels.h"

#include <stdlib.h>

#include "io/samples/uniting.h"

enum {
    NAME,
    ID,
    SYMBOL,
    KINDS,
    NAMED_IN_NOTE = 3,
};

static bool same_names(const cv_names *a, const cv_names *b) {
    bool same = a->count == b->count;
    for (int64_t i = 0; same && i < a->count; i++)
        same = strcmp(cv_name_at(a, i), cv_name_at(b, i)) == 0;
    return same;
}

static bool same_bytes(const void *a, const void *b, size_t size) {
    return a && b ? memcmp(a, b, size) == 0 : a == b;
}

static bool same_annotation(const cv_annotation *a, const cv_annotation *b, int64_t count) {
    const cv_cell_values *values = &a->values;
    return strcmp(a->name, b->name) == 0 && a->ordered == b->ordered &&
           values->kind == b->values.kind && values->size == b->values.size &&
           values->count == b->values.count && same_names(&values->texts, &b->values.texts) &&
           same_bytes(values->numbers, b->values.numbers, values->count * values->size) &&
           same_bytes(a->codes, b->codes, count * sizeof *a->codes) &&
           same_bytes(a->missing, b->missing, count);
}

bool cv_same_labels(const cv_labels *a, const cv_labels *b) {
    bool same = a->names.count && a->annotation_count == b->annotation_count &&
                same_names(&a->names, &b->names) && same_names(&a->ids, &b->ids) &&
                same_names(&a->symbols, &b->symbols);
    for (int i = 0; same && i < a->annotation_count; i++)
        same = same_annotation(&a->annotations[i], &b->annotations[i], a->names.count);
    return same;
}

static bool has_two_names(const cv_labels *labels) {
    return labels->ids.count || labels->symbols.count;
}

/* For each column, the first sample that has both its id and its symbol; else the one in `sources`.
 */
static void find_best_named(const cv_sample_list *samples, cv_column_source *best) {
    for (int32_t i = samples->count - 1; i >= 0; i--) {
        const cv_sample_file *sample = &samples->items[i];
        for (int32_t column = 0;
             has_two_names(&sample->input.columns) && column < sample->input.matrix.columns;
             column++)
            if (sample->places[column] >= 0)
                best[sample->places[column]] = (cv_column_source){i, column};
    }
}

void cv_name_columns(const cv_sample_list *samples, const cv_column_source *sources, bool by_id,
                     cv_labels *columns) {
    cv_error *error = samples->arena.error;
    const cv_labels *first = &samples->items[0].input.columns;
    const bool names_are_ids = !first->ids.count && (first->symbols.count || by_id);
    cv_column_source *best = cv_host_alloc(samples->columns, sizeof *best, error);
    if (!best)
        return;
    find_best_named(samples, memcpy(best, sources, samples->columns * sizeof *best));
    cv_name_list lists[KINDS] = {0};
    bool is_needed[KINDS] = {true, first->ids.count > 0, first->symbols.count > 0};
    for (int64_t i = 0; i < samples->columns && !error->status; i++) {
        const cv_axis source = cv_columns_of(&samples->items[sources[i].sample].input);
        const cv_axis named = cv_columns_of(&samples->items[best[i].sample].input);
        const char *texts[KINDS] = {cv_axis_name(&source, sources[i].column),
                                    cv_axis_id(&named, best[i].column),
                                    by_id ? cv_axis_symbol(&named, best[i].column)
                                          : cv_axis_symbol(&source, sources[i].column)};
        if (sources[i].sample > 0 && !(first->ids.count && source.labels->ids.count))
            texts[NAME] = texts[names_are_ids ? ID : SYMBOL];
        for (int kind = 0; kind < KINDS; kind++) {
            is_needed[kind] |= strcmp(texts[kind], texts[NAME]) != 0;
            cv_append_name(&lists[kind], texts[kind], strlen(texts[kind]), error);
        }
    }
    for (int kind = 0; kind < KINDS; kind++)
        if (!is_needed[kind])
            cv_names_free(&lists[kind].names);
    columns->names = lists[NAME].names;
    columns->ids = lists[ID].names;
    columns->symbols = lists[SYMBOL].names;
    free(best);
}

/* Finds the annotation in each sample, and tells whether all have it and agree. */
static bool all_agree(const cv_sample_list *samples, const cv_column_source *sources,
                      const char *name, cv_column_piece *pieces) {
    for (int i = 0; i < samples->count; i++) {
        const cv_sample_file *sample = &samples->items[i];
        if (!(pieces[i].column = cv_find_annotation(&sample->input.columns, name)))
            return false;
        if (i > 0 && pieces[i].column == pieces[i - 1].column)
            continue;
        for (int64_t column = 0; column < sample->input.matrix.columns; column++) {
            if (sample->places[column] < 0)
                continue;
            const cv_column_source source = sources[sample->places[column]];
            if (!cv_same_value(pieces[i].column, column, pieces[source.sample].column,
                               source.column))
                return false;
        }
    }
    return true;
}

/* Narrows the pieces to the columns that each sample brings in. Returns how many bring any. */
static int keep_new_columns(cv_sample_list *samples, const cv_column_source *sources,
                            int32_t *places, cv_column_piece *pieces) {
    int count = 0;
    for (int64_t next = 0; next < samples->columns; count++) {
        const int32_t sample = sources[next].sample;
        int64_t taken = 0;
        while (next < samples->columns && sources[next].sample == sample)
            places[taken++] = sources[next++].column;
        const bool takes_all = taken == samples->items[sample].input.matrix.columns;
        pieces[count] = (cv_column_piece){cv_gathered_in(&samples->arena, pieces[sample].column,
                                                         takes_all ? NULL : places, taken),
                                          taken};
    }
    return count;
}

static void note_left_out(cv_sample_list *samples, cv_input *stack) {
    const char *noted[NAMED_IN_NOTE + 1];
    const char *list = "";
    int count = 0;
    for (int i = 0; i < samples->count; i++) {
        const cv_labels *own = &samples->items[i].input.columns;
        for (int k = 0; k < own->annotation_count && count <= NAMED_IN_NOTE; k++) {
            const char *name = own->annotations[k].name;
            bool is_new = !cv_find_annotation(&stack->columns, name) &&
                          !(strcmp(name, "gene_ids") == 0 && has_two_names(&stack->columns));
            for (int earlier = 0; earlier < count; earlier++)
                is_new &= strcmp(noted[earlier], name) != 0;
            if (!is_new)
                continue;
            list = cv_arena_format(&samples->arena, "%s, %.24s", list,
                                   count < NAMED_IN_NOTE ? name : "...");
            noted[count++] = name;
        }
    }
    if (*list)
        cv_note(stack, "left out of var, since the samples differ in them: %s", list + 2);
}

void cv_annotate_columns(cv_sample_list *samples, const cv_column_source *sources,
                         cv_input *stack) {
    cv_error *error = samples->arena.error;
    const cv_labels *first = &samples->items[0].input.columns;
    cv_column_piece *pieces = cv_arena_alloc(&samples->arena, samples->count, sizeof *pieces);
    int32_t *places = cv_arena_alloc(&samples->arena, samples->columns, sizeof *places);
    for (int k = 0; k < first->annotation_count && !error->status; k++) {
        const char *name = first->annotations[k].name;
        if (!all_agree(samples, sources, name, pieces))
            continue;
        cv_annotation united;
        cv_unite_annotations(name, pieces, keep_new_columns(samples, sources, places, pieces),
                             &united, error);
        cv_add_annotation(&stack->columns, &united, error);
    }
    note_left_out(samples, stack);
}
