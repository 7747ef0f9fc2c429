/* CSV and TSV. The items are cells, so a piece may begin inside a row however wide that is. */
#include <stdlib.h>

#include "io/text/table.h"

typedef struct {
    const cv_table *table;
    char separator;
    bool names_rows;
} sheet;

/* Counting the apostrophes as part of the pattern lets a reader undo the guard. */
static bool needs_guard(const char *name) {
    while (*name == '\'')
        name++;
    return *name && strchr("=+-@\t\r", *name);
}

/* Or like a missing one, as an empty name does. */
static bool looks_like_number(const char *name) {
    char *end = NULL;
    if (!strchr("0123456789+-.IiNn", *name))
        return false;
    strtod(name, &end);
    return !*end || strcmp(name, "NA") == 0;
}

/* Either form quotes what a reader could take for a separator, a comment, padding or a number. */
static void put_name(cv_text_piece *piece, const char *name) {
    const bool quoted =
        *name == '!' || name[strcspn(name, ",;\t\"\r\n# ")] || looks_like_number(name);
    if (quoted)
        cv_put_byte(piece, '"');
    if (needs_guard(name))
        cv_put_byte(piece, '\'');
    if (!quoted) {
        cv_put_text(piece, name);
        return;
    }
    for (; *name; name++) {
        if (*name == '"')
            cv_put_byte(piece, '"');
        cv_put_byte(piece, *name);
    }
    cv_put_byte(piece, '"');
}

static void put_label(const cv_table *table, const cv_axis *axis, int64_t entry,
                      cv_text_piece *piece) {
    cv_label_room spare;
    const char *label = cv_entry_label(axis, entry, table->index_base, false, &spare);
    if (label == spare.text)
        cv_put_text(piece, label);
    else
        put_name(piece, label);
}

/* The name column has an empty heading, which tells readers that it is no data. */
static void format_headings(const void *subject, int64_t first, int64_t end, cv_text_piece *piece) {
    const sheet *page = subject;
    for (int64_t column = first; column < end; column++) {
        cv_label_room spare;
        if (column > 0 || page->names_rows)
            cv_put_byte(piece, page->separator);
        put_name(piece, cv_column_heading(page->table, column, &spare));
    }
    if (end == page->table->values.columns)
        cv_put_byte(piece, '\n');
}

static void put_neighbour_cell(const cv_table *table, int64_t row, int64_t column,
                               cv_text_piece *piece) {
    const cv_array *index = table->index;
    const int64_t neighbour = ((const int32_t *)index->data)[row] - (int64_t)table->index_base;
    if (column == CV_COLUMN_QUERY && cv_has_labels(&index->axes[0]))
        put_label(table, &index->axes[0], row / index->shape[1], piece);
    else if (column == CV_COLUMN_NEIGHBOUR && cv_has_labels(&index->refers_to) && neighbour >= 0 &&
             neighbour < index->refers_to.count)
        put_label(table, &index->refers_to, neighbour, piece);
    else
        cv_put_cell(table, row, column, piece);
}

static void put_dense_cell(const cv_table *table, int64_t row, int64_t column,
                           cv_text_piece *piece) {
    if (table->kind == CV_TABLE_NEIGHBOURS) {
        put_neighbour_cell(table, row, column, piece);
    } else if (table->kind == CV_TABLE_ENTRIES && column != CV_COLUMN_INDEX) {
        const char *text = (column == CV_COLUMN_ID ? cv_axis_id : cv_axis_symbol)(table->axes, row);
        put_name(piece, text ? text : "");
    } else {
        cv_put_cell(table, row, column, piece);
    }
}

static void put_cells(const sheet *page, int64_t row, int64_t first, int64_t end,
                      cv_text_piece *piece) {
    const cv_matrix *values = &page->table->values;
    const int64_t row_end = cv_row_start(values, row + 1);
    int64_t entry = values->row_offsets ? cv_lower_bound(values->column_indices,
                                                         values->row_offsets[row], row_end, first)
                                        : 0;
    for (int64_t column = first; column < end; column++) {
        if (!values->row_offsets)
            put_dense_cell(page->table, row, column, piece);
        else if (entry < row_end && values->column_indices[entry] == column)
            cv_put_element(piece, values->type, values->values, entry++);
        else
            cv_put_byte(piece, '0');
        cv_put_byte(piece, column + 1 < values->columns ? page->separator : '\n');
    }
}

static void format_cells(const void *subject, int64_t first, int64_t end, cv_text_piece *piece) {
    const sheet *page = subject;
    const int64_t columns = page->table->values.columns;
    for (int64_t row = first / columns; row * columns < end; row++) {
        const int64_t start = row * columns;
        if (page->names_rows && start >= first) {
            put_label(page->table, page->table->axes, row, piece);
            cv_put_byte(piece, page->separator);
        }
        put_cells(page, row, cv_max(first - start, 0), cv_min(end - start, columns), piece);
    }
}

static void put_vertex(const sheet *page, int side, int64_t vertex, cv_text_piece *piece) {
    const cv_table *table = page->table;
    if (cv_has_labels(&table->axes[side]))
        put_label(table, &table->axes[side], vertex, piece);
    else
        cv_put_integer(piece, vertex + table->index_base);
    cv_put_byte(piece, page->separator);
}

/* The items are the stored entries, of which those under the diagonal repeat the others. */
static void format_edges(const void *subject, int64_t first, int64_t end, cv_text_piece *piece) {
    const sheet *page = subject;
    const cv_matrix *graph = &page->table->values;
    for (int64_t row = cv_row_holding(graph, first), entry = first; entry < end; row++)
        for (; entry < cv_min(end, graph->row_offsets[row + 1]); entry++) {
            if (graph->column_indices[entry] < row)
                continue;
            put_vertex(page, 0, row, piece);
            put_vertex(page, 1, graph->column_indices[entry], piece);
            cv_put_element(piece, graph->type, graph->values, entry);
            cv_put_byte(piece, '\n');
        }
}

void cv_write_delimited(const cv_table *table, char separator, const cv_text_stream *stream) {
    const sheet page = {table, separator, cv_has_labels(table->axes)};
    if (table->kind == CV_TABLE_EDGES) {
        cv_stream_text(stream, separator == ',' ? "from,to,weight\n" : "from\tto\tweight\n");
        cv_stream_items(stream, table->values.stored, format_edges, &page);
        return;
    }
    cv_stream_items(stream, table->values.columns, format_headings, &page);
    cv_stream_items(stream, table->values.rows * table->values.columns, format_cells, &page);
}
