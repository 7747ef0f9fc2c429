/* A matrix that stays in its file, and is read a block of rows at a time. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

#include "io/store/raw.h"
#include "io/store_input/rows.h"

enum {
    MODEST_KEPT_BYTES = 1 << 27,
    KEPT_SHARE = 4, /* a row of decoded chunks may take this part of `most_bytes` */
    MOST_FORKED_CHUNK_BYTES = 32 << 20, /* every thread would keep a few larger ones decoded */
};

/* Holds no HDF5 identifier: the chunk maps read the datasets, and `file` is only a source. */
typedef struct file_rows {
    cv_row_reader common;
    struct file_rows *parent; /* of a fork, which owns only its decoded chunks */
    cv_read_options options;
    cv_source source;
    cv_tree file;
    char path[CV_TREE_MAX_PATH];
    cv_stored_entries entries;
    cv_chunk_map values;
    cv_chunk_map indices;
    int64_t columns; /* as stored */
    int32_t *places; /* for cv_keep_columns, or NULL */
    int64_t kept_columns;
} file_rows;

static cv_status read_rows(const file_rows *self, int64_t first, int64_t count, cv_matrix *block) {
    if (!self->common.row_offsets) {
        const cv_tree_dataset band = cv_tree_dataset_band(&self->entries.values, first, count);
        return cv_read_dense_rows(&band, block);
    }
    const int64_t *offsets = self->common.row_offsets + first;
    block->row_offsets = cv_host_alloc(count + 1, sizeof *offsets, self->source.error);
    if (!block->row_offsets)
        return CV_NO_MEMORY;
    for (int64_t row = 0; row <= count; row++)
        block->row_offsets[row] = offsets[row] - offsets[0];
    if (cv_read_sparse_rows(&self->entries, first, offsets[0], block))
        return self->source.error->status;
    return cv_sort_rows(&self->source, first, block);
}

/* The source keeps its first size and time, by which a change is noticed. */
static cv_status reopen(file_rows *self, cv_error *error) {
    cv_source opened;
    if (cv_source_open(&self->options, &opened, error))
        cv_source_close(&opened);
    self->source.descriptor = opened.descriptor;
    return error->status;
}

static int64_t bytes_read_by(const file_rows *self) {
    return self->values.bytes_read + self->indices.bytes_read;
}

static cv_status read_block(cv_row_reader *reader, int64_t first, int64_t count, cv_matrix *block,
                            cv_error *error) {
    file_rows *self = (file_rows *)reader;
    cv_error failure = {0};
    self->source.error = &failure;
    *block = (cv_matrix){.rows = count, .columns = self->columns};
    if (self->options.reopens_file && reopen(self, error))
        return error->status;
    cv_mark_reading(self->options.path);
    if (!read_rows(self, first, count, block) && self->places)
        cv_keep_columns(block, self->places, self->kept_columns, &failure);
    cv_mark_reading(NULL);
    reader->bytes_read = bytes_read_by(self);
    /* The check for a changed file follows the read, so that it covers it. Its error takes
     * precedence, since a change explains any other. */
    self->source.error = error;
    if (!self->source.is_zarr) /* whose files are checked as they are opened */
        cv_check_unchanged(&self->source);
    if (self->options.reopens_file)
        cv_source_close(&self->source);
    cv_merge_error(error, &failure);
    if (error->status)
        cv_matrix_free(block);
    return error->status;
}

static void close_reader(cv_row_reader *reader) {
    file_rows *self = (file_rows *)reader;
    cv_chunk_map_free(&self->values);
    cv_chunk_map_free(&self->indices);
    cv_source_close(&self->source);
    free((void *)self->options.path);
    free((void *)reader->row_offsets);
    free(self->places);
    free(self);
}

static void close_fork(cv_row_reader *reader) {
    file_rows *self = (file_rows *)reader;
#pragma omp critical(cv_forks)
    {
        self->parent->values.bytes_read += reader->bytes_read;
        self->parent->common.bytes_read = bytes_read_by(self->parent);
    }
    cv_chunk_map_leave(&self->values);
    cv_chunk_map_leave(&self->indices);
    free(self);
}

