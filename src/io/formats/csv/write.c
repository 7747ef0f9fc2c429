/* Writes CSV and TSV. The items are cells, so that threads can share even one very wide row. */
#include <stdlib.h>
#include <strings.h>

#include "io/formats/csv/csv.h"

typedef struct {
    const cv_output_table *table;
    char separator;
    bool names_rows;
    int64_t first_row; /* of the block that `table` has as its values */
    cv_item_list cells;
} csv_table;

/* Whether a spreadsheet would run the name as a formula, so that an apostrophe must precede it.
 * A name with apostrophes there already gets one too, so that a reader can always remove one. */
static bool needs_guard(const char *name) {
    while (*name == '\'')
        name++;
    return *name && strchr("=+-@\t\r", *name);
}

/* Whether a reader would take the name for a number, or for a missing value such as "". */
static bool looks_like_number(const char *name) {
    char *end = NULL;
    if (!strchr("0123456789+-.IiNn", *name))
        return false;
    strtod(name, &end);
    return !*end || strcmp(name, "NA") == 0;
}

/* Quotes what a reader could take for a separator, a comment, padding or a number. */
static void put_quoted(cv_text_buffer *buffer, const char *name, bool always) {
    const bool quoted =
        always || *name == '!' || name[strcspn(name, ",;\t\"\r\n# ")] || looks_like_number(name);
    if (quoted)
        cv_put_byte(buffer, '"');
    if (needs_guard(name))
        cv_put_byte(buffer, '\'');
    if (!quoted) {
        cv_put_text(buffer, name);
        return;
    }
    for (; *name; name++) {
        if (*name == '"')
            cv_put_byte(buffer, '"');
        cv_put_byte(buffer, *name);
    }
    cv_put_byte(buffer, '"');
}

static void put_name(cv_text_buffer *buffer, const char *name) {
    put_quoted(buffer, name, false);
}

/* Whether R or pandas would take the text for a boolean or a missing value. */
static bool looks_like_constant(const char *text) {
    static const char *const words[] = {"T", "F", "true", "false", "n/a", "null", "None", "<NA>"};
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        if ((*text | ' ') == (*words[i] | ' ') && strcasecmp(text, words[i]) == 0)
            return true;
    return false;
}

/* NA, TRUE and FALSE are the spellings that both R and pandas know. */
static void put_annotation(const cv_frame_column *column, int64_t row, cv_text_buffer *buffer) {
    const int64_t entry = cv_index_at(column->places, row);
    if (entry < 0 || cv_is_missing(&column->source, entry)) {
        cv_put_text(buffer, "NA");
        return;
    }
    const cv_cell_values *values = &column->source.values;
    const int64_t index = cv_index_at(column->source.codes, entry);
    if (values->kind == CV_CELLS_TEXT) {
        const char *text = cv_name_at(&values->texts, index);
        put_quoted(buffer, text, looks_like_constant(text));
        return;
    }
    const long double number = cv_cell_number(values, index);
    if (values->kind == CV_CELLS_BOOLEAN)
        cv_put_text(buffer, number != 0 ? "TRUE" : "FALSE");
    else if (values->kind == CV_CELLS_REAL)
        cv_put_element(buffer, CV_FLOAT64, &(double){(double)number}, 0);
    else if (number <= INT64_MAX)
        cv_put_integer(buffer, (int64_t)number);
    else
        cv_put_text(buffer, cv_cell_text(values, index, &(cv_cell_buffer){0}));
}

static void put_label(const cv_output_table *table, const cv_axis *axis, int64_t entry,
                      cv_text_buffer *buffer) {
    cv_label_buffer spare;
    const char *label = cv_entry_label(axis, entry, table->index_base, false, &spare);
    if (label == spare.text)
        cv_put_text(buffer, label);
    else
        put_name(buffer, label);
}

/* The name column has an empty heading, which tells readers that it is no data. */
static void format_headings(const void *subject, int64_t first, int64_t end,
                            cv_text_buffer *buffer) {
    const csv_table *csv = subject;
    for (int64_t column = first; column < end; column++) {
        cv_label_buffer spare;
        if (column > 0 || csv->names_rows)
            cv_put_byte(buffer, csv->separator);
        put_name(buffer, cv_column_heading(csv->table, column, &spare));
    }
    if (end == csv->table->values.columns)
        cv_put_byte(buffer, '\n');
}

static void put_neighbour_cell(const cv_output_table *table, int64_t row, int64_t column,
                               cv_text_buffer *buffer) {
    const cv_array *index = table->index;
    const int64_t neighbour = ((const int32_t *)index->data)[row] - (int64_t)table->index_base;
    if (column == CV_COLUMN_QUERY && cv_has_labels(&index->axes[0]))
        put_label(table, &index->axes[0], row / index->shape[1], buffer);
    else if (column == CV_COLUMN_NEIGHBOUR && cv_has_labels(&index->refers_to) && neighbour >= 0 &&
             neighbour < index->refers_to.count)
        put_label(table, &index->refers_to, neighbour, buffer);
    else
        cv_put_cell(table, row, column, buffer);
}

static void put_dense_cell(const cv_output_table *table, int64_t row, int64_t column,
                           cv_text_buffer *buffer) {
    if (table->kind == CV_TABLE_NEIGHBOURS) {
        put_neighbour_cell(table, row, column, buffer);
    } else if (table->frame.count) {
        put_annotation(&table->frame.columns[column], row, buffer);
    } else if (table->kind == CV_TABLE_ENTRIES && column != CV_COLUMN_INDEX) {
        const char *text = (column == CV_COLUMN_ID ? cv_axis_id : cv_axis_symbol)(table->axes, row);
        put_name(buffer, text ? text : "");
    } else {
        cv_put_cell(table, row, column, buffer);
    }
}

