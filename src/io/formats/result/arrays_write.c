/* Writes the arrays and the matrices of a result. */
#include <stdlib.h>

#include "io/formats/result/writer.h"
#include "io/store_output/matrix_writer.h"

typedef struct {
    cv_result_file *file;
    cv_slab values; /* or all of a dense matrix, of which `first_row` rows came in earlier calls */
    cv_slab indices;
    int64_t *offsets;
} incoming_matrix;

static void put_dense_block(void *visitor, const cv_block *block, cv_error *error) {
    const incoming_matrix *matrix = visitor;
    cv_slab slab = matrix->values;
    slab.first_row += block->first_row;
    slab.rows = block->matrix.rows;
    slab.data = block->matrix.values;
    cv_result_put(matrix->file, &slab, error);
}

static void hash_sparse_block(void *visitor, const cv_block *block, cv_error *error) {
    const incoming_matrix *matrix = visitor;
    cv_gather_offsets(block, matrix->offsets);
    cv_slab slabs[2] = {matrix->values, matrix->indices};
    cv_silence_hdf5();
    for (int i = 0; i < 2 && block->matrix.stored > 0; i++) {
        slabs[i].first_row = block->first_entry;
        slabs[i].rows = block->matrix.stored;
        slabs[i].data = i ? block->matrix.column_indices : block->matrix.values;
        cv_result_hash(matrix->file, &slabs[i], error);
    }
}

static cv_status put_sparse(cv_result_file *file, const char *path, const cv_matrix_part *part,
                            cv_error *error) {
    cv_silence_hdf5();
    cv_arena *arena = &file->arena;
    const int64_t stored = cv_count_part(part, error);
    int64_t *offsets = cv_host_zeroed(part->rows + 1, sizeof *offsets, error);
    incoming_matrix matrix = {
        file,
        {cv_arena_format(arena, "%s/data", path), cv_hdf5_native_type(part->whole.type), 1,
         .shape = {stored}},
        {cv_arena_format(arena, "%s/indices", path), H5T_NATIVE_INT32, 1, {stored}, .lane = 1},
        offsets};
    const cv_slab indptr = {cv_arena_format(arena, "%s/indptr", path), H5T_NATIVE_INT64, 1,
                            .shape = {part->rows + 1}, .data = offsets};
    if (file->observe)
        cv_visit_blocks(part, hash_sparse_block, &matrix, error);
    else
        cv_store_matrix(&file->store, path, part, stored,
                        (cv_matrix_extras){.watch = hash_sparse_block, .watcher = &matrix}, error);
    if (stored == 0 && !error->status && !cv_result_hash(file, &matrix.values, error))
        cv_result_hash(file, &matrix.indices, error);
    if (!error->status)
        cv_result_hash(file, &indptr, error);
    free(offsets);
    return error->status;
}

/* So that its axes are stored at the end. */
static cv_status list_object(cv_result_file *file, cv_stored_object object, cv_error *error) {
    if (error->status || cv_grow((void *)&file->objects, &file->object_room, file->object_count + 1,
                                 sizeof object, error))
        return error->status;
    object.path = cv_arena_format(&file->arena, "%s", object.path);
    file->objects[file->object_count++] = object;
    return error->status;
}

cv_status cv_result_add_array(cv_result_file *file, const cv_array *array, cv_error *error) {
    file->arena.error = error;
    const cv_matrix values = cv_array_matrix(array);
    const cv_matrix_part all = cv_all_of(&values, NULL);
    const cv_slab slab = {array->path, cv_hdf5_native_type(array->type),
                          array->rank, {array->shape[0], array->shape[1]},
                          array->data, .is_index = array->is_index};
    if (array->row_offsets)
        put_sparse(file, array->path, &all, error);
    else
        cv_result_put(file, &slab, error);
    return list_object(
        file,
        (cv_stored_object){array->path, .axes = {array->axes[0], array->axes[1], array->refers_to}},
        error);
}

static cv_status add_part(cv_result_file *file, cv_stored_object object, int64_t first_row,
                          const cv_matrix_part *part, cv_error *error) {
    incoming_matrix dense = {file, .values = {object.path, cv_hdf5_native_type(part->whole.type), 2,
                                              .shape = {object.axes[0].count, part->columns},
                                              .first_row = first_row}};
    if (cv_part_is_sparse(part))
        put_sparse(file, object.path, part, error);
    else
        cv_visit_blocks(part, put_dense_block, &dense, error);
    return first_row > 0 ? error->status : list_object(file, object, error);
}

cv_status cv_result_add_matrix(cv_result_file *file, const char *path, int64_t first_row,
                               const cv_labelled_matrix *block, cv_error *error) {
    file->arena.error = error;
    const cv_stored_object object = {path, {block->axes[0], block->axes[1]}, .is_matrix = true};
    const cv_matrix_part all = cv_all_of(&block->matrix, block->source);
    return add_part(file, object, first_row, &all, error);
}

cv_status cv_result_add_layers(cv_result_file *file, const cv_dataset *dataset, cv_error *error) {
    static const char *const paths[] = {
        [CV_COUNTS] = CV_RESULT_COUNTS, [CV_EXPRESSION] = CV_RESULT_EXPRESSION};
    const cv_axis *rows = &dataset->current.axes[0];
    file->arena.error = error;
    for (cv_layer layer = CV_COUNTS; layer <= CV_EXPRESSION && !error->status; layer++) {
        const cv_labelled_matrix *matrix = cv_chosen_layer(dataset, layer);
        if (!matrix)
            continue;
        const cv_axis *columns = cv_columns_kept_of(dataset, matrix, &file->arena);
        const cv_matrix_part part = cv_part_along(matrix, rows, columns, &file->arena);
        if (part.rows)
            add_part(file, (cv_stored_object){paths[layer], {*rows, *columns}, .is_matrix = true},
                     0, &part, error);
    }
    return error->status;
}
