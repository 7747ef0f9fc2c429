#include "io/samples/uniting.h"

#include "base/name_index.h"
#include "io/source/source.h"

typedef struct {
    const cv_column_piece *pieces;
    int count;
    int64_t entries;
    cv_annotation *united;
    cv_arena arena;
} uniting;

bool cv_same_value(const cv_annotation *a, int64_t a_entry, const cv_annotation *b,
                   int64_t b_entry) {
    if (cv_is_missing(a, a_entry) || cv_is_missing(b, b_entry))
        return cv_is_missing(a, a_entry) == cv_is_missing(b, b_entry);
    if (a->values.kind != CV_CELLS_TEXT && b->values.kind != CV_CELLS_TEXT)
        return cv_annotation_number(a, a_entry) == cv_annotation_number(b, b_entry);
    cv_cell_buffer spare[2];
    return strcmp(cv_annotation_text(a, a_entry, &spare[0]),
                  cv_annotation_text(b, b_entry, &spare[1])) == 0;
}

static bool has_values(const cv_column_piece *piece) {
    for (int64_t i = 0; piece->column && i < piece->count; i++)
        if (!cv_is_missing(piece->column, i))
            return true;
    return false;
}

static void widen(cv_cell_values *type, const cv_cell_values *other) {
    if (type->kind == CV_CELLS_TEXT || other->kind == CV_CELLS_TEXT)
        *type = (cv_cell_values){.kind = CV_CELLS_TEXT};
    else if (type->kind == other->kind)
        type->size = other->size > type->size ? other->size : type->size;
    else if (type->kind == CV_CELLS_REAL || other->kind == CV_CELLS_REAL ||
             (type->kind == CV_CELLS_UNSIGNED && type->size == 8) ||
             (other->kind == CV_CELLS_UNSIGNED && other->size == 8))
        *type = (cv_cell_values){CV_CELLS_REAL, .size = sizeof(double)};
    else
        *type = (cv_cell_values){CV_CELLS_SIGNED, .size = sizeof(int64_t)};
}

static void set_number(const cv_cell_values *values, int64_t index, long double number) {
    if (values->kind == CV_CELLS_REAL) {
        cv_store(values->numbers, values->size == 4 ? CV_FLOAT32 : CV_FLOAT64, index,
                 (double)number);
        return;
    }
    const uint64_t bits = number < 0 ? (uint64_t)(int64_t)number : (uint64_t)number;
    if (values->size == 1)
        ((uint8_t *)values->numbers)[index] = (uint8_t)bits;
    else if (values->size == 2)
        ((uint16_t *)values->numbers)[index] = (uint16_t)bits;
    else if (values->size == 4)
        ((uint32_t *)values->numbers)[index] = (uint32_t)bits;
    else
        ((uint64_t *)values->numbers)[index] = bits;
}

/* Values whose kind and size are set, as they are filled one at a time. */
typedef struct {
    cv_cell_values *values;
    cv_name_list texts;
    cv_error *error;
} cell_writer;

static cell_writer begin_cells(cv_cell_values *values, int64_t most, cv_error *error) {
    if (values->kind != CV_CELLS_TEXT)
        values->numbers = cv_host_zeroed(most, values->size, error);
    return (cell_writer){values, .error = error};
}

/* `from` is NULL for a missing value. */
static void append_cell(cell_writer *writer, const cv_cell_values *from, int64_t index) {
    cv_cell_values *values = writer->values;
    if (values->kind == CV_CELLS_TEXT) {
        cv_cell_buffer spare;
        const char *text = from ? cv_cell_text(from, index, &spare) : "";
        cv_append_name(&writer->texts, text, strlen(text), writer->error);
        values->texts = writer->texts.names;
    } else if (from || values->kind == CV_CELLS_REAL) {
        set_number(values, values->count, from ? cv_cell_number(from, index) : NAN);
    }
    values->count++;
}

static void unite_values(const uniting *job, bool is_nullable) {
    cv_annotation *united = job->united;
    cv_error *error = job->arena.error;
    cell_writer writer = begin_cells(&united->values, job->entries, error);
    if (is_nullable && united->values.kind != CV_CELLS_REAL)
        united->missing = cv_host_zeroed(job->entries, 1, error);
    for (const cv_column_piece *piece = job->pieces; piece < job->pieces + job->count; piece++)
        for (int64_t i = 0; i < piece->count && !error->status; i++) {
            const cv_annotation *column = piece->column;
            const bool is_missing = !column || cv_is_missing(column, i);
            if (is_missing && united->missing)
                united->missing[united->values.count] = 1;
            append_cell(&writer, is_missing ? NULL : &column->values,
                        is_missing ? 0 : cv_index_at(column->codes, i));
        }
}

