/* Reads a result's own annotations. The columns of obs and var that show its lists or its labels
 * are passed over, since those are read where they belong. */
#include <stdlib.h>

#include "io/formats/result/layout.h"
#include "io/tables/table.h"
#include "methods/stage/history.h"

bool cv_lies_in_frame(const cv_tree *file, const char *path) {
    char top[sizeof "_obs"] = "";
    if (cv_group_length(path) < (int)sizeof top)
        memcpy(top, path, cv_group_length(path));
    return cv_names_frame(top) &&
           cv_tree_attribute_is(file, top, "encoding-type", CV_FRAME_ENCODING);
}

/* Puts back the name and the texts that had to be changed for other readers. */
static void restore_exact(const cv_stored_table *table, const char *member, const char *path,
                          cv_annotation *column) {
    char group[CV_TREE_MAX_PATH];
    char exact[CV_TREE_MAX_PATH];
    cv_names found = {0};
    if (cv_tree_texts_attribute(table->file, path, CV_COLUMN_NAME, &found)) {
        free(column->name);
        column->name = cv_copy_text(cv_name_at(&found, 0), table->file->source->error);
    }
    cv_names_free(&found);
    if (column->values.kind != CV_CELLS_TEXT)
        return;
    cv_tree_join(cv_tree_join(table->path, CV_EXACT_TEXTS, group), member, exact);
    if (!cv_tree_read_names(table->file, exact, column->values.count, &found) && found.count) {
        cv_names_free(&column->values.texts);
        column->values.texts = found;
    } else {
        cv_names_free(&found);
    }
}

static void read_column(const cv_stored_table *table, const char *member, const cv_axis *axis,
                        cv_placed_annotations *annotations) {
    char path[CV_TREE_MAX_PATH];
    char origin[CV_TREE_MAX_PATH] = "";
    cv_tree_join(table->path, member, path);
    cv_tree_text_attribute(table->file, path, CV_COLUMN_ORIGIN, origin);
    if (strcmp(origin, CV_FROM_RESULT) == 0 || strcmp(origin, CV_FROM_LABELS) == 0)
        return;
    cv_annotation column;
    if (!cv_read_annotation(table, member, &column)) {
        cv_refuse_misfit(table->file, path);
        return;
    }
    restore_exact(table, member, path, &column);
    if (!cv_place_annotation(annotations, axis, &column, table->file->source->error))
        annotations->items[annotations->count - 1].gives_way =
            strcmp(origin, CV_FROM_FIRST_INPUT) == 0;
}

static void read_frame(cv_tree *file, cv_side_of_matrix side, const cv_axis *axis,
                       cv_dataset *stored) {
    const char *name = cv_frame_table_name(&stored->results, side);
    const cv_stored_table table = cv_stored_table_at(file, "", name, axis->count);
    cv_names members = {0};
    if (cv_lies_in_frame(file, name))
        cv_tree_texts_attribute(file, name, CV_COLUMN_ORDER, &members);
    for (int64_t i = 0; i < members.count && !file->source->error->status; i++)
        read_column(&table, cv_name_at(&members, i), axis, &stored->annotations);
    cv_names_free(&members);
}

/* Release 0.1.0 did not store this axis. It is what the first stage that chose among the genes, or
 * made scores of them, was given: the longest that its arrays have. */
static cv_axis infer_genes(const cv_dataset *stored, cv_error *error) {
    cv_arena arena = {.error = error};
    const cv_history history = cv_read_history(stored->provenance, &arena);
    const char *group = NULL;
    for (int i = 0; i < history.count && !group; i++)
        if (history.calls[i].call.stage &&
            cv_saves_layer(history.calls[i].call.stage, CV_EXPRESSION))
            group = history.calls[i].call.group;
    cv_axis genes = stored->features;
    for (int i = 0; group && i < stored->results.count; i++) {
        const cv_array *array = &stored->results.items[i];
        if (cv_is_in_group(array->path, group) && array->rank > 0 &&
            array->axes[0].labels == genes.labels && array->axes[0].count > genes.count)
            genes = array->axes[0];
    }
    cv_arena_free(&arena);
    return genes;
}

cv_axis cv_read_gene_axis(const cv_tree *file, const cv_axis_table *table) {
    int64_t number = CV_NO_AXIS;
    cv_tree_integer_attribute(file, CV_VAR_AXIS, CV_VAR_AXIS_NUMBER, 1, &number);
    return cv_axis_at(table, number);
}

cv_status cv_read_frames(cv_tree *file, const cv_axis_table *table, cv_dataset *stored) {
    stored->genes = cv_read_gene_axis(file, table);
    if (!stored->genes.count)
        stored->genes = infer_genes(stored, file->source->error);
    read_frame(file, CV_ROWS, &stored->current.axes[0], stored);
    read_frame(file, CV_COLUMNS, &stored->genes, stored);
    return file->source->error->status;
}

cv_status cv_copy_frames(const cv_dataset *stored, const cv_axis axes[2], cv_input *input,
                         cv_error *error) {
    cv_arena arena = {.error = error};
    for (cv_side_of_matrix side = CV_ROWS; side <= CV_COLUMNS; side++) {
        const cv_frame frame = cv_frame_along(stored, side, &axes[side], &arena);
        for (int i = 0; i < frame.count && !error->status; i++) {
            cv_annotation *copy = cv_column_values(&frame, &frame.columns[i], &arena);
            if (copy)
                cv_add_annotation(side == CV_ROWS ? &input->rows : &input->columns, copy, error);
        }
    }
    cv_arena_free(&arena);
    return error->status;
}
