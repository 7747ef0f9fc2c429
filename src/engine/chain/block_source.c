#include "engine/chain/block_source.h"

#include <stdlib.h>

#include "device/half.h"
#include "device/pass.h"
#include "io/source/source.h"
#include "methods/shared/matrix/matrix.h"

enum {
    BLOCK_VALUES = 1 << 24,     /* enough to keep every thread compressing */
    SELECTED_BYTES = 512 << 20, /* of the rows that are put in order at once */
    SELECTED_COPIES = 4,        /* of those on the way, if the matrix is lazy */
};

typedef struct {
    char *pinned;
    int64_t room;
} pinned_buffer;

/* Carries blocks from the back end to a taker, who works on one while the next arrives. Both happen
 * on the caller's thread, and the device writes to the block itself, so the taker has every core.
 */
typedef struct {
    const cv_backend_source *source;
    cv_rows_taker *take;
    void *taker;
    pinned_buffer buffers[2];
    int turn;
    cv_matrix arrived; /* has no rows once it is taken */
    float *promoted;   /* room for the values of a float16 block */
    int64_t promoted_room;
} relay;

/* No taker gets float16. It is promoted here, so that half as much crosses the bus. */
static cv_matrix without_half(relay *self) {
    cv_matrix rows = self->arrived;
    if (rows.type != CV_FLOAT16 ||
        cv_grow((void *)&self->promoted, &self->promoted_room, rows.stored, sizeof(float),
                &self->source->backend->error))
        return rows;
    cv_promote_values(rows.values, rows.stored, self->promoted);
    rows.type = CV_FLOAT32;
    rows.values = self->promoted;
    return rows;
}

/* A failure of the back end is what cuts a pass short. The taker has told its own. */
static void take_arrived(relay *self) {
    cv_backend *backend = self->source->backend;
    const cv_matrix rows = self->arrived.rows ? without_half(self) : self->arrived;
    if (rows.rows && cv_ok(backend) && !self->take(self->taker, &rows))
        cv_reject(backend, "its output cannot be written");
    self->arrived.rows = 0;
}

/* `rows` has resident values, and offsets on the host. */
static cv_matrix start_download(relay *self, const cv_matrix *rows) {
    cv_backend *backend = self->source->backend;
    pinned_buffer *to = &self->buffers[self->turn = !self->turn];
    const int64_t size = (int64_t)cv_type_size(rows->type);
    const int64_t start = cv_row_start(rows, 0);
    const int64_t stored = cv_row_start(rows, rows->rows) - start;
    const int64_t offset_bytes =
        rows->row_offsets ? (rows->rows + 1) * (int64_t)sizeof(int64_t) : 0;
    const int64_t index_bytes = rows->row_offsets ? stored * (int64_t)sizeof(int32_t) : 0;
    const int64_t bytes = offset_bytes + stored * size + index_bytes;
    if (bytes > to->room) {
        backend->operations->release_pinned(to->pinned);
        to->room = bytes + bytes / 4;
        to->pinned = backend->operations->allocate_pinned(backend, to->room);
    }
    if (!cv_ok(backend))
        return (cv_matrix){0};
    cv_matrix host = {rows->rows, rows->columns, stored, rows->type,
                      .values = to->pinned + offset_bytes};
    CV_RUN(backend, start_download, host.values, (char *)rows->values + start * size,
           stored * size);
    if (!rows->row_offsets)
        return host;
    host.row_offsets = (int64_t *)to->pinned;
    host.column_indices = (int32_t *)(to->pinned + bytes - index_bytes);
    CV_RUN(backend, start_download, host.column_indices, rows->column_indices + start, index_bytes);
    for (int64_t row = 0; row <= rows->rows; row++)
        host.row_offsets[row] = rows->row_offsets[row] - start;
    return host;
}

static void hand_over(relay *self, const cv_matrix *rows) {
    cv_backend *backend = self->source->backend;
    if (backend->operations->shares_host_memory) {
        self->arrived = *rows;
        take_arrived(self);
        return;
    }
    const cv_matrix next = start_download(self, rows);
    take_arrived(self);
    backend->operations->finish(backend);
    self->arrived = next;
}

static void hand_over_in_blocks(relay *self, cv_matrix rows) {
    cv_backend *backend = self->source->backend;
    if (rows.row_offsets)
        rows.row_offsets = cv_host_copy(backend, rows.row_offsets, rows.rows + 1, sizeof(int64_t));
    for (int64_t first = 0, end = 0; first < rows.rows && cv_ok(backend); first = end) {
        const int64_t limit = cv_row_start(&rows, first) + self->source->block_values;
        for (end = first + 1; end < rows.rows && cv_row_start(&rows, end + 1) <= limit;)
            end++;
        const cv_matrix block = cv_matrix_rows(&rows, first, end - first);
        hand_over(self, &block);
    }
}

