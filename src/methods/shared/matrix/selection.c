/* Selecting rows and columns. */
#include "methods/shared/matrix/matrix.h"

#include "base/counted.h"
#include "device/transfer.h"
#include "device/widening.h"

cv_choice cv_new_choice(cv_backend *backend, int64_t most) {
    return (cv_choice){.places = cv_host_scratch(backend, most, sizeof(int32_t))};
}

static bool is_ascending(cv_choice choice) {
    int64_t last = 0;
    for (int64_t at = 0; at < choice.count; at++) {
        if (choice.places[at] >= 0 && choice.places[at] < last)
            return false;
        last = cv_max(last, choice.places[at]);
    }
    return true;
}

static bool keeps_all(cv_choice choice, int64_t count) {
    for (int64_t at = 0; choice.places && at < choice.count; at++)
        if (choice.places[at] != at)
            return false;
    return !choice.places || choice.count == count;
}

static const int32_t *map_columns(cv_backend *backend, const cv_matrix *matrix, cv_choice columns) {
    if (!matrix->row_offsets)
        return cv_scratch_from(backend, columns.places, columns.count, sizeof(int32_t));
    int32_t *map = cv_host_scratch(backend, matrix->columns, sizeof *map);
    if (!map)
        return NULL;
    memset(map, 0xff, matrix->columns * sizeof *map);
    for (int64_t column = 0; column < columns.count; column++)
        if (columns.places[column] >= 0)
            map[columns.places[column]] = (int32_t)column;
    return cv_scratch_from(backend, map, matrix->columns, sizeof *map);
}

void cv_allocate_entries(cv_backend *backend, cv_matrix *sparse) {
    CV_RUN(backend, download, &sparse->stored, sparse->row_offsets + sparse->rows,
           sizeof sparse->stored);
    sparse->values = cv_alloc(backend, sparse->stored, cv_type_size(sparse->type));
    sparse->column_indices = cv_alloc(backend, sparse->stored, sizeof(int32_t));
}

/* The step's argument is the list of columns. */
static cv_matrix select_in_block(cv_backend *backend, const cv_lazy_step *step,
                                 const cv_matrix *block, CV_UNUSED int64_t first) {
    const cv_choice columns = {(int64_t)(step->argument_bytes / sizeof(int32_t)),
                               (int32_t *)step->argument};
    return cv_select(backend, block, (cv_choice){0}, columns);
}

static cv_matrix select_in_lazy(cv_backend *backend, const cv_matrix *matrix, cv_choice rows,
                                cv_choice columns) {
    const cv_lazy_step step = {columns.places ? select_in_block : NULL, columns.places,
                               .argument_bytes = columns.count * sizeof(int32_t)};
    cv_matrix next = cv_lazy_after(backend, matrix, rows.places, rows.count, step);
    if (!next.lazy || !columns.places)
        return next;
    next.columns = columns.count;
    if (is_ascending(columns))
        cv_select_while_widening(backend, &next, columns.places);
    return next;
}

/* A lazy matrix cannot reorder its rows, so the chosen part becomes resident first. */
static cv_matrix reorder_lazy(cv_backend *backend, const cv_matrix *matrix, cv_choice rows,
                              cv_choice columns) {
    CV_SCRATCH_SCOPE(backend);
    int32_t *positions = cv_host_scratch(backend, matrix->rows, sizeof *positions); /* from 1 */
    cv_choice ascending = cv_new_choice(backend, rows.count);
    cv_choice order = cv_new_choice(backend, rows.count);
    if (!cv_ok(backend))
        return (cv_matrix){0};
    for (; order.count < rows.count; order.count++)
        positions[rows.places[order.count]] = (int32_t)order.count + 1;
    for (int32_t row = 0; row < matrix->rows; row++)
        if (positions[row]) {
            order.places[positions[row] - 1] = (int32_t)ascending.count;
            ascending.places[ascending.count++] = row;
        }
    cv_matrix part = cv_select(backend, matrix, ascending, columns);
    cv_make_resident(backend, &part);
    const cv_matrix reordered =
        cv_ok(backend) ? cv_select(backend, &part, order, (cv_choice){0}) : (cv_matrix){0};
    cv_matrix_release(backend, &part);
    return reordered;
}

