#include "io/tables/table.h"

#include <stdio.h>

#include "io/text/number.h"
#include "methods/stage/history.h"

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
    if (cv_has_typed_columns(table))
        return table->frame.columns[column].name;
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
                                    .source = matrix->source,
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

/* Where a list holds the codes of a category, CSV and TSV show the category. */
static cv_frame categories_of(const cv_dataset *dataset, const cv_array *list, cv_arena *arena) {
    if (!list->output || !list->output->may_be_codes)
        return (cv_frame){0};
    const cv_frame frame = cv_frame_along(dataset, CV_ROWS, &list->axes[0], arena);
    const cv_frame_column *column = cv_find_column(&frame, cv_key_of(list, arena));
    return (cv_frame){frame.axis, (cv_frame_column *)column, .count = column && !column->result};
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

/* A group's own table goes before its first array. */
static void add_listing(cv_table_list *list, const cv_dataset *dataset, const cv_history *history,
                        const cv_array *array, cv_arena *arena) {
    const char *group = cv_group_of(array, arena);
    const cv_past_call *writer = cv_find_writer(history, group);
    const cv_stage *stage = writer ? writer->call.stage : NULL;
    if (!stage || !stage->tabulate || array->output != stage->outputs)
        return;
    const cv_frame frame = stage->tabulate(dataset, group, writer->call.values, arena);
    if (!frame.count)
        return;
    cv_output_table *table =
        add_table(list, group,
                  (cv_output_table){.kind = CV_TABLE_LISTING,
                                    .values = {frame.axis.count, .columns = frame.count},
                                    .frame = frame});
    if (frame.axis.labels)
        table->axes[0] = frame.axis;
    if (*stage->main_output)
        table->numbers = cv_arena_format(arena, "%s/%s", group, stage->main_output);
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

const char *cv_frame_table_name(const cv_arrays *results, cv_side_of_matrix side) {
    const char *marked = side == CV_ROWS ? "_obs" : "_var";
    return cv_has_group(results, marked + 1) ? marked : marked + 1;
}

bool cv_names_frame(const char *name) {
    name += *name == '_';
    return strcmp(name, "obs") == 0 || strcmp(name, "var") == 0;
}

cv_output_table cv_frame_table(const cv_dataset *dataset, cv_side_of_matrix side, cv_arena *arena) {
    const cv_frame frame = cv_frame_of(dataset, side, arena);
    return (cv_output_table){.kind = CV_TABLE_FRAME,
                             .index_base = dataset->index_base,
                             .values = {frame.axis.count, .columns = frame.count},
                             .axes = {frame.axis},
                             .frame = frame};
}

cv_table_list cv_list_tables(const cv_dataset *dataset, cv_arena *arena) {
    cv_table_list list = {.index_base = dataset->index_base};
    list.tables = cv_arena_alloc(arena, 2 * dataset->results.count + 6, sizeof *list.tables);
    if (!list.tables)
        return list;
    add_matrix(&list, "matrix", &dataset->current);
    add_matrix(&list, "pre_pca", &dataset->layers[CV_PRE_PCA]);
    const cv_history history = cv_read_history(dataset->provenance, arena);
    for (int i = 0; i < dataset->results.count; i++) {
        add_listing(&list, dataset, &history, &dataset->results.items[i], arena);
        const cv_array *distance = cv_distances_of(&dataset->results, &dataset->results.items[i]);
        if (distance)
            add_neighbours(&list, &dataset->results.items[i], distance);
        add_array(&list, &dataset->results.items[i]);
        list.tables[list.count - 1].frame =
            categories_of(dataset, &dataset->results.items[i], arena);
    }
    add_entries(&list, "observations", &dataset->current.axes[0]);
    add_entries(&list, "features", &dataset->features);
    for (cv_side_of_matrix side = CV_ROWS; side <= CV_COLUMNS; side++) {
        const cv_output_table table = cv_frame_table(dataset, side, arena);
        if (table.values.rows)
            add_table(&list, cv_frame_table_name(&dataset->results, side), table);
    }
    return list;
}

const cv_output_table *cv_find_table(const cv_table_list *list, const char *wanted,
                                     const char *file, cv_error *error) {
    char known[sizeof error->message] = "";
    for (int i = 0; i < list->count; i++) {
        const char *name = list->tables[i].name;
        if (strcmp(name, wanted + (*wanted == '/')) == 0 ||
            (list->tables[i].kind == CV_TABLE_FRAME && *wanted == '_' &&
             strcmp(name, wanted + 1) == 0))
            return &list->tables[i];
        const size_t used = strlen(known);
        snprintf(known + used, sizeof known - used, "%s%s", i ? ", " : "", name);
    }
    cv_fail(error, CV_USAGE, "%s: this run has no table '%s'; give --table one of %s", file, wanted,
            known);
    return NULL;
}
