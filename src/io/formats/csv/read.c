/* Reads a table on all threads. The number of rows is unknown until the end, so each block of text
 * becomes a small matrix, sparse if it is mostly zeros, and these are then joined. */
#include <stdlib.h>

#include "io/formats/csv/csv.h"

enum {
    HEAD_LINES = 32, /* lines that decide the layout, unless they are very long */
    MIN_HEAD_LINES = 4,
    LONG_HEAD = 4 << 20,
    MIN_SPARSE_CELLS = 1 << 16,
    CELLS_PER_NONZERO = 4, /* from here on, rows are kept sparse */
};

typedef struct {
    cv_matrix matrix;
    int64_t nonzeros;
    int64_t first_row; /* in the whole */
    int64_t first_nonzero;
} row_block;

typedef struct {
    cv_csv_block block;
    int64_t capacity; /* of the block's values */
    row_block parsed;
} worker;

typedef struct {
    const cv_source *source;
    cv_csv_layout layout;
    row_block *row_blocks;
    int64_t row_block_count;
    int64_t row_block_room;
    cv_name_list names;
    cv_name_list texts;
    cv_lines unfinished; /* a record whose quote was still open at the end of its block */
    int64_t rows;
    int64_t nonzeros;
    int64_t lines;
    int64_t empty_rows;
    int64_t headers;
    int64_t tallies;
    bool grouped;
    double held; /* bytes in the row blocks */
    double next_check;
} reading;

/* Copies all rows, from either layout to either, to start at `row` and, if sparse, `position`. */
static void copy_rows(const cv_matrix *from, const cv_matrix *to, int64_t row, int64_t position) {
    const double *values = from->values;
    double *out = to->values;
    if (!to->row_offsets && !from->row_offsets) {
        memcpy(out + row * to->columns, values, from->stored * sizeof *out);
        return;
    }
    if (!to->row_offsets)
        memset(out + row * to->columns, 0, from->rows * to->columns * sizeof *out);
    for (int64_t own = 0; own < from->rows; own++, row++) {
        const int64_t start = cv_row_start(from, own);
        for (int64_t i = start, end = cv_row_start(from, own + 1); i < end; i++) {
            if (values[i] == 0)
                continue;
            const int64_t column = cv_column_at(from, start, i);
            if (to->row_offsets)
                to->column_indices[position] = (int32_t)column;
            out[to->row_offsets ? position++ : row * to->columns + column] = values[i];
        }
        if (to->row_offsets)
            to->row_offsets[row + 1] = position;
    }
}

static void release_worker(void *state) {
    worker *self = state;
    free(self->block.values);
    cv_names_free(&self->block.names.names);
    cv_names_free(&self->block.texts.names);
    cv_matrix_free(&self->parsed.matrix);
}

static void parse_block(const void *shared, void *state, const cv_lines *lines, cv_error *error) {
    const cv_csv_layout *layout = &((const reading *)shared)->layout;
    worker *self = state;
    cv_csv_block *block = &self->block;
    cv_matrix_free(&self->parsed.matrix);
    *block = (cv_csv_block){.values = block->values, .names = block->names, .texts = block->texts};
    block->names.names.count = block->names.text_used = 0;
    block->texts.names.count = block->texts.text_used = 0;
    const int64_t columns = layout->columns;
    const int64_t most = (lines->end - lines->begin) / 2 + columns;
    if (cv_grow(&block->values, &self->capacity, most, sizeof(double), error))
        return;
    cv_csv_parse_block(layout, lines, block, error);

    const cv_matrix dense = cv_dense(block->values, block->rows, columns);
    int64_t nonzeros = 0;
    for (int64_t i = 0; i < dense.stored; i++)
        nonzeros += block->values[i] != 0;
    self->parsed.nonzeros = nonzeros;
    if (!cv_allocate_matrix(&self->parsed.matrix, CV_FLOAT64, dense.rows, columns, nonzeros,
                            nonzeros * CELLS_PER_NONZERO <= dense.stored, error))
        copy_rows(&dense, &self->parsed.matrix, 0, 0);
}

/* A block is parsed on the guess that it starts with a record. Where a quoted name runs on from the
 * block before, it is parsed again behind that record's start. */
