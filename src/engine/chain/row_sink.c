#include "engine/chain/row_sink.h"

#include "base/clock.h"
#include "device/digest.h"
#include "engine/chain/held.h"
#include "engine/chain/results.h"
#include "io/source/source.h"

enum {
    CHUNK_BYTES = 64 << 20,
    SLOTS = 3, /* chunks on the host: one arriving, one waiting and one being written */
};

static void take_chunk(cv_row_sink *sink, const cv_matrix *resident) {
    cv_backend *backend = sink->chain->backend;
    const size_t size = cv_type_size(resident->type);
    cv_matrix chunk = *resident;
    cv_wait_for(&sink->free_slots);
    chunk.values = sink->whole.values ? cv_matrix_rows(&sink->whole, sink->rows, chunk.rows).values
                                      : cv_host_alloc(chunk.stored, size, &backend->error);
    CV_RUN(backend, download, chunk.values, resident->values, chunk.stored * size);
    cv_write_job job = {
        CV_WRITE_MATRIX,
        .path = "matrix",
        .matrix = {chunk, .axes = {sink->step->next_rows, sink->step->next_columns}},
        .first_row = sink->rows,
        .frees_values = !sink->whole.values,
        .done = &sink->free_slots};
    if (cv_ok(backend)) {
        sink->value_sum += cv_sum_digest_terms(
            (cv_words){chunk.values, size, sink->rows * chunk.columns, .count = chunk.stored});
        sink->rows += chunk.rows;
        cv_queue_job(sink->chain->writer, job);
        return;
    }
    if (job.frees_values)
        cv_matrix_free(&chunk);
    sem_post(&sink->free_slots);
}

/* The room is checked first: the system would promise any amount, and kill the run on its use. */
static cv_matrix allocate_whole(cv_backend *backend, int64_t rows, const cv_matrix *block) {
    const cv_source output = {.options = &(cv_read_options){.path = "any output but NAME.h5"},
                              .error = &backend->error};
    const size_t size = cv_type_size(block->type);
    cv_matrix whole = {rows, block->columns, rows * block->columns, .type = block->type};
    if (!cv_check_room(&output, "the whole matrix", (double)whole.stored * (double)size))
        whole.values = cv_host_alloc(whole.stored, size, &backend->error);
    return whole;
}

static void take_rows(void *taker, int64_t first_row, const cv_matrix *block) {
    cv_row_sink *sink = taker;
    cv_backend *backend = sink->chain->backend;
    backend->operations->finish(backend);
    const double start = cv_seconds();
    if (first_row == 0 && cv_keeps_last_matrix(sink->chain))
        sink->whole = allocate_whole(backend, sink->step->next_rows.count, block);
    const int64_t height =
        cv_max(1, CHUNK_BYTES / (block->columns * (int64_t)cv_type_size(block->type)));
    for (int64_t row = 0; row < block->rows && cv_ok(backend); row += height) {
        const cv_matrix chunk = cv_matrix_rows(block, row, cv_min(height, block->rows - row));
        take_chunk(sink, &chunk);
        if (cv_writer_has_failed(sink->chain->writer))
            cv_fail(&backend->error, CV_BAD_INPUT, "its result cannot be written");
    }
    sink->seconds += cv_seconds() - start;
}

void cv_open_sink(cv_row_sink *sink, cv_chain *chain, cv_step *step) {
    *sink = (cv_row_sink){.chain = chain, .step = step};
    sem_init(&sink->free_slots, 0, SLOTS);
    step->take_rows = take_rows;
    step->taker = sink;
}

void cv_close_sink(cv_row_sink *sink, uint64_t *digest) {
    for (int slot = 0; slot < SLOTS; slot++) /* waits until the writer has every chunk */
        cv_wait_for(&sink->free_slots);
    sem_destroy(&sink->free_slots);
    if (sink->rows == 0) {
        cv_matrix_free(&sink->whole);
        return;
    }
    *digest =
        cv_fold_digest(sink->rows, sink->step->next_columns.count, (uint64_t[3]){sink->value_sum});
    sink->chain->host_copy = sink->whole.values ? cv_hold_matrix(sink->chain, &sink->whole) : NULL;
}
