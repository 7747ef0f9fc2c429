#include "io/tables/table.h"

#include <stdio.h>

#include "io/text/number.h"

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

static cv_output_table *add_table(cv_table_list *list, const char *name, cv_output_table table) {
    table.index_base = list->index_base;
    snprintf(table.name, sizeof table.name, "%s", name);
    list->tables[list->count] = table;
    return &list->tables[list->count++];
}

static void add_matrix(cv_table_list *list, const char *name, const cv_labelled_matrix *matrix) {
    if (matrix->matrix.rows)
        add_table(list, name,
                  (cv_output_table){.values = matrix->matrix,
                                    .axes = {matrix->axes[0], matrix->axes[1]}});
}

static void add_array(cv_table_list *list, const cv_array *array) {
    cv_output_table table = {
        .values = {.rows = array->rank > 0 ? array->shape[0] : 1,
                   .columns = array->rank > 1 ? array->shape[1] : 1,
                   .type = array->type,
                   .values = array->data},
        .headings = {cv_leaf_name(array->path)},
    };
    if (array->row_offsets) {
        table.kind = CV_TABLE_EDGES;
        table.values = cv_array_matrix(array);
    }
    for (int side = 0; side < array->rank; side++)
        table.axes[side] = array->axes[side];
    if (array->rank == 2 && table.axes[1].count != array->shape[1])
        table.axes[1] = cv_numbered_axis("column", array->shape[1]);
    add_table(list, array->path, table);
}

static void add_neighbours(cv_table_list *list, const cv_array *index, const cv_array *distance) {
    const cv_output_table table = {
        .kind = CV_TABLE_NEIGHBOURS,
        .values = {cv_array_length(index), 4, .type = distance->type, .values = distance->data},
        .headings = {"query", "rank", "neighbour", "distance"},
        .index = index,
    };
    *strrchr(add_table(list, index->path, table)->name, '/') = '\0';
}

static void add_entries(cv_table_list *list, const char *name, const cv_axis *axis) {
    if (!axis->labels || !cv_has_labels(axis))
        return;
    const bool two_names = axis->labels->ids.count || axis->labels->symbols.count;
    add_table(list, name,
              (cv_output_table){.kind = CV_TABLE_ENTRIES,
                                .values = {axis->count, two_names ? 3 : 1, .type = CV_INT64},
                                .axes = {*axis},
                                .headings = {"index", "id", "symbol"}});
}

cv_table_list cv_list_tables(const cv_dataset *dataset, cv_error *error) {
    cv_table_list list = {.index_base = dataset->index_base};
    list.tables = cv_host_alloc(2 * dataset->results.count + 4, sizeof *list.tables, error);
    if (!list.tables)
        return list;
    add_matrix(&list, "matrix", &dataset->current);
    add_matrix(&list, "pre_pca", &dataset->layers[CV_PRE_PCA]);
    for (int i = 0; i < dataset->results.count; i++) {
        const cv_array *distance = cv_distances_of(&dataset->results, &dataset->results.items[i]);
        if (distance)
            add_neighbours(&list, &dataset->results.items[i], distance);
        add_array(&list, &dataset->results.items[i]);
    }
    add_entries(&list, "observations", &dataset->current.axes[0]);
    add_entries(&list, "features", &dataset->features);
    return list;
}

const cv_output_table *cv_find_table(const cv_table_list *list, const char *wanted,
                                     const char *file, cv_error *error) {
    char known[sizeof error->message] = "";
    for (int i = 0; i < list->count; i++) {
        const char *name = list->tables[i].name;
        if (strcmp(name, wanted + (*wanted == '/')) == 0)
            return &list->tables[i];
        const size_t used = strlen(known);
        snprintf(known + used, sizeof known - used, "%s%s", i ? ", " : "", name);
    }
    cv_fail(error, CV_USAGE, "%s: this run has no table '%s'; give --table one of %s", file, wanted,
            known);
    return NULL;
}