static cv_row_reader *fork_reader(cv_row_reader *reader, cv_error *error) {
    file_rows *parent = (file_rows *)reader;
    file_rows *self = cv_host_alloc(1, sizeof *self, error);
    if (!self)
        return NULL;
#pragma omp critical(cv_forks)
    *self = *parent;
    self->parent = parent;
    self->common = (cv_row_reader){reader->row_offsets, .read = read_block, .close = close_fork};
    self->file.source = &self->source;
    self->entries.values.file = self->entries.indices.file = &self->file;
    self->entries.values.map = &self->values;
    self->entries.indices.map = &self->indices;
    cv_chunk_map_fork(&parent->values, &self->values, error);
    if (!cv_chunk_map_fork(&parent->indices, &self->indices, error))
        return &self->common;
    close_fork(&self->common);
    return NULL;
}

static bool suits_forks(const cv_chunk_map *map) {
    return !map->kept || map->grid.pipeline.chunk_bytes <= MOST_FORKED_CHUNK_BYTES;
}

static file_rows *new_reader(const cv_source *source) {
    file_rows *self = cv_host_alloc(1, sizeof *self, source->error);
    if (!self)
        return NULL;
    const bool reopens = source->options->reopens_file && !source->is_zarr;
    const bool stays_open = !reopens && !source->is_zarr;
    *self = (file_rows){
        .common = {.read = read_block, .close = close_reader},
        .options = {.path = cv_copy_text(source->options->path, source->error),
                    .reopens_file = reopens},
        .source = {.options = &self->options,
                   .descriptor = stays_open ? fcntl(source->descriptor, F_DUPFD_CLOEXEC, 0) : -1,
                   .bytes = source->bytes,
                   .modified = source->modified,
                   .is_zarr = source->is_zarr},
        .file.source = &self->source,
        .entries.path = self->path};
    if (stays_open && self->source.descriptor < 0)
        cv_refuse(source, "cannot be kept open (%s); raise ulimit -n", strerror(errno));
    return self;
}

/* Makes a copy of the dataset that is read by `map` alone. False if that is not possible, or if a
 * row of chunks is too large to keep decoded, since every block would then decode it again. */
static bool detach(file_rows *self, const cv_tree_dataset *dataset, cv_chunk_map *map,
                   cv_tree_dataset *detached) {
    const cv_source *source = dataset->file->source;
    if (source->error->status || !cv_map_numbers(dataset, map))
        return false;
    *detached = *dataset;
    detached->file = &self->file;
    detached->map = map;
    detached->id = detached->type = detached->creation = detached->record = H5I_INVALID_HID;
    const int64_t room = cv_max(source->options->most_bytes / KEPT_SHARE, MODEST_KEPT_BYTES);
    return !map->kept || map->grid.pipeline.chunk_bytes <= room / map->grid.chunks_across;
}

bool cv_open_row_reader(const cv_stored_entries *entries, cv_matrix *matrix) {
    const cv_tree_dataset *values = &entries->values;
    file_rows *self = new_reader(values->file->source);
    if (!self)
        return false;
    if (!detach(self, values, &self->values, &self->entries.values) ||
        (matrix->row_offsets &&
         !detach(self, &entries->indices, &self->indices, &self->entries.indices))) {
        close_reader(&self->common);
        return false;
    }
    snprintf(self->path, sizeof self->path, "%s", entries->path);
    self->entries.by_column = entries->by_column;
    self->values.type = cv_value_type(values);
    self->values.bounds = cv_value_bounds(values);
    self->columns = matrix->columns;
    self->common.row_offsets = matrix->row_offsets;
    if (matrix->row_offsets && suits_forks(&self->values) && suits_forks(&self->indices))
        self->common.fork = fork_reader;
    *matrix = (cv_matrix){matrix->rows, self->columns, values->count, .type = self->values.type};
    *values->file->reader = &self->common;
    return true;
}

bool cv_exceeds_most_bytes(const cv_tree *file, double bytes) {
    const int64_t most = file->source->options->most_bytes;
    return file->reader && most > 0 && bytes > (double)most;
}

void cv_reader_keep_columns(cv_input *input, const int32_t *places, int64_t kept, cv_error *error) {
    file_rows *self = (file_rows *)input->reader;
    self->places = cv_host_alloc(self->columns, sizeof *places, error);
    if (self->places)
        memcpy(self->places, places, self->columns * sizeof *places);
    input->matrix.columns = self->kept_columns = kept;
}
