/* Turns the lines of a long table into a sparse matrix of observations by features, each in the
 * order of its first line. */
#include "base/column_types.h"
#include "base/name_index.h"
#include "io/formats/csv/csv.h"

/* Gives each of the texts the number of its name, and lists those names. */
static void number_texts(const char **texts, int64_t count, int32_t *numbers, cv_names *names,
                         cv_error *error) {
    cv_arena arena = {.error = error};
    cv_name_index index = cv_new_name_index(texts, count, &arena);
    cv_name_list list = {0};
    for (int64_t line = 0; line < count && !error->status; line++) {
        const int64_t first = cv_index_name(&index, line);
        numbers[line] = first < line ? numbers[first] : (int32_t)list.names.count;
        if (first == line)
            cv_append_name(&list, texts[line], strlen(texts[line]), error);
    }
    *names = list.names;
    cv_arena_free(&arena);
}

static void take_symbols(const cv_csv_table *table, const int32_t *features, int64_t lines) {
    const cv_csv_layout *layout = table->layout;
    cv_name_list list = {0};
    for (int64_t line = 0; line < lines && !table->source->error->status; line++) {
        const char *symbol =
            cv_name_at(table->cells, line * layout->text_count + layout->symbol_text);
        if (features[line] == list.names.count)
            cv_append_name(&list, symbol, strlen(symbol), table->source->error);
    }
    table->input->columns.symbols = list.names;
}

/* Of spots that are named like "400_910". */
static void annotate_places(cv_labels *spots, cv_error *error) {
    for (int side = 0; side < 2 && !error->status; side++) {
        cv_name_list list = {0};
        for (int64_t spot = 0; spot < spots->names.count && !error->status; spot++) {
            const char *name = cv_name_at(&spots->names, spot);
            const char *part = side ? strchr(name, '_') + 1 : name;
            cv_append_name(&list, part, strcspn(part, "_"), error);
        }
        cv_annotation column = {cv_copy_text(side ? "y" : "x", error),
                                .values = {CV_CELLS_TEXT, list.names.count, .texts = list.names}};
        if (error->status || cv_infer_type(&column, NULL, error))
            cv_annotation_free(&column);
        else
            cv_add_annotation(spots, &column, error);
    }
}

static void check_spots(const cv_csv_table *table, const cv_names *spots) {
    for (int64_t spot = 0; spot < spots->count && !table->source->error->status; spot++) {
        const char *name = cv_name_at(spots, spot);
        const char *join = strchr(name, '_');
        double value = 0;
        if (cv_classify_field((cv_field){name, join, 0}, &value) != CV_FIELD_NUMBER ||
            cv_classify_field(cv_field_of(join + strspn(join, "_")), &value) != CV_FIELD_NUMBER)
            cv_refuse(table->source,
                      "has a line with '%.*s' for x and '%.40s' for y; give every line two numbers",
                      (int)cv_min(join - name, 40), name, join + 1);
    }
}

static void name_entries(const cv_csv_table *table, cv_triplets *entries, int64_t lines) {
    const cv_csv_layout *layout = table->layout;
    cv_input *input = table->input;
    cv_arena arena = {.error = table->source->error};
    const char **texts = (const char **)cv_arena_alloc(&arena, lines, sizeof *texts);
    if (!texts)
        return;
    for (int64_t line = 0; line < lines; line++)
        texts[line] = cv_name_at(&input->rows.names, line);
    number_texts(texts, lines, entries->columns, &input->columns.names, arena.error);
    cv_names_free(&input->rows.names);
    if (layout->symbol_text >= 0)
        take_symbols(table, entries->columns, lines);

    const int key = layout->symbol_text == 0;
    const bool are_spots = layout->text_count - (layout->symbol_text >= 0) == 2;
    for (int64_t line = 0; line < lines; line++) {
        const int64_t cell = line * layout->text_count + key;
        char *text = table->cells->text + table->cells->offsets[cell];
        char *end = text + strlen(text);
        if (are_spots) /* y is the next cell, so this joins the two */
            memset(end, '_', cv_name_at(table->cells, cell + 1) - end);
        texts[line] = text;
    }
    number_texts(texts, lines, entries->rows, &input->rows.names, arena.error);
    if (are_spots) {
        check_spots(table, &input->rows.names);
        annotate_places(&input->rows, arena.error);
    }
    cv_arena_free(&arena);
}

/* Only counts are zero where a line is lacking, and only molecules add up. */
static void check_entries(const cv_csv_table *table, int64_t lines, bool are_counts) {
    const cv_matrix *matrix = &table->input->matrix;
    const int64_t lacking = matrix->rows * matrix->columns - matrix->stored;
    if (table->layout->form == CV_LONG && matrix->stored < lines)
        cv_refuse(table->source,
                  "is a long table in which %" PRId64
                  " of the lines repeat an earlier line's observation "
                  "and feature; give each pair once, or add %sid-column %" PRId64
                  " to read a row from each line",
                  lines - matrix->stored, table->layout->flag_prefix, table->layout->id_column + 1);
    else if (lacking && !are_counts)
        cv_refuse(table->source,
                  "is a long table that lacks %" PRId64 " of its pairs of observation and feature, "
                  "and holds no counts, which would be 0 there; give every pair a line, or add "
                  "%sid-column %" PRId64 " to read a row from each line",
                  lacking, table->layout->flag_prefix, table->layout->id_column + 1);
    cv_note(table->input, "read as a long table, with the features from column %" PRId64 "%s",
            table->layout->id_column + 1, lacking ? " and 0 where it has no line" : "");
}

cv_status cv_csv_pivot(const cv_csv_table *table) {
    cv_input *input = table->input;
    cv_matrix *matrix = &input->matrix;
    cv_error *error = table->source->error;
    const int64_t lines = matrix->rows;
    cv_triplets entries = {0};
    bool are_counts = true;
    if (!cv_triplets_alloc(&entries, lines, error)) {
        for (int64_t line = 0; line < lines; line++) {
            const int64_t at = cv_row_start(matrix, line);
            const double value = at < cv_row_start(matrix, line + 1) ? cv_value_at(matrix, at) : 0;
            are_counts &= value >= 0 && value == floor(value);
            entries.values[line] = value;
        }
        cv_matrix_free(matrix);
        name_entries(table, &entries, lines);
        *matrix = (cv_matrix){input->rows.names.count, input->columns.names.count, .stored = lines};
    }
    if (!error->status && !cv_assemble_triplets(table->source, &entries, matrix))
        check_entries(table, lines, are_counts);
    cv_triplets_free(&entries);
    table->cells->count = 0; /* they went with the lines, which are no longer the rows */
    return error->status;
}
