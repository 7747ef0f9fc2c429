/* Writes Matrix Market. The format has no place for names, so they go in its comments. */
#include <stdio.h>
#include <stdlib.h>

#include "io/formats/matrix_market/matrix_market.h"

enum {
    BAND_VALUES = 1 << 25 /* of the columns that one pass collects */
};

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

static void copy_block(void *band, const cv_block *block, cv_error *error) {
    (void)error;
    const size_t size = cv_type_size(block->matrix.type);
    cv_parallel_copy((char *)band + block->first_entry * size, block->matrix.values,
                     block->matrix.stored * size);
}

/* An array is listed by columns, so one that comes in blocks of rows takes a pass for each band. */
static void write_in_bands(const cv_output_table *table, const cv_text_writer *writer) {
    const cv_matrix *shape = &table->values;
    const int64_t width = cv_min(cv_divide_up(BAND_VALUES, shape->rows), shape->columns);
    int32_t *places = cv_host_alloc(width, sizeof *places, writer->error);
    cv_output_table band = {.values = *shape};
    band.values.values =
        cv_host_alloc(shape->rows * width, cv_type_size(shape->type), writer->error);
    cv_matrix_part part = cv_all_of(shape, table->source);
    part.places[CV_COLUMNS] = width < shape->columns ? places : NULL;
    cv_item_list cells = {.writer = *writer};
    for (int64_t first = 0; first < shape->columns && !writer->error->status; first += width) {
        part.columns = band.values.columns = cv_min(width, shape->columns - first);
        for (int64_t i = 0; i < part.columns; i++)
            places[i] = (int32_t)(first + i);
        if (!cv_visit_blocks(&part, copy_block, band.values.values, writer->error))
            cv_add_items(&cells, part.rows * part.columns, format_by_column, &band, writer->error);
    }
    cv_end_items(&cells);
    free(band.values.values);
    free(places);
}

static void format_entries(const void *subject, int64_t first, int64_t end,
                           cv_text_buffer *buffer) {
    const cv_block *block = subject;
    const cv_matrix *matrix = &block->matrix;
    int64_t row = cv_row_holding(matrix, first);
    for (int64_t entry = first; entry < end; entry++) {
        while (matrix->row_offsets[row + 1] <= entry)
            row++;
        cv_put_integer(buffer, block->first_row + row + 1);
        cv_put_byte(buffer, ' ');
        cv_put_integer(buffer, matrix->column_indices[entry] + 1);
        cv_put_byte(buffer, ' ');
        cv_put_element(buffer, matrix->type, matrix->values, entry);
        cv_put_byte(buffer, '\n');
    }
}

static void write_entries(void *list, const cv_block *block, cv_error *error) {
    cv_add_items(list, block->matrix.stored, format_entries, block, error);
}

void cv_write_matrix_market(const cv_output_table *table, const cv_text_writer *writer) {
    const cv_matrix *values = &table->values;
    const cv_matrix_part all = cv_all_of(values, table->source);
    const int64_t columns = table->kind == CV_TABLE_ENTRIES ? 1 : values->columns;
    char line[128];
    snprintf(line, sizeof line, "%%%%MatrixMarket matrix %s %s general\n",
             cv_part_is_sparse(&all) ? "coordinate" : "array",
             values->type == CV_INT32 || values->type == CV_INT64 ? "integer" : "real");
    cv_write_string(writer, line);

    write_names(table, "%row ", &table->axes[0], writer);
    if (!table->axes[1].count || cv_has_labels(&table->axes[1]))
        cv_write_items(writer, columns, format_names, &(name_list){table, "%column ", NULL});
    if (table->index) {
        write_names(table, "%query ", &table->index->axes[0], writer);
        write_names(table, "%neighbour ", &table->index->refers_to, writer);
    }

    if (cv_part_is_sparse(&all)) {
        snprintf(line, sizeof line, "%" PRId64 " %" PRId64 " %" PRId64 "\n", values->rows, columns,
                 cv_count_part(&all, writer->error));
        cv_write_string(writer, line);
        cv_item_list entries = {.writer = *writer};
        cv_visit_blocks(&all, write_entries, &entries, writer->error);
        cv_end_items(&entries);
        return;
    }
    snprintf(line, sizeof line, "%" PRId64 " %" PRId64 "\n", values->rows, columns);
    cv_write_string(writer, line);
    if (table->source)
        write_in_bands(table, writer);
    else
        cv_write_items(writer, values->rows * columns, format_by_column, table);
}
