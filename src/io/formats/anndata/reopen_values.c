/* Takes a result's values back out of the form that AnnData gives them. */
#include <stdlib.h>

#include "base/annotation.h"
#include "io/formats/anndata/reopen.h"
#include "io/store_input/matrix.h"

static bool is_real(cv_type type) {
    return type == CV_FLOAT64 || type == CV_FLOAT32;
}

/* Reads a dataset of `count` numbers in rows of `width`, or of any shape if that is negative. */
static bool read_numbers(cv_tree *file, const char *path, int64_t count, int64_t width,
                         cv_array *array) {
    const double limit = array->type == CV_INT32 ? INT32_MAX : 0x1p62;
    cv_bounds bounds = {-limit - 1, limit, .position = -1};
    cv_tree_dataset dataset;
    const bool is_read =
        !cv_tree_dataset_open(file, path, NULL, &dataset) && dataset.count == count &&
        (width < 0 || dataset.shape[1] == width) &&
        !cv_tree_dataset_read_numbers(&dataset, array->type, is_real(array->type) ? NULL : &bounds,
                                      &array->data) &&
        bounds.position < 0;
    cv_tree_dataset_close(&dataset);
    return is_read;
}

static bool read_graph(cv_tree *file, const char *place, cv_array *array) {
    cv_matrix graph = {0};
    if (cv_tree_is_sparse(file, place))
        cv_tree_read_sparse(file, place, false, &graph);
    cv_array_point_at(array, &graph);
    array->stored = graph.stored;
    return graph.row_offsets && array->rank == 2 && graph.rows == array->shape[0] &&
           graph.columns == array->shape[1] && graph.type == array->type;
}

/* A search is one sparse matrix, whose columns are the neighbours, counted from 0. */
static bool read_search(cv_tree *file, const char *place, int index_base, cv_array *array) {
    char path[CV_TREE_MAX_PATH];
    const int64_t count = cv_array_length(array);
    if (!read_numbers(file, cv_tree_join(place, array->is_index ? "indices" : "data", path), count,
                      -1, array))
        return false;
    for (int64_t i = 0; array->is_index && i < count; i++)
        ((uint32_t *)array->data)[i] += index_base;
    return true;
}

/* Labels are categories that spell their numbers. A missing integer becomes 0. */
static bool take_cell(const cv_annotation *column, int64_t entry, cv_array *array) {
    const bool is_text = column->values.kind == CV_CELLS_TEXT;
    cv_cell_buffer spare;
    const char *text = is_text ? cv_annotation_text(column, entry, &spare) : NULL;
    char *end = NULL;
    const long double number = text      ? strtol(text, &end, 10)
                               : is_text ? NAN
                                         : cv_annotation_number(column, entry);
    const long double limit = array->type == CV_INT32 ? INT32_MAX : INT64_MAX;
    if (is_real(array->type))
        cv_store(array->data, array->type, entry, (double)number);
    else if (fabsl(number) <= limit && array->type == CV_INT32)
        ((int32_t *)array->data)[entry] = (int32_t)number;
    else if (fabsl(number) <= limit)
        ((int64_t *)array->data)[entry] = (int64_t)number;
    return !end || !*end;
}

static bool read_column(cv_tree *file, const char *place, int64_t rows, cv_array *array) {
    const cv_stored_table table =
        cv_stored_table_at(file, cv_side_at(place) == CV_ROWS ? "obs" : "var", NULL, rows);
    cv_annotation column;
    if (!cv_read_annotation(&table, cv_leaf_name(place), &column))
        return false;
    bool is_read = false;
    if (!column.codes && column.values.kind == CV_CELLS_REAL && is_real(array->type) &&
        column.values.size == cv_type_size(array->type)) {
        array->data = column.values.numbers; /* with the very bits of each NaN */
        column.values.numbers = NULL;
        is_read = true;
    } else {
        is_read = (array->data =
                       cv_host_zeroed(rows + 1, cv_type_size(array->type), file->source->error));
        for (int64_t i = 0; is_read && i < rows; i++)
            is_read = take_cell(&column, i, array);
    }
    cv_annotation_free(&column);
    return is_read;
}

static int64_t width_of(const cv_array *array) {
    return array->rank == 2 ? array->shape[1] : 1;
}

static bool read_rows(cv_tree *file, const char *place, int64_t rows, cv_array *array) {
    free(array->data);
    array->data = NULL;
    if (array->rank == 1)
        return read_column(file, place, rows, array);
    return read_numbers(file, place, rows * width_of(array), width_of(array), array);
}

/* The element has a row for each gene of var, or just the array's own if the file has been cut down
 * to those, as scanpy's users do with the highly variable genes. */
static bool read_along_var(const cv_record *record, const char *place, const cv_axis *var,
                           cv_array *array) {
    cv_arena scratch = {.error = record->file->source->error};
    const cv_alignment genes = cv_align(var, &array->axes[0], &scratch);
    const size_t row_bytes = width_of(array) * cv_type_size(array->type);
    bool is_read =
        genes.complete && genes.places && read_rows(record->file, place, var->count, array);
    if (is_read) {
        char *own = cv_host_alloc(array->shape[0], row_bytes, scratch.error);
        for (int64_t i = 0; own && i < array->shape[0]; i++)
            memcpy(own + i * row_bytes, (char *)array->data + genes.places[i] * row_bytes,
                   row_bytes);
        free(array->data);
        is_read = (array->data = own);
    } else {
        is_read = read_rows(record->file, place, array->shape[0], array);
    }
    cv_arena_free(&scratch);
    return is_read;
}

/* Indices are used to look names up, so they are checked like any other input. */
static bool has_valid_indices(const cv_array *array, int index_base) {
    const int64_t count = array->refers_to.count ? array->refers_to.count : CV_MAX_DIMENSION;
    const int64_t length = array->is_index ? cv_array_length(array) : 0;
    const int32_t *indices = array->data;
    bool is_valid = true;
    for (int64_t i = 0; i < length; i++)
        is_valid &= indices[i] >= index_base && indices[i] - index_base < count;
    return is_valid;
}

bool cv_read_result(const cv_record *record, const char *place, bool is_sparse, const cv_axis *var,
                    int index_base, cv_array *array) {
    cv_tree *file = record->file;
    const cv_source *source = file->source;
    cv_error refusal = {0};
    const cv_source quiet = cv_source_with_error(*source, &refusal);
    const int side = array->rank > 0 ? cv_side_at(place) : -1;
    file->source = &quiet;
    bool is_read = false;
    if (is_sparse)
        is_read = read_graph(file, place, array);
    else if (cv_is_in_group(place, "obsp"))
        is_read = read_search(file, place, index_base, array);
    else if (side == CV_COLUMNS)
        is_read = read_along_var(record, place, var, array);
    else if (side == CV_ROWS)
        is_read = read_rows(file, place, array->shape[0], array);
    else
        is_read = read_numbers(file, place, cv_array_length(array), width_of(array), array);
    file->source = source;
    if (refusal.status == CV_NO_MEMORY)
        cv_merge_error(source->error, &refusal);
    return is_read && !refusal.status && has_valid_indices(array, index_base);
}
