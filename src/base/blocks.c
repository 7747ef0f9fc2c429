#include "base/blocks.h"

#include <stdlib.h>

#include "base/alignment.h"

cv_matrix_part cv_part_along(const cv_labelled_matrix *matrix, const cv_axis *rows,
                             const cv_axis *columns, cv_arena *arena) {
    if (!matrix->matrix.rows)
        return (cv_matrix_part){0};
    const cv_alignment sides[2] = {cv_align(&matrix->axes[0], rows, arena),
                                   cv_align(&matrix->axes[1], columns, arena)};
    if (!sides[0].complete || !sides[1].complete)
        return (cv_matrix_part){0};
    return (cv_matrix_part){matrix->matrix, matrix->source, rows->count, columns->count,
                            .places = {sides[0].places, sides[1].places}};
}

static int64_t row_length(const cv_matrix *matrix, int64_t row) {
    return row < 0 ? 0 : cv_row_start(matrix, row + 1) - cv_row_start(matrix, row);
}

static void gather_rows(const cv_matrix *matrix, const int32_t *places, int64_t rows,
                        cv_matrix *gathered, cv_error *error) {
    const size_t size = cv_type_size(matrix->type);
    *gathered = (cv_matrix){rows, matrix->columns, rows * matrix->columns, .type = matrix->type};
    if (matrix->row_offsets) {
        int64_t *offsets = gathered->row_offsets = cv_host_alloc(rows + 1, sizeof *offsets, error);
        if (!offsets)
            return;
        offsets[0] = 0;
        for (int64_t row = 0; row < rows; row++)
            offsets[row + 1] = offsets[row] + row_length(matrix, places[row]);
        gathered->stored = offsets[rows];
        gathered->column_indices = cv_host_alloc(gathered->stored, sizeof(int32_t), error);
    }
    gathered->values = cv_host_alloc(gathered->stored, size, error);
    if (error->status)
        return;
#pragma omp parallel for schedule(dynamic, 256)
    for (int64_t row = 0; row < rows; row++) {
        const int64_t to = cv_row_start(gathered, row);
        const int64_t length = row_length(gathered, row);
        if (places[row] < 0) {
            memset((char *)gathered->values + to * size, 0, length * size);
            continue;
        }
        const int64_t from = cv_row_start(matrix, places[row]);
        memcpy((char *)gathered->values + to * size, (char *)matrix->values + from * size,
               length * size);
        if (gathered->column_indices)
            memcpy(gathered->column_indices + to, matrix->column_indices + from,
                   length * sizeof(int32_t));
    }
}

/* Columns are taken as rows of the transpose, which leaves them sorted whatever their order. */
static void gather_columns(const cv_matrix *matrix, const int32_t *places, int64_t columns,
                           cv_matrix *gathered, cv_error *error) {
    cv_matrix transposed = {0};
    cv_matrix kept = {0};
    if (!cv_matrix_transpose(matrix, &transposed, error))
        gather_rows(&transposed, places, columns, &kept, error);
    cv_matrix_free(&transposed);
    if (!error->status)
        cv_matrix_transpose(&kept, gathered, error);
    cv_matrix_free(&kept);
}

/* A matrix that is on the host already is one block. */
static void read_from_host(const cv_matrix_part *part, cv_rows_taker *take, void *taker,
                           cv_error *error) {
    const cv_matrix *matrix = &part->whole;
    cv_matrix copies[2] = {{0}};
    if (part->places[CV_ROWS]) {
        gather_rows(matrix, part->places[CV_ROWS], part->rows, &copies[CV_ROWS], error);
        matrix = &copies[CV_ROWS];
    }
    if (part->places[CV_COLUMNS] && !error->status) {
        gather_columns(matrix, part->places[CV_COLUMNS], part->columns, &copies[CV_COLUMNS], error);
        matrix = &copies[CV_COLUMNS];
    }
    if (!error->status)
        take(taker, matrix);
    cv_matrix_free(&copies[CV_ROWS]);
    cv_matrix_free(&copies[CV_COLUMNS]);
}

typedef struct {
    cv_block_visitor *visit;
    void *visitor;
    cv_block block;
    cv_error failure; /* which comes before the source's, as the cause of that */
} block_reader;

static bool take_rows(void *taker, const cv_matrix *rows) {
    block_reader *reader = taker;
    cv_matrix *matrix = &reader->block.matrix;
    const int64_t start = cv_row_start(rows, 0);
    int64_t *offsets = NULL;
    *matrix = *rows;
    matrix->stored = cv_row_start(rows, rows->rows) - start;
    if (start > 0) {
        matrix->values = (char *)rows->values + start * cv_type_size(rows->type);
        matrix->column_indices += start;
        matrix->row_offsets = offsets =
            cv_host_alloc(rows->rows + 1, sizeof *offsets, &reader->failure);
    }
    for (int64_t row = 0; offsets && row <= rows->rows; row++)
        offsets[row] = rows->row_offsets[row] - start;
    if (!reader->failure.status)
        reader->visit(reader->visitor, &reader->block, &reader->failure);
    free(offsets);
    reader->block.first_row += matrix->rows;
    reader->block.first_entry += matrix->stored;
    return !reader->failure.status;
}

cv_status cv_visit_blocks(const cv_matrix_part *part, cv_block_visitor *visit, void *visitor,
                          cv_error *error) {
    block_reader reader = {visit, .visitor = visitor};
    if (!error->status)
        (part->source ? part->source->read : read_from_host)(part, take_rows, &reader, error);
    if (reader.failure.status)
        *error = reader.failure;
    return error->status;
}

static void add_stored(void *total, const cv_block *block, cv_error *error) {
    (void)error;
    *(int64_t *)total += block->matrix.stored;
}

int64_t cv_count_part(const cv_matrix_part *part, cv_error *error) {
    if (!cv_part_is_sparse(part))
        return part->rows * part->columns;
    int64_t stored = 0;
    if (!part->source)
        cv_visit_blocks(part, add_stored, &stored, error);
    else if (!error->status)
        stored = part->source->count_stored(part, error);
    return stored;
}

void cv_gather_offsets(const cv_block *block, int64_t *offsets) {
    for (int64_t row = 0; row <= block->matrix.rows; row++)
        offsets[block->first_row + row] = block->first_entry + block->matrix.row_offsets[row];
}
