/* Reads Matrix Market on all threads. Each parses a block into its own cache-sized buffers, learns
 * the block's place once all earlier blocks are counted, and copies it there. */
#include "io/formats/matrix_market/matrix_market.h"

enum {
    QUICKLY_COUNTED = 1 << 24 /* bytes */
};

typedef struct {
    cv_mtx_block block;
    int64_t capacity; /* of the block's triplets */
    int64_t position; /* of the block's triplets in the whole; -1 to drop them */
} worker;

typedef struct {
    const cv_source *source;
    cv_mtx_header header;
    cv_triplets triplets; /* empty when the entries are only counted */
    int64_t stored;
    int64_t entries;
    int64_t lines;
} reading;

static void parse_block(const void *shared, void *state, const cv_lines *lines, cv_error *error) {
    worker *self = state;
    cv_mtx_block *block = &self->block;
    *block = (cv_mtx_block){.triplets = block->triplets};
    int64_t needed = (lines->end - lines->begin) / 2 + 1;
    if (needed > self->capacity) {
        cv_triplets_free(&block->triplets);
        self->capacity = needed + needed / 8;
        if (cv_triplets_alloc(&block->triplets, self->capacity, error))
            return;
    }
    cv_mtx_parse_block(&((const reading *)shared)->header, lines, block);
}

static void place_block(void *shared, void *state, const cv_lines *lines) {
    (void)lines;
    reading *read = shared;
    worker *owner = state;
    const cv_mtx_block *block = &owner->block;
    read->lines += block->lines;
    if (block->problem[0])
        cv_refuse(read->source, "line %" PRId64 " %s", read->lines, block->problem);
    read->entries += block->entries;
    bool fits = read->triplets.values && read->entries <= read->header.entries;
    owner->position = fits ? read->stored : -1;
    read->stored += block->stored;
}

static void store_block(const void *shared, void *state) {
    const reading *read = shared;
    const worker *self = state;
    const int64_t stored = self->block.stored;
    if (self->position < 0 || stored == 0)
        return;
    const cv_triplets *from = &self->block.triplets;
    const cv_triplets *to = &read->triplets;
    memcpy(to->values + self->position, from->values, stored * sizeof(double));
    if (!read->header.is_array) {
        memcpy(to->rows + self->position, from->rows, stored * sizeof(int32_t));
        memcpy(to->columns + self->position, from->columns, stored * sizeof(int32_t));
    }
}

static void release_worker(void *state) {
    cv_triplets_free(&((worker *)state)->block.triplets);
}

/* When a small file cannot hold what it declares, this allocates nothing, and the entries are
 * counted for the message. */
static cv_status make_room(reading *read, const cv_stream *stream, bool transposed) {
    const cv_mtx_header *header = &read->header;
    const cv_source *source = read->source;
    int shortest_line = header->is_array ? 2 : header->is_pattern ? 4 : 6;
    if (!source->is_pipe && header->entries > cv_stream_max_bytes(stream) / shortest_line) {
        if (source->bytes < QUICKLY_COUNTED)
            return CV_OK;
        return cv_refuse(source,
                         "declares %" PRId64 " entries, more than its %" PRId64
                         " bytes can hold; it may be cut short, so copy or download it again",
                         header->entries, source->bytes);
    }
    const int64_t stored = header->entries * (header->symmetry ? 2 : 1);
    const double offsets = 8.0 * (double)(transposed ? header->columns : header->rows);
    if (cv_check_room(source, "the matrix that its size line declares",
                      header->is_array ? 8.0 * (double)stored : 16.0 * (double)stored + offsets))
        return source->error->status;
    if (!header->is_array)
        return cv_triplets_alloc(&read->triplets, stored, source->error);
    read->triplets.values = cv_host_alloc(header->entries, sizeof(double), source->error);
    return source->error->status;
}

static cv_status read_entries(reading *read, cv_text *text, cv_lines *first) {
    static const cv_block_steps steps = {sizeof(worker), parse_block, place_block, store_block,
                                         release_worker};
    const cv_mtx_header *header = &read->header;
    read->lines = header->lines;
    if (!cv_read_blocks(text, first, &steps, read, read->source->error) &&
        read->entries != header->entries)
        cv_refuse(read->source, "declares %" PRId64 " entries but holds %" PRId64 "; %s",
                  header->entries, read->entries,
                  read->entries < header->entries
                      ? "it may be cut short, so copy or download it again"
                      : "correct its size line");
    return read->source->error->status;
}

/* An array lists columns, so as it stands it is the transpose. With a symmetry it lists only each
 * column's part from the diagonal down, or from below it when skew. */
static cv_status assemble_array(reading *read, bool transposed, cv_matrix *matrix) {
    const cv_mtx_header *header = &read->header;
    const int64_t side = header->rows;
    *matrix = cv_dense(NULL, header->columns, header->rows);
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
    return transposed ? CV_OK : cv_transpose_in_place(matrix, read->source->error);
}

static cv_status assemble_coordinates(reading *read, bool transposed, cv_matrix *matrix) {
    const cv_mtx_header *header = &read->header;
    const cv_triplets listed = read->triplets;
    if (transposed)
        read->triplets = (cv_triplets){listed.columns, listed.rows, listed.values};
    const int64_t shape[2] = {header->rows, header->columns};
    *matrix = (cv_matrix){shape[transposed], shape[!transposed], .stored = read->stored};
    return cv_assemble_triplets(read->source, &read->triplets, matrix);
}

cv_status cv_read_matrix_market(const cv_opened_input *opened, cv_input *input) {
    const cv_stream *stream = opened->stream;
    const bool transposed = stream->source.options->orientation == CV_ORIENTATION_TRANSPOSED;
    reading read = {.source = &stream->source};
    if (!cv_mtx_parse_header(opened, &read.header, input) &&
        !make_room(&read, stream, transposed) &&
        !read_entries(&read, opened->text, opened->first_block))
        (read.header.is_array ? assemble_array : assemble_coordinates)(&read, transposed,
                                                                       &input->matrix);
    if (transposed)
        cv_swap_labels(input);
    cv_triplets_free(&read.triplets);
    return read.source->error->status;
}

const cv_format cv_matrix_market_format = {
    .name = "matrix-market",
    .container = CV_IN_TEXT,
    .recognises = cv_is_matrix_market,
    .kind = "Matrix Market text",
    .read = cv_read_matrix_market,
    .ending = ".mtx",
    .may_gzip = true,
    .holds = CV_ONE_TABLE,
    .only_numbers = true,
    .write_table = cv_write_matrix_market,
};
