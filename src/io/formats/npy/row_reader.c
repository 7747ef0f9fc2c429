/* An array that stays in its file, and is read a block of rows at a time. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>

#include "io/formats/npy/npy.h"
#include "io/source/assemble.h"

typedef struct {
    cv_row_reader common;
    cv_npy_header header;
    cv_matrix shape;
    cv_read_options options;
    cv_source source; /* keeps the file's first size and time, by which a change is noticed */
} npy_rows;

static void read_rows(const npy_rows *self, cv_source source, int64_t first, cv_matrix *block) {
    cv_error failure = {0};
    const cv_source reading = cv_source_with_error(source, &failure);
    cv_read_npy_values(&reading, NULL, &self->header, first, block);
    cv_check_unchanged(&source); /* whose error takes precedence, since it explains any other */
    cv_merge_error(source.error, &failure);
}

static cv_status read_block(cv_row_reader *reader, int64_t first, int64_t count, cv_matrix *block,
                            cv_error *error) {
    const npy_rows *self = (const npy_rows *)reader;
    cv_source source = cv_source_with_error(self->source, error);
    cv_source opened = {.descriptor = -1};
    if (self->options.reopens_file && !cv_source_open(&self->options, &opened, error))
        source.descriptor = opened.descriptor;
    cv_allocate_matrix(block, self->shape.type, count, self->shape.columns, 0, false, error);
    if (!error->status)
        read_rows(self, source, first, block);
    cv_source_close(&opened);
    reader->bytes_read += block->stored * self->header.size;
    if (error->status)
        cv_matrix_free(block);
    return error->status;
}

static void close_reader(cv_row_reader *reader) {
    npy_rows *self = (npy_rows *)reader;
    cv_source_close(&self->source);
    free((void *)self->options.path);
    free(self);
}

cv_row_reader *cv_open_npy_rows(const cv_source *source, const cv_npy_header *header,
                                const cv_matrix *shape) {
    npy_rows *self = cv_host_alloc(1, sizeof *self, source->error);
    if (!self)
        return NULL;
    const bool reopens = source->options->reopens_file;
    *self = (npy_rows){
        .common = {.read = read_block, .close = close_reader},
        .header = *header,
        .shape = *shape,
        .options = {cv_copy_text(source->options->path, source->error), .reopens_file = reopens},
        .source = {&self->options, reopens ? -1 : fcntl(source->descriptor, F_DUPFD_CLOEXEC, 0),
                   source->bytes, .modified = source->modified}};
    if (!reopens && self->source.descriptor < 0)
        cv_refuse(source, "cannot be kept open (%s); raise ulimit -n", strerror(errno));
    if (!source->error->status)
        return &self->common;
    close_reader(&self->common);
    return NULL;
}
