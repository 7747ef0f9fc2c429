#include "io/store_output/matrix_writer.h"

#include <stdlib.h>

typedef struct {
    cv_output_store *store;
    const char *path;
    cv_matrix_extras extras;
    cv_open_array *values; /* this round fills those of these two that are set */
    cv_open_array *indices;
    int64_t *offsets;
    uint64_t index_checksum; /* of the indices that it passes over */
} matrix_writer;

static void put_block(void *visitor, const cv_block *block, cv_error *error) {
    matrix_writer *writer = visitor;
    const cv_matrix *rows = &block->matrix;
    bool written = !writer->values ||
                   cv_store_append(writer->values, rows->type,
                                   rows->row_offsets ? rows->stored : rows->rows, rows->values);
    if (writer->indices)
        written &= cv_store_append(writer->indices, CV_INT32, rows->stored, rows->column_indices);
    else if (rows->row_offsets)
        writer->index_checksum +=
            cv_checksum_values(rows->column_indices, CV_INT32, block->first_entry, rows->stored);
    if (rows->row_offsets)
        cv_gather_offsets(block, writer->offsets);
    if (!cv_store_check(writer->store, written, writer->path, error) && writer->values &&
        writer->extras.watch)
        writer->extras.watch(writer->extras.watcher, block, error);
}

/* One round over the blocks, which ends the open arrays. */
static bool fill(matrix_writer *writer, const cv_matrix_part *part, cv_error *error) {
    bool written = !cv_visit_blocks(part, put_block, writer, error);
    written &= !writer->values || cv_store_end_array(writer->values);
    written &= !writer->indices || cv_store_end_array(writer->indices);
    writer->values = writer->indices = NULL;
    return written;
}

static cv_open_array *begin_member(const matrix_writer *writer, const char *name, cv_type type,
                                   int64_t count, cv_error *error) {
    char path[CV_TREE_MAX_PATH];
    cv_open_array *array = cv_store_begin_array(
        writer->store, cv_tree_join(writer->path, name, path), type, 1, &count);
    cv_store_check(writer->store, array, writer->path, error);
    return array;
}

static bool twin_has(const matrix_writer *writer, const char *name, uint64_t checksum) {
    char path[CV_TREE_MAX_PATH];
    json_t *own = cv_json_checksum(checksum);
    const bool is_same =
        json_equal(own, cv_checksum_at(writer->store->checksums, "datasets",
                                       cv_tree_join(writer->extras.twin, name, path)));
    json_decref(own);
    return is_same;
}

static bool link_member(const matrix_writer *writer, const char *name) {
    char paths[2][CV_TREE_MAX_PATH];
    return cv_store_link(writer->store, cv_tree_join(writer->path, name, paths[0]),
                         cv_tree_join(writer->extras.twin, name, paths[1]));
}

/* With a twin, the first round only looks at the indices, and a second writes them if they differ.
 */
static bool put_members(matrix_writer *writer, const cv_matrix_part *part, int64_t stored,
                        cv_error *error) {
    const cv_type fitting = stored <= INT32_MAX ? CV_INT32 : CV_INT64;
    const bool has_one_type = writer->store->one_index_type;
    writer->values = begin_member(writer, "data", part->whole.type, stored, error);
    if (writer->extras.twin) {
        if (!fill(writer, part, error))
            return false;
        if (twin_has(writer, "indices", writer->index_checksum) &&
            twin_has(writer, "indptr",
                     cv_checksum_values(writer->offsets, CV_INT64, 0, part->rows + 1)))
            return link_member(writer, "indices") && link_member(writer, "indptr");
    }
    writer->indices =
        begin_member(writer, "indices", has_one_type ? fitting : CV_INT32, stored, error);
    if (!fill(writer, part, error))
        return false;
    cv_open_array *offsets =
        begin_member(writer, "indptr", has_one_type ? fitting : CV_INT64, part->rows + 1, error);
    cv_store_append(offsets, CV_INT64, part->rows + 1, writer->offsets);
    return cv_store_end_array(offsets);
}

cv_status cv_store_matrix(cv_output_store *store, const char *path, const cv_matrix_part *part,
                          int64_t stored, cv_matrix_extras extras, cv_error *error) {
    const int64_t shape[2] = {part->rows, part->columns};
    matrix_writer writer = {store, path, .extras = extras};
    if (error->status)
        return error->status;
    if (!cv_part_is_sparse(part)) {
        writer.values = cv_store_begin_array(store, path, part->whole.type, 2, shape);
        return cv_store_check(store, writer.values && fill(&writer, part, error), path, error);
    }
    /* A store that leaves known numbers unwritten has nothing to link to. */
    if (!store->checksums || store->known)
        writer.extras.twin = NULL;
    writer.offsets = cv_host_zeroed(part->rows + 1, sizeof *writer.offsets, error);
    const bool written =
        writer.offsets && put_members(&writer, part, stored, error) &&
        cv_store_encoding(store, path, "csr_matrix", "0.1.0") &&
        cv_store_attribute(store, path, "shape", H5T_NATIVE_INT64, &(int64_t){2}, shape);
    free(writer.offsets);
    return cv_store_check(store, written, path, error);
}