static void put_cells(const csv_table *csv, int64_t row, int64_t first, int64_t end,
                      cv_text_buffer *buffer) {
    const cv_matrix *values = &csv->table->values;
    const int64_t row_end = cv_row_start(values, row + 1);
    int64_t entry = values->row_offsets ? cv_lower_bound(values->column_indices,
                                                         values->row_offsets[row], row_end, first)
                                        : 0;
    for (int64_t column = first; column < end; column++) {
        if (!values->row_offsets)
            put_dense_cell(csv->table, row, column, buffer);
        else if (entry < row_end && values->column_indices[entry] == column)
            cv_put_element(buffer, values->type, values->values, entry++);
        else
            cv_put_byte(buffer, '0');
        cv_put_byte(buffer, column + 1 < values->columns ? csv->separator : '\n');
    }
}

static void format_cells(const void *subject, int64_t first, int64_t end, cv_text_buffer *buffer) {
    const csv_table *csv = subject;
    const int64_t columns = csv->table->values.columns;
    for (int64_t row = first / columns; row * columns < end; row++) {
        const int64_t start = row * columns;
        if (csv->names_rows && start >= first) {
            put_label(csv->table, csv->table->axes, csv->first_row + row, buffer);
            cv_put_byte(buffer, csv->separator);
        }
        put_cells(csv, row, cv_max(first - start, 0), cv_min(end - start, columns), buffer);
    }
}

static void write_block(void *visitor, const cv_block *block, cv_error *error) {
    csv_table *csv = visitor;
    cv_output_table table = *csv->table;
    table.values = block->matrix;
    const csv_table part = {&table, csv->separator, csv->names_rows, .first_row = block->first_row};
    cv_add_items(&csv->cells, table.values.rows * table.values.columns, format_cells, &part, error);
}

static void put_vertex(const csv_table *csv, int side, int64_t vertex, cv_text_buffer *buffer) {
    const cv_output_table *table = csv->table;
    if (cv_has_labels(&table->axes[side]))
        put_label(table, &table->axes[side], vertex, buffer);
    else
        cv_put_integer(buffer, vertex + table->index_base);
    cv_put_byte(buffer, csv->separator);
}

/* The items are the stored entries, of which those under the diagonal repeat the others. */
static void format_edges(const void *subject, int64_t first, int64_t end, cv_text_buffer *buffer) {
    const csv_table *csv = subject;
    const cv_matrix *graph = &csv->table->values;
    for (int64_t row = cv_row_holding(graph, first), entry = first; entry < end; row++)
        for (; entry < cv_min(end, graph->row_offsets[row + 1]); entry++) {
            if (graph->column_indices[entry] < row)
                continue;
            put_vertex(csv, 0, row, buffer);
            put_vertex(csv, 1, graph->column_indices[entry], buffer);
            cv_put_element(buffer, graph->type, graph->values, entry);
            cv_put_byte(buffer, '\n');
        }
}

static void format_names(const void *subject, int64_t first, int64_t end, cv_text_buffer *buffer) {
    const cv_output_table *table = subject;
    for (int64_t row = first; row < end; row++) {
        put_label(table, table->axes, row, buffer);
        cv_put_byte(buffer, '\n');
    }
}

static void write_delimited(const cv_output_table *table, char separator,
                            const cv_text_writer *writer) {
    csv_table csv = {table, separator, table->kind == CV_TABLE_FRAME || cv_has_labels(table->axes),
                     .cells.writer = *writer};
    if (table->kind == CV_TABLE_EDGES) {
        cv_write_string(writer, separator == ',' ? "from,to,weight\n" : "from\tto\tweight\n");
        cv_write_items(writer, table->values.stored, format_edges, &csv);
        return;
    }
    if (table->values.columns == 0) { /* without the quotes, readers would skip a blank line */
        cv_write_string(writer, "\"\"\n");
        cv_write_items(writer, table->values.rows, format_names, table);
        return;
    }
    cv_write_items(writer, table->values.columns, format_headings, &csv);
    const cv_matrix_part all = cv_all_of(&table->values, table->source);
    cv_visit_blocks(&all, write_block, &csv, writer->error);
    cv_end_items(&csv.cells);
}

void cv_write_csv(const cv_output_table *table, const cv_text_writer *writer) {
    write_delimited(table, ',', writer);
}

static void write_tsv(const cv_output_table *table, const cv_text_writer *writer) {
    write_delimited(table, '\t', writer);
}

/* cv_csv_format reads these files too. */
const cv_format cv_tsv_format = {
    .ending = ".tsv", .may_gzip = true, .holds = CV_ONE_TABLE, .write_table = write_tsv};

static cv_status write_folder(const cv_dataset *dataset, cv_file_opener *open_file, void *folder,
                              cv_error *error) {
    cv_arena arena = {.error = error};
    const cv_table_list list = cv_list_tables(dataset, &arena);
    for (int i = 0; i < list.count && !error->status; i++) {
        const cv_output_table *table = &list.tables[i];
        if (table->values.columns == 0 && !cv_axis_name(table->axes, 0))
            continue;
        char *name = (char *)cv_arena_format(&arena, "%s.tsv", table->name);
        for (char *slash = name; (slash = strchr(slash, '/'));)
            *slash = '_';
        cv_text_writer writer = {.error = error};
        if (!error->status && open_file(folder, name, &writer.destination, error) == CV_OK)
            write_tsv(table, &writer);
    }
    cv_arena_free(&arena);
    return error->status;
}

const cv_format cv_tsv_folder_format = {
    .ending = "/", .folder_format = "tsv", .holds = CV_ALL_TABLES, .write_folder = write_folder};
