/* Which tables a dataset has. */
#include <stdio.h>

#include "io/tables/table.h"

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