static cv_status rejoin_split_record(reading *read, worker *owner, const cv_lines *lines) {
    cv_error *error = read->source->error;
    cv_lines joined = read->unfinished;
    read->unfinished = (cv_lines){0};
    if (joined.buffer && !cv_lines_append(&joined, lines->begin, lines->end, error)) {
        lines = &joined;
        parse_block(read, owner, lines, error);
    }
    if (owner->block.rest && !error->status)
        cv_lines_append(&read->unfinished, owner->block.rest, lines->end, error);
    free(joined.buffer);
    return error->status;
}

static void append_names(cv_name_list *list, const cv_names *names, cv_error *error) {
    for (int64_t i = 0; i < names->count && !error->status; i++)
        cv_append_name(list, cv_name_at(names, i), strlen(cv_name_at(names, i)), error);
}

static void place_block(void *shared, void *state, const cv_lines *lines) {
    reading *read = shared;
    worker *owner = state;
    const cv_csv_block *block = &owner->block;
    cv_error *error = read->source->error;
    if (rejoin_split_record(read, owner, lines))
        return;
    read->lines += block->lines;
    if (block->problem[0])
        cv_refuse(read->source, "line %" PRId64 "%s", read->lines + 1, block->problem);
    append_names(&read->names, &block->names.names, error);
    append_names(&read->texts, &block->texts.names, error);
    if (cv_grow(&read->row_blocks, &read->row_block_room, read->row_block_count + 1,
                sizeof(row_block), error))
        return;
    row_block *placed = &read->row_blocks[read->row_block_count++];
    *placed = (row_block){owner->parsed.matrix, owner->parsed.nonzeros, read->rows, read->nonzeros};
    owner->parsed.matrix = (cv_matrix){0};
    read->rows += block->rows;
    read->nonzeros += placed->nonzeros;
    read->empty_rows += block->empty_rows;
    read->headers += block->headers;
    read->tallies += block->tallies;
    read->grouped |= block->grouped;
    /* No header gives the size, so the memory is checked as the table grows. */
    read->held += (double)placed->matrix.stored * (placed->matrix.row_offsets ? 12 : 8);
    if (read->held > read->next_check) {
        read->next_check = read->held * 1.05;
        cv_check_room(read->source, "the table so far", 2 * read->held);
    }
}

static cv_status join_row_blocks(reading *read, cv_matrix *matrix) {
    const int64_t columns = read->layout.columns;
    if (read->unfinished.buffer)
        return cv_refuse(read->source, "line %" PRId64 " opens a quote that never closes; close it",
                         read->lines + 1);
    if (read->layout.promised_rows && read->layout.promised_rows != read->rows)
        return cv_refuse(read->source,
                         "its first line promises %" PRId64 " vectors, but %" PRId64
                         " follow; copy the file again, or correct that number if you changed it",
                         read->layout.promised_rows, read->rows);
    if (cv_check_shape(read->source, "the table", read->rows, columns))
        return read->source->error->status;
    const int64_t cells = read->rows * columns;
    const bool sparse = cells >= MIN_SPARSE_CELLS && read->nonzeros * CELLS_PER_NONZERO <= cells;
    if (cv_allocate_matrix(matrix, CV_FLOAT64, read->rows, columns, read->nonzeros, sparse,
                           read->source->error))
        return CV_NO_MEMORY;
#pragma omp parallel for schedule(dynamic) if (read->row_block_count > 1)
    for (int64_t i = 0; i < read->row_block_count; i++) {
        row_block *part = &read->row_blocks[i];
        copy_rows(&part->matrix, matrix, part->first_row, part->first_nonzero);
        cv_matrix_free(&part->matrix);
    }
    return CV_OK;
}

/* Joins blocks until they hold enough lines to judge the layout by. */
static cv_status gather_head(cv_text *text, cv_lines *head, cv_error *error) {
    cv_lines more = {0};
    int64_t lines = 0;
    for (int64_t counted = 0; !error->status;) {
        for (const char *at = head->begin + counted; at < head->end && lines < HEAD_LINES;) {
            const char *next = cv_skip_any_record(at, head->end);
            if (!next)
                break;
            lines += *at != '#' && !cv_is_geo_remark(at) && !cv_is_line_end(*at);
            counted = next - head->begin;
            at = next;
        }
        if (lines >= (counted > LONG_HEAD ? MIN_HEAD_LINES : HEAD_LINES) ||
            head->end - head->begin > INT64_C(4) * CV_MAX_LINE || !cv_text_next(text, &more, error))
            break;
        head->sequence = more.sequence;
        cv_lines_append(head, more.begin, more.end, error);
    }
    free(more.buffer);
    return error->status;
}

