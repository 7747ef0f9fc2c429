/* Lines up results from different points of a chain, between which entries were dropped. */
#include "io/formats/anndata/anndata.h"
#include "io/source/assemble.h"

cv_alignment cv_align(cv_anndata *file, const cv_axis *source, const cv_axis *wanted) {
    if (cv_same_axis(source, wanted))
        return (cv_alignment){.related = true, .complete = true};
    if (!source->labels || source->labels != wanted->labels)
        return (cv_alignment){0};
    int64_t span = 0;
    for (int64_t i = 0; i < source->count; i++)
        span = cv_max(span, cv_axis_index(source, i) + 1);
    int32_t *holders = cv_arena_alloc(&file->arena, span, sizeof *holders); /* place + 1 */
    int32_t *places = cv_arena_alloc(&file->arena, wanted->count, sizeof *places);
    if (!holders || !places)
        return (cv_alignment){0};
    for (int64_t i = source->count; i > 0; i--)
        holders[cv_axis_index(source, i - 1)] = (int32_t)i;

    bool complete = true;
    bool equal = source->count == wanted->count;
    for (int64_t i = 0; i < wanted->count; i++) {
        const int64_t entry = cv_axis_index(wanted, i);
        places[i] = entry < span ? holders[entry] - 1 : -1;
        complete &= places[i] >= 0;
        equal = equal && cv_axis_index(source, i) == entry;
    }
    return (cv_alignment){true, complete, equal ? NULL : places};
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

void cv_anndata_aligned(cv_anndata *file, const char *path, const cv_matrix *matrix,
                        const int32_t *row_places, int64_t rows, const int32_t *column_places,
                        int64_t columns) {
    cv_matrix copy = {0};
    cv_matrix transposed = {0};
    if (row_places && cv_anndata_ok(file)) {
        gather_rows(matrix, row_places, rows, &copy, file->error);
        matrix = &copy;
    }
    /* Columns are taken as rows of the transpose, which leaves them sorted whatever their order. */
    if (column_places && cv_anndata_ok(file) &&
        !cv_matrix_transpose(matrix, &transposed, file->error)) {
        cv_matrix_free(&copy);
        gather_rows(&transposed, column_places, columns, &copy, file->error);
        cv_matrix_free(&transposed);
        if (cv_anndata_ok(file))
            cv_transpose_in_place(&copy, file->error);
        matrix = &copy;
    }
    cv_anndata_matrix(file, path, matrix);
    cv_matrix_free(&copy);
}