cv_matrix cv_select(cv_backend *backend, const cv_matrix *matrix, cv_choice rows,
                    cv_choice columns) {
    bool all_rows = keeps_all(rows, matrix->rows);
    bool all_columns = keeps_all(columns, matrix->columns);
    if (all_rows && all_columns)
        return cv_share_matrix(backend, matrix);
    if (matrix->lazy && !all_rows && !is_ascending(rows))
        return reorder_lazy(backend, matrix, rows, columns);
    if (matrix->lazy)
        return select_in_lazy(backend, matrix, all_rows ? (cv_choice){0} : rows,
                              all_columns ? (cv_choice){0} : columns);
    CV_SCRATCH_SCOPE(backend);
    cv_selection selection = {.rows = matrix->rows, .columns = matrix->columns};
    if (!all_rows) {
        selection.rows = rows.count;
        selection.row_subset = cv_scratch_from(backend, rows.places, rows.count, sizeof(int32_t));
    }
    if (!all_columns) {
        selection.columns = columns.count;
        selection.column_map = map_columns(backend, matrix, columns);
        selection.reorders_columns = !is_ascending(columns);
    }
    cv_matrix selected = cv_dense(NULL, selection.rows, selection.columns);
    selected.type = matrix->type;
    if (matrix->row_offsets) {
        selected.row_offsets = cv_alloc(backend, selected.rows + 1, sizeof(int64_t));
        CV_RUN(backend, select, matrix, selection, &selected);
        cv_allocate_entries(backend, &selected);
    } else {
        selected.values = cv_alloc(backend, selected.stored, cv_type_size(selected.type));
    }
    CV_RUN(backend, select, matrix, selection, &selected);
    return selected;
}

cv_axis cv_narrow_axis(cv_step *step, cv_axis axis, cv_choice choice) {
    if (!choice.places || !cv_ok(step->backend))
        return axis;
    int32_t *subset = cv_arena_alloc(&step->arena, choice.count, sizeof *subset);
    if (!subset)
        return axis;
    for (int64_t entry = 0; entry < choice.count; entry++)
        subset[entry] = (int32_t)cv_axis_index(&axis, choice.places[entry]);
    axis.subset = subset;
    axis.count = choice.count;
    return axis;
}

void cv_select_next(cv_step *step, cv_choice rows, cv_choice columns) {
    if (!cv_ok(step->backend))
        return;
    step->next = cv_select(step->backend, step->matrix, rows, columns);
    step->next_rows = cv_narrow_axis(step, step->rows, rows);
    step->next_columns = cv_narrow_axis(step, step->columns, columns);
}

void cv_tell_kept(cv_step *step) {
    const char *rows =
        cv_arena_format(&step->arena, "%s of %s", cv_with_commas(step->next_rows.count).text,
                        cv_counted(step->rows.count, "row").text);
    const char *columns =
        cv_arena_format(&step->arena, "%s of %s", cv_with_commas(step->next_columns.count).text,
                        cv_counted(step->columns.count, "column").text);
    const bool chose_rows = step->next_rows.subset != step->rows.subset;
    const bool chose_columns = step->next_columns.subset != step->columns.subset;
    cv_set_outcome(step, "kept %s%s%s", chose_rows ? rows : "",
                   chose_rows && chose_columns ? " and " : "", chose_columns ? columns : "");
}

void cv_output_origins(cv_step *step, const char *name, cv_axis axis) {
    int32_t *origins = cv_host_output(step, name, cv_as_indices(cv_list_of(axis)));
    for (int64_t entry = 0; origins && entry < axis.count; entry++)
        origins[entry] = (int32_t)cv_axis_origin(&axis, entry);
}
