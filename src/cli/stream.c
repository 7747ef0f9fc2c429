#include "cli/stream.h"

#include <errno.h>
#include <string.h>

#include "base/clock.h"
#include "device/digest.h"
#include "device/operations.h"

enum {
    PIECE_BYTES = 64 << 20,
    SLOTS = 3, /* pieces on the host: one arriving, one waiting and one being written */
};

static void take_slot(row_stream *stream) {
    while (sem_wait(&stream->free_slots) && errno == EINTR)
        continue;
}

static uint64_t sum_terms(const cv_matrix *piece, int64_t first_position) {
    const size_t size = cv_type_size(piece->type);
    uint64_t sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (int64_t i = 0; i < piece->stored; i++) {
        uint64_t wide = 0;
        uint32_t narrow = 0;
        if (size == sizeof wide)
            memcpy(&wide, (const double *)piece->values + i, sizeof wide);
        else
            memcpy(&narrow, (const float *)piece->values + i, sizeof narrow);
        sum += cv_digest_term(wide | narrow, first_position + i);
    }
    return sum;
}

static void take_piece(row_stream *stream, const cv_matrix *resident) {
    cv_backend *backend = stream->chain->backend;
    const size_t size = cv_type_size(resident->type);
    cv_matrix piece = *resident;
    take_slot(stream);
    piece.values = stream->whole.values
                       ? cv_matrix_rows(&stream->whole, stream->rows, piece.rows).values
                       : cv_host_alloc(piece.stored, size, &backend->error);
    CV_RUN(backend, download, piece.values, resident->values, piece.stored * size);
    write_job job = {JOB_MATRIX,
                     .path = "matrix",
                     .matrix = {piece, {stream->step->next_rows, stream->step->next_columns}},
                     .first_row = stream->rows,
                     .frees_values = !stream->whole.values,
                     .done = &stream->free_slots};
    if (cv_ok(backend)) {
        stream->value_sum += sum_terms(&piece, stream->rows * piece.columns);
        stream->rows += piece.rows;
        add_job(stream->chain->writer, job);
        return;
    }
    if (job.frees_values)
        cv_matrix_free(&piece);
    sem_post(&stream->free_slots);
}

static void take_rows(void *taker, int64_t first_row, const cv_matrix *block) {
    row_stream *stream = taker;
    cv_backend *backend = stream->chain->backend;
    backend->operations->finish(backend);
    const double start = cv_seconds();
    if (first_row == 0 && keeps_final_matrix(stream->chain))
        stream->whole = make_room_for_matrix(stream->chain, stream->step->next_rows.count, block);
    const int64_t height =
        cv_max(1, PIECE_BYTES / (block->columns * (int64_t)cv_type_size(block->type)));
    for (int64_t row = 0; row < block->rows && cv_ok(backend); row += height) {
        const cv_matrix piece = cv_matrix_rows(block, row, cv_min(height, block->rows - row));
        take_piece(stream, &piece);
        if (writer_has_failed(stream->chain->writer))
            cv_fail(&backend->error, CV_BAD_INPUT, "its result cannot be written");
    }
    stream->seconds += cv_seconds() - start;
}

void open_stream(row_stream *stream, running_chain *chain, cv_step *step) {
    *stream = (row_stream){.chain = chain, .step = step};
    sem_init(&stream->free_slots, 0, SLOTS);
    step->take_rows = take_rows;
    step->taker = stream;
}

void close_stream(row_stream *stream, uint64_t *digest) {
    for (int slot = 0; slot < SLOTS; slot++) /* the writer is done with the stream */
        take_slot(stream);
    sem_destroy(&stream->free_slots);
    if (stream->rows == 0) {
        cv_matrix_free(&stream->whole);
        return;
    }
    *digest = cv_fold_digest(stream->rows, stream->step->next_columns.count,
                             (uint64_t[3]){stream->value_sum});
    stream->chain->on_host =
        stream->whole.values ? hold_matrix(stream->chain, &stream->whole) : NULL;
}
