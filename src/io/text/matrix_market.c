/* Reads Matrix Market on all threads. Each parses a block into its own cache-sized buffers, learns
 * the block's place once all earlier blocks are counted, and copies it there. So the entries keep
 * their file order, and the fault reported is the first in the file. */
#include "io/text/matrix_market.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
    MIN_PARALLEL_ENTRIES = 1 << 16
};

typedef struct worker {
    cv_lines lines;
    cv_mtx_block block;
    int64_t capacity; /* of the block's triplets */
    cv_error error;
    int64_t position; /* of the block's triplets in the whole; -1 to drop them */
    bool waiting;
    struct worker *next_waiting;
} worker;

typedef struct {
    const cv_source *source;
    cv_text *text;
    cv_mtx_header header;
    cv_triplets triplets; /* empty when the entries are only counted */

    pthread_mutex_t lock; /* guards all that follows, and the source's error */
    pthread_cond_t placed;
    worker *waiting;
    int64_t next_sequence;
    int64_t stored;
    int64_t entries;
    int64_t lines;
} reading;

static void place_block(reading *read, worker *owner) {
    const cv_mtx_block *block = &owner->block;
    cv_merge_error(read->source->error, &owner->error);
    read->lines += block->lines;
    if (block->fault[0])
        cv_refuse(read->source, "line %" PRId64 " %s", read->lines, block->fault);
    read->entries += block->entries;
    bool fits = read->triplets.values && read->entries <= read->header.entries;
    owner->position = fits ? read->stored : -1;
    read->stored += block->stored;
    read->next_sequence++;
}

/* Whoever closes a gap places all the blocks behind it, so that no thread has to wake up before
 * the next can go on. Returns false once the reading has failed. */
static bool wait_for_place(reading *read, worker *self) {
    pthread_mutex_lock(&read->lock);
    self->waiting = true;
    self->next_waiting = read->waiting;
    read->waiting = self;
    for (worker **link = &read->waiting; *link;) {
        worker *other = *link;
        if (other->lines.sequence == read->next_sequence) {
            place_block(read, other);
            other->waiting = false;
            *link = other->next_waiting;
            link = &read->waiting;
        } else {
            link = &other->next_waiting;
        }
    }
    if (!self->waiting)
        pthread_cond_broadcast(&read->placed);
    while (self->waiting)
        pthread_cond_wait(&read->placed, &read->lock);
    bool healthy = read->source->error->status == CV_OK;
    pthread_mutex_unlock(&read->lock);
    return healthy;
}

static bool read_block(reading *read, worker *self) {
    cv_mtx_block *block = &self->block;
    *block = (cv_mtx_block){.triplets = block->triplets};
    int64_t needed = (self->lines.end - self->lines.begin) / 2 + 1;
    if (!block->triplets.values || needed > self->capacity) {
        cv_triplets_free(&block->triplets);
        self->capacity = needed + needed / 8;
        cv_triplets_alloc(&block->triplets, self->capacity, &self->error);
    }
    if (!self->error.status)
        cv_mtx_parse_block(&read->header, &self->lines, block);
    if (!wait_for_place(read, self))
        return false;
    if (self->position < 0 || block->stored == 0)
        return true;
    const cv_triplets *from = &block->triplets;
    const cv_triplets *to = &read->triplets;
    memcpy(to->values + self->position, from->values, block->stored * sizeof(double));
    if (!read->header.is_array) {
        memcpy(to->rows + self->position, from->rows, block->stored * sizeof(int32_t));
        memcpy(to->columns + self->position, from->columns, block->stored * sizeof(int32_t));
    }
    return true;
}

static cv_status read_entries(reading *read, cv_lines *first) {
    const cv_mtx_header *header = &read->header;
    cv_error *error = read->source->error;
    /* When the file cannot hold what it declares, allocate nothing and count for the message. */
    int shortest_line = header->is_array ? 2 : header->is_pattern ? 4 : 6;
    if (header->entries <= cv_text_max_bytes(read->text) / shortest_line) {
        if (header->is_array)
            read->triplets.values = cv_host_alloc(header->entries, sizeof(double), error);
        else
            cv_triplets_alloc(&read->triplets, header->entries * (header->symmetry ? 2 : 1), error);
        if (error->status)
            return error->status;
    }
    read->next_sequence = first->sequence;
    read->lines = header->lines;
#pragma omp parallel if (header->entries > MIN_PARALLEL_ENTRIES)
    {
        worker self = {0};
        bool healthy = true;
#pragma omp single nowait
        {
            self.lines = *first;
            *first = (cv_lines){0};
            healthy = read_block(read, &self);
        }
        while (healthy && cv_text_next(read->text, &self.lines, &self.error))
            healthy = read_block(read, &self);
        free(self.lines.buffer);
        cv_triplets_free(&self.block.triplets);
    }
    if (read->entries != header->entries)
        cv_refuse(read->source, "declares %" PRId64 " entries but holds %" PRId64 "; %s",
                  header->entries, read->entries,
                  read->entries < header->entries
                      ? "it may be cut short, so copy or download it again"
                      : "correct its size line");
    return error->status;
}

/* An array lists columns, so as it stands it is the transpose. With a symmetry it lists only each
 * column's part from the diagonal down, or from below it when skew. */
static cv_status assemble_array(reading *read, bool transposed, cv_matrix *matrix) {
    const cv_mtx_header *header = &read->header;
    const int64_t side = header->rows;
    *matrix = (cv_matrix){.rows = header->columns,
                          .columns = header->rows,
                          .stored = header->rows * header->columns,
                          .type = CV_FLOAT64};
    if (header->symmetry) {
        double *full = matrix->values =
            cv_host_alloc(matrix->stored, sizeof *full, read->source->error);
        if (!full)
            return CV_NO_MEMORY;
        const double *listed = read->triplets.values;
        for (int64_t column = 0; column < side; column++) {
            full[column * side + column] = header->symmetry == CV_MTX_SKEW ? 0 : *listed++;
            for (int64_t row = column + 1; row < side; row++) {
                full[column * side + row] = *listed;
                full[row * side + column] = header->symmetry * *listed++;
            }
        }
    } else {
        matrix->values = read->triplets.values;
        read->triplets.values = NULL;
    }
    return transposed ? CV_OK : cv_flip(matrix, read->source->error);
}

static cv_status assemble_coordinates(reading *read, bool transposed, cv_matrix *matrix) {
    const cv_mtx_header *header = &read->header;
    const cv_triplets listed = read->triplets;
    if (transposed)
        read->triplets = (cv_triplets){listed.columns, listed.rows, listed.values};
    *matrix = (cv_matrix){.rows = transposed ? header->columns : header->rows,
                          .columns = transposed ? header->rows : header->columns,
                          .stored = read->stored};
    return cv_assemble_triplets(read->source, &read->triplets, matrix);
}

cv_status cv_read_matrix_market(const cv_source *source, cv_text *text, cv_lines *lines,
                                cv_matrix *matrix) {
    const bool transposed = source->options->orientation == CV_ORIENTATION_TRANSPOSED;
    reading read = {.source = source,
                    .text = text,
                    .lock = PTHREAD_MUTEX_INITIALIZER,
                    .placed = PTHREAD_COND_INITIALIZER};
    cv_status status = cv_mtx_parse_header(source, text, lines, &read.header);
    if (!status)
        status = read_entries(&read, lines);
    if (!status)
        status = read.header.is_array ? assemble_array(&read, transposed, matrix)
                                      : assemble_coordinates(&read, transposed, matrix);
    cv_triplets_free(&read.triplets);
    return status;
}