/* A lazy matrix takes any selection as a step, as long as its rows keep their order. */
static bool selects_at_no_cost(const cv_matrix *matrix, const cv_matrix_part *part) {
    const int32_t *rows = part->places[CV_ROWS];
    bool is_free = matrix->lazy || (!rows && !part->places[CV_COLUMNS]);
    for (int64_t i = 1; is_free && rows && i < part->rows; i++)
        is_free = rows[i] > rows[i - 1];
    return is_free;
}

/* As many of the part's rows from `first` on as there is room to copy. `shape` has host offsets. */
static cv_choice next_rows(cv_backend *backend, const cv_matrix *shape, const cv_matrix_part *part,
                           int64_t first) {
    const int64_t budget =
        cv_tile_budget(backend, SELECTED_BYTES) / (shape->lazy ? SELECTED_COPIES : 1);
    const int64_t value_bytes =
        (int64_t)cv_type_size(shape->type) + (cv_is_sparse(shape) ? (int64_t)sizeof(int32_t) : 0);
    cv_choice rows = {0};
    for (int64_t bytes = 0; first + rows.count < part->rows; rows.count++) {
        const int64_t row = cv_index_at(part->places[CV_ROWS], first + rows.count);
        const int64_t values = shape->lazy && cv_is_sparse(shape)
                                   ? cv_source_entries(shape->lazy, row, 1)
                                   : cv_row_start(shape, row + 1) - cv_row_start(shape, row);
        bytes += values * value_bytes + 2 * (int64_t)sizeof(int64_t);
        if (bytes > budget && rows.count > 0)
            break;
    }
    rows.places = cv_new_choice(backend, rows.count).places;
    for (int64_t i = 0; rows.places && i < rows.count; i++)
        rows.places[i] = (int32_t)cv_index_at(part->places[CV_ROWS], first + i);
    return rows;
}

/* Returns the number of stored values. Without a relay, they are only counted. */
static int64_t go_through(const cv_matrix_part *part, relay *to) {
    const cv_backend_source *source = (const cv_backend_source *)part->source;
    cv_backend *backend = source->backend;
    CV_SCRATCH_SCOPE(backend);
    const bool is_at_once = selects_at_no_cost(source->matrix, part);
    const cv_choice columns = {part->columns, (int32_t *)part->places[CV_COLUMNS]};
    cv_matrix shape = *source->matrix;
    if (!is_at_once && shape.row_offsets)
        shape.row_offsets =
            cv_host_copy(backend, shape.row_offsets, shape.rows + 1, sizeof(int64_t));
    int64_t stored = 0;
    for (int64_t first = 0; first < part->rows && cv_ok(backend);) {
        cv_span span = cv_span_begin(backend);
        const cv_choice rows = is_at_once
                                   ? (cv_choice){part->rows, (int32_t *)part->places[CV_ROWS]}
                                   : next_rows(backend, &shape, part, first);
        cv_matrix selected =
            cv_ok(backend) ? cv_select(backend, source->matrix, rows, columns) : (cv_matrix){0};
        cv_pass pass = cv_plan_pass(backend, &selected, (cv_pass_plan){0});
        for (; cv_next_block(&pass); stored += pass.block.stored)
            if (to)
                hand_over_in_blocks(to, pass.block);
        cv_span_end(backend, span);
        cv_matrix_release(backend, &selected);
        first += rows.count;
    }
    return stored;
}

static void read_part(const cv_matrix_part *part, cv_rows_taker *take, void *taker,
                      cv_error *error) {
    relay self = {(const cv_backend_source *)part->source, take, .taker = taker};
    go_through(part, &self);
    take_arrived(&self);
    free(self.promoted);
    for (int turn = 0; turn < 2; turn++)
        if (self.buffers[turn].pinned)
            self.source->backend->operations->release_pinned(self.buffers[turn].pinned);
    cv_merge_error(error, &self.source->backend->error);
}

static int64_t count_stored(const cv_matrix_part *part, cv_error *error) {
    const cv_backend_source *source = (const cv_backend_source *)part->source;
    cv_lazy *lazy = source->matrix->lazy;
    const bool is_all = !part->places[CV_ROWS] && !part->places[CV_COLUMNS];
    if (is_all && (!lazy || lazy->stored >= 0))
        return lazy ? lazy->stored : source->matrix->stored;
    const int64_t stored = go_through(part, NULL);
    if (is_all && cv_ok(source->backend))
        lazy->stored = stored;
    cv_merge_error(error, &source->backend->error);
    return stored;
}

cv_backend_source cv_source_on(cv_backend *backend, const cv_matrix *matrix) {
    return (cv_backend_source){
        {cv_is_sparse(matrix), read_part, count_stored}, backend, matrix, BLOCK_VALUES};
}

cv_labelled_matrix cv_in_blocks(const cv_backend_source *source, const cv_axis axes[2]) {
    const cv_matrix *matrix = source->matrix;
    return (cv_labelled_matrix){
        {matrix->rows, matrix->columns, .type = cv_type_without_half(matrix->type)},
        {axes[0], axes[1]},
        &source->source};
}
