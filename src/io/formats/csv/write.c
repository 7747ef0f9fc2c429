/* Writes CSV and TSV. The items are cells, so that threads can share even one very wide row. */
#include <stdlib.h>

#include "io/formats/csv/csv.h"

typedef struct {
    const cv_output_table *table;
    char separator;
    bool names_rows;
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
static void put_name(cv_text_buffer *buffer, const char *name) {
    const bool quoted =
        *name == '!' || name[strcspn(name, ",;\t\"\r\n# ")] || looks_like_number(name);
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
            put_label(csv->table, csv->table->axes, row, buffer);
            cv_put_byte(buffer, csv->separator);
        }
        put_cells(csv, row, cv_max(first - start, 0), cv_min(end - start, columns), buffer);
    }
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

static void write_delimited(const cv_output_table *table, char separator,
                            const cv_text_writer *writer) {
    const csv_table csv = {table, separator, cv_has_labels(table->axes)};
    if (table->kind == CV_TABLE_EDGES) {
        cv_write_string(writer, separator == ',' ? "from,to,weight\n" : "from\tto\tweight\n");
        cv_write_items(writer, table->values.stored, format_edges, &csv);
        return;
    }
    cv_write_items(writer, table->values.columns, format_headings, &csv);
    cv_write_items(writer, table->values.rows * table->values.columns, format_cells, &csv);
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

const cv_format cv_tsv_folder_format = {
    .ending = "/", .holds = CV_ALL_TABLES, .table_format = &cv_tsv_format};
