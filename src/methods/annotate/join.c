#include "methods/annotate/join.h"

#include "base/column_types.h"
#include "base/name_index.h"

const char *cv_entry_key(const cv_join *join, int64_t entry, cv_cell_buffer *spare) {
    return join->on ? cv_annotation_text(join->on, entry, spare)
                    : cv_axis_name(&join->frame->axis, entry);
}

static int64_t find_row(const cv_join *join, const cv_name_index *index, int64_t entry) {
    const cv_axis *axis = &join->frame->axis;
    cv_cell_buffer spare;
    const char *text = cv_entry_key(join, entry, &spare);
    int64_t row = text ? cv_find_name(index, text) : -1;
    if (join->on || !text)
        return row;
    if (row < 0 && axis->labels->ids.count)
        row = cv_find_name(index, cv_axis_id(axis, entry));
    if (row < 0 && axis->labels->symbols.count)
        row = cv_find_name(index, cv_axis_symbol(axis, entry));
    return row;
}

/* The length of a whole number without the zeros that pandas and spreadsheets put behind it, and of
 * any other text in full. Three zeros may be thousands. */
static size_t length_without_decimals(const char *text) {
    const size_t sign = *text == '-';
    const size_t whole = sign + strspn(text + sign, "0123456789");
    const char *mark = text + whole;
    const size_t zeros = whole > sign && (*mark == '.' || *mark == ',') ? strspn(mark + 1, "0") : 0;
    return zeros && zeros != 3 && !mark[1 + zeros] ? whole : strlen(text);
}

/* Keys for numbers or booleans get the dataset's spelling, so that 0.50 is 0.5 and TRUE is True. */
static void spell_keys(const cv_join *join, const cv_annotation *key, const char **keys,
                       cv_arena *arena) {
    const int64_t rows = key->values.count;
    cv_annotation *typed = join->on && join->on->values.kind != CV_CELLS_TEXT
                               ? cv_gathered_in(arena, key, NULL, rows)
                               : NULL;
    if (typed)
        cv_infer_type(typed, join->table, arena->error);
    for (int64_t row = 0; row < rows && !arena->error->status; row++) {
        cv_cell_buffer spare;
        const char *text = cv_annotation_text(typed ? typed : key, row, &spare);
        keys[row] = !text ? "" : text == spare.text ? cv_arena_format(arena, "%s", text) : text;
    }
}

/* Returns whether any key had some. */
static bool drop_decimals(const char **keys, int64_t rows, cv_arena *arena) {
    bool has_dropped = false;
    for (int64_t row = 0; row < rows && !arena->error->status; row++) {
        const size_t length = length_without_decimals(keys[row]);
        if (!keys[row][length])
            continue;
        keys[row] = cv_arena_format(arena, "%.*s", (int)length, keys[row]);
        has_dropped = true;
    }
    return has_dropped;
}

static cv_matches match(const cv_join *join, const cv_annotation *key, const char **keys) {
    const int64_t rows = key->values.count;
    const int64_t entries = join->frame->axis.count;
    cv_matches found = {key,
                        .places = cv_arena_alloc(&join->step->arena, entries, sizeof(int32_t))};
    cv_arena scratch = {.error = join->step->arena.error};
    bool *is_used = cv_arena_alloc(&scratch, rows, sizeof *is_used);
    cv_name_index index = cv_new_name_index(keys, rows, &scratch);
    for (int64_t row = 0; row < rows && !scratch.error->status; row++) {
        const int64_t holder = *keys[row] ? cv_index_name(&index, row) : row;
        if (holder != row && !found.repeat) {
            found.repeat = row;
            found.repeated = holder;
        }
    }
    for (int64_t entry = 0; entry < entries && !scratch.error->status; entry++) {
        const int64_t row = find_row(join, &index, entry);
        found.places[entry] = (int32_t)row;
        if (row < 0)
            continue;
        found.matched++;
        found.used += !is_used[row];
        is_used[row] = true;
    }
    cv_arena_free(&scratch);
    return found;
}

/* Whether `other` finds every entry that `first` does, and more. */
static bool finds_more(const cv_matches *other, const cv_matches *first, int64_t entries) {
    bool is_more = other->matched > first->matched;
    for (int64_t entry = 0; is_more && entry < entries; entry++)
        is_more = first->places[entry] < 0 || other->places[entry] >= 0;
    return is_more;
}

/* 1.0 stands for 1 if that finds more entries, and takes no key from one that has it as written. */
cv_matches cv_match_keys(const cv_join *join, const cv_annotation *key) {
    const int64_t rows = key->values.count;
    const int64_t entries = join->frame->axis.count;
    cv_arena scratch = {.error = join->step->arena.error};
    const char **keys = (const char **)cv_arena_alloc(&scratch, rows, sizeof *keys);
    spell_keys(join, key, keys, &scratch);
    cv_matches found = match(join, key, keys);
    if (found.matched < entries && found.used < rows && drop_decimals(keys, rows, &scratch)) {
        const cv_matches whole = match(join, key, keys);
        found = finds_more(&whole, &found, entries) ? whole : found;
    }
    cv_arena_free(&scratch);
    return found;
}
