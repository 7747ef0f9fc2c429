/* Writes Matrix Market. The format has no place for names, so they go in its comments. */
#include <stdio.h>

#include "io/formats/matrix_market/matrix_market.h"

typedef struct {
    const cv_output_table *table;
    const char *tag;
    const cv_axis *axis; /* NULL for the columns' headings */
} name_list;

static void format_names(const void *subject, int64_t first, int64_t end, cv_text_buffer *buffer) {
    const name_list *list = subject;
    for (int64_t entry = first; entry < end; entry++) {
        cv_label_buffer spare;
        const char *name =
            list->axis ? cv_entry_label(list->axis, entry, list->table->index_base, false, &spare)
                       : cv_column_heading(list->table, entry, &spare);
        for (cv_put_text(buffer, list->tag); *name; name++)
            if (*name == '\\')
                cv_put_text(buffer, "\\\\");
            else if (*name == '\n' || *name == '\r')
                cv_put_text(buffer, *name == '\n' ? "\\n" : "\\r");
            else
                cv_put_byte(buffer, *name);
        cv_put_byte(buffer, '\n');
    }
}

static void write_names(const cv_output_table *table, const char *tag, const cv_axis *axis,
                        const cv_text_writer *writer) {
    if (cv_has_labels(axis))
        cv_write_items(writer, axis->count, format_names, &(name_list){table, tag, axis});
}

static void format_by_column(const void *subject, int64_t first, int64_t end,
                             cv_text_buffer *buffer) {
    const cv_output_table *table = subject;
    for (int64_t cell = first; cell < end; cell++) {
        cv_put_cell(table, cell % table->values.rows, cell / table->values.rows, buffer);
        cv_put_byte(buffer, '\n');
    }
}

static void format_entries(const void *subject, int64_t first, int64_t end,
                           cv_text_buffer *buffer) {
    const cv_matrix *matrix = subject;
    const int64_t skipped = matrix->row_offsets[0]; /* above 0 in a view */
    int64_t row = cv_row_holding(matrix, skipped + first);
    for (int64_t entry = skipped + first; entry < skipped + end; entry++) {
        while (matrix->row_offsets[row + 1] <= entry)
            row++;
        cv_put_integer(buffer, row + 1);
        cv_put_byte(buffer, ' ');
        cv_put_integer(buffer, matrix->column_indices[entry] + 1);
        cv_put_byte(buffer, ' ');
        cv_put_element(buffer, matrix->type, matrix->values, entry);
        cv_put_byte(buffer, '\n');
    }
}

void cv_write_matrix_market(const cv_output_table *table, const cv_text_writer *writer) {
    const cv_matrix *values = &table->values;
    const int64_t columns = table->kind == CV_TABLE_ENTRIES ? 1 : values->columns;
    char line[128];
    snprintf(line, sizeof line, "%%%%MatrixMarket matrix %s %s general\n",
             values->row_offsets ? "coordinate" : "array",
             values->type == CV_INT32 || values->type == CV_INT64 ? "integer" : "real");
    cv_write_string(writer, line);

    write_names(table, "%row ", &table->axes[0], writer);
    if (!table->axes[1].count || cv_has_labels(&table->axes[1]))
        cv_write_items(writer, columns, format_names, &(name_list){table, "%column ", NULL});
    if (table->index) {
        write_names(table, "%query ", &table->index->axes[0], writer);
        write_names(table, "%neighbour ", &table->index->refers_to, writer);
    }

    if (values->row_offsets) {
        const int64_t stored = values->row_offsets[values->rows] - values->row_offsets[0];
        snprintf(line, sizeof line, "%" PRId64 " %" PRId64 " %" PRId64 "\n", values->rows, columns,
                 stored);
        cv_write_string(writer, line);
        cv_write_items(writer, stored, format_entries, values);
    } else {
        snprintf(line, sizeof line, "%" PRId64 " %" PRId64 "\n", values->rows, columns);
        cv_write_string(writer, line);
        cv_write_items(writer, values->rows * columns, format_by_column, table);
    }
}
