/* The labels and cells of a table. */
#include "io/tables/table.h"

#include "io/text/digits.h"

bool cv_has_labels(const cv_axis *axis) {
    return axis->count && (!axis->labels || axis->labels->names.count || cv_axis_is_selected(axis));
}

const char *cv_entry_label(const cv_axis *axis, int64_t entry, int index_base, bool heading,
                           cv_label_buffer *spare) {
    const char *name = cv_axis_name(axis, entry);
    if (name)
        return name;
    /* A cluster is called by its label, which moves with the base; PC1 is always the first. */
    const bool moves = axis->labels || strcmp(axis->word, CV_CLUSTER_AXIS) == 0 ||
                       strcmp(axis->word, CV_COMMUNITY_AXIS) == 0;
    char *at = stpcpy(spare->text, heading || !axis->labels ? axis->word : "");
    *cv_format_integer(at, cv_axis_origin(axis, entry) + (moves ? index_base : 1)) = '\0';
    return spare->text;
}

const char *cv_column_heading(const cv_output_table *table, int64_t column,
                              cv_label_buffer *spare) {
    return table->axes[1].count
               ? cv_entry_label(&table->axes[1], column, table->index_base, true, spare)
               : table->headings[column];
}

void cv_put_cell(const cv_output_table *table, int64_t row, int64_t column,
                 cv_text_buffer *buffer) {
    const cv_matrix *values = &table->values;
    if (table->kind == CV_TABLE_VALUES)
        cv_put_element(buffer, values->type, values->values, row * values->columns + column);
    else if (table->kind == CV_TABLE_ENTRIES)
        cv_put_integer(buffer, cv_axis_origin(&table->axes[0], row) + table->index_base);
    else if (column == CV_COLUMN_QUERY)
        cv_put_integer(buffer, row / table->index->shape[1] + table->index_base);
    else if (column == CV_COLUMN_RANK)
        cv_put_integer(buffer, row % table->index->shape[1] + 1);
    else if (column == CV_COLUMN_NEIGHBOUR)
        cv_put_element(buffer, table->index->type, table->index->data, row);
    else
        cv_put_element(buffer, values->type, values->values, row);
}