/* The piece as categories, which may be a copy; NULL if it has no column. */
static const cv_annotation *as_categories(uniting *job, const cv_column_piece *piece) {
    if (!piece->column || piece->column->codes)
        return piece->column;
    cv_annotation *copy = cv_gathered_in(&job->arena, piece->column, NULL, piece->count);
    return copy && !cv_make_categorical(copy, piece->count, job->arena.error) ? copy : NULL;
}

/* A number goes by its value in the united type, in which True is 1. It is tried in the next cell.
 */
static const char *category_key(const cv_cell_values *united, const cv_cell_values *from,
                                int64_t index, cv_cell_buffer *spare) {
    if (united->kind == CV_CELLS_TEXT)
        return cv_cell_text(from, index, spare);
    set_number(united, united->count, cv_cell_number(from, index));
    return cv_cell_text(united, united->count, spare);
}

static void unite_categories(uniting *job) {
    cv_arena *arena = &job->arena;
    cv_annotation *united = job->united;
    const cv_annotation **columns =
        (const cv_annotation **)cv_arena_alloc(arena, job->count, sizeof(void *));
    int64_t most = 0;
    for (int i = 0; columns && i < job->count; i++)
        if ((columns[i] = as_categories(job, &job->pieces[i])))
            most += columns[i]->values.count;
    const char **texts = (const char **)cv_arena_alloc(arena, most, sizeof *texts);
    cv_cell_buffer *spares = cv_arena_alloc(arena, most, sizeof *spares);
    int32_t *new_codes = cv_arena_alloc(arena, most, sizeof *new_codes);
    cv_name_index index = cv_new_name_index(texts, most, arena);
    cell_writer writer = begin_cells(&united->values, most, arena->error);
    int32_t *codes = united->codes = cv_host_alloc(job->entries, sizeof *codes, arena->error);
    united->ordered = true;
    for (int i = 0; columns && i < job->count && !arena->error->status; i++) {
        const cv_annotation *column = columns[i];
        const int64_t known = united->values.count;
        for (int64_t code = 0; column && code < column->values.count; code++) {
            const int64_t next = united->values.count;
            texts[next] = category_key(&united->values, &column->values, code, &spares[next]);
            new_codes[code] = (int32_t)cv_index_name(&index, next);
            if (new_codes[code] == next)
                append_cell(&writer, &column->values, code);
            /* The order holds if no later piece adds a category, or turns two round. */
            united->ordered &= column->ordered && (known == 0 || new_codes[code] < known) &&
                               (code == 0 || new_codes[code] > new_codes[code - 1]);
        }
        for (int64_t entry = 0; entry < job->pieces[i].count; entry++)
            *codes++ = column && column->codes[entry] >= 0 ? new_codes[column->codes[entry]] : -1;
    }
}

cv_status cv_unite_annotations(const char *name, const cv_column_piece *pieces, int count,
                               cv_annotation *united, cv_error *error) {
    uniting job = {.count = count, .united = united, .arena.error = error};
    *united = (cv_annotation){.name = cv_copy_text(name, error)};
    cv_column_piece *telling = cv_arena_alloc(&job.arena, count, sizeof *telling);
    bool any_has_values = false;
    for (int i = 0; i < count && !any_has_values; i++)
        any_has_values = has_values(&pieces[i]);
    bool is_first = true;
    bool is_nullable = false;
    bool is_categorical = false;
    for (int i = 0; telling && i < count; i++) {
        /* pandas gives a column without values the type real, which must not decide the others'. */
        const cv_annotation *column =
            !any_has_values || has_values(&pieces[i]) ? pieces[i].column : NULL;
        telling[i] = (cv_column_piece){column, pieces[i].count};
        job.entries += pieces[i].count;
        is_nullable |= !column || column->missing || column->values.kind == CV_CELLS_REAL;
        if (!column)
            continue;
        if (is_first)
            united->values = (cv_cell_values){column->values.kind, .size = column->values.size};
        widen(&united->values, &column->values);
        is_categorical |= column->codes != NULL;
        united->gaps_are_nan |= column->gaps_are_nan;
        is_first = false;
    }
    job.pieces = telling;
    if (!error->status && is_categorical)
        unite_categories(&job);
    else if (!error->status)
        unite_values(&job, is_nullable);
    cv_arena_free(&job.arena);
    return error->status;
}