/* Refuses a Matrix Market file without its banner, which would pass for three columns. */
static cv_status refuse_coordinates(const reading *read, const cv_matrix *matrix) {
    const double *values = matrix->values;
    if (read->layout.separator != ' ' || read->layout.has_header || matrix->columns != 3 ||
        read->source->options->header == CV_HEADER_NO || matrix->row_offsets ||
        values[2] != (double)(matrix->rows - 1))
        return CV_OK;
    for (int64_t i = 3; i < matrix->stored; i++)
        if (i % 3 < 2 && (values[i] < 1 || values[i] > values[i % 3]))
            return CV_OK;
    return cv_refuse(read->source,
                     "looks like Matrix Market without its banner; start it with '%%%%MatrixMarket "
                     "matrix coordinate real general', or add %sheader no if it is a table",
                     read->layout.flag_prefix);
}

static cv_status finish_table(reading *read, cv_input *input) {
    const cv_csv_table table = {read->source,       &read->layout, input,
                                &read->texts.names, read->headers, read->tallies};
    cv_error *error = read->source->error;
    if (read->layout.form == CV_MOLECULES)
        return cv_csv_handle_totals(&table) ? error->status : cv_csv_pivot(&table);
    if (read->layout.form == CV_LONG)
        return cv_csv_handle_totals(&table) || cv_csv_pivot(&table) ? error->status
                                                                    : cv_csv_drop_tallies(&table);
    if (!refuse_coordinates(read, &input->matrix) && !cv_csv_check_repeats(&table) &&
        !cv_csv_handle_totals(&table) && !cv_csv_drop_tallies(&table) &&
        !cv_csv_take_label_rows(&table) && !cv_csv_fill_annotations(&table) &&
        read->source->options->orientation == CV_ORIENTATION_TRANSPOSED) {
        cv_swap_labels(input);
        cv_transpose_in_place(&input->matrix, error);
    }
    return error->status;
}

static cv_status read_table(const cv_opened_input *opened, cv_input *input) {
    static const cv_block_steps steps = {sizeof(worker), parse_block, place_block, NULL,
                                         release_worker};
    cv_text *text = opened->text;
    cv_lines *first = opened->first_block;
    const cv_source *source = opened->source;
    cv_error *error = source->error;
    cv_arena arena = {.error = error};
    reading read = {.source = source};
    const bool whole =
        !gather_head(text, first, error) &&
        !cv_csv_find_layout(source, first, &read.layout, &read.lines, input, &arena) &&
        !cv_read_blocks(text, first, &steps, &read, error) &&
        !join_row_blocks(&read, &input->matrix);
    input->format = cv_is_blank(read.layout.separator) ? "tsv" : "csv";
    input->rows.names = read.names.names;
    if (read.grouped)
        cv_note(input, "marks between thousands are dropped");
    if (read.empty_rows)
        cv_note(input, "left out %" PRId64 " row%s of empty cells", read.empty_rows,
                read.empty_rows == 1 ? "" : "s");
    if (read.headers)
        cv_note(input, "skipped %" PRId64 " repeat%s of the header", read.headers,
                read.headers == 1 ? "" : "s");
    for (int64_t i = 0; i < read.row_block_count; i++)
        cv_matrix_free(&read.row_blocks[i].matrix);
    free(read.row_blocks);
    free(read.unfinished.buffer);
    if (whole)
        finish_table(&read, input);
    cv_arena_free(&arena);
    cv_names_free(&read.texts.names);
    return error->status;
}

const cv_format cv_csv_format = {
    .name = "csv",
    .container = CV_IN_TEXT,
    .flags = CV_FLAGS_OF_TABLES,
    .kind = "a table",
    .read = read_table,
    .ending = ".csv",
    .may_gzip = true,
    .holds = CV_ONE_TABLE,
    .write_table = cv_write_csv,
};
