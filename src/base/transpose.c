/* Transposes on the host. The sparse one is a stable counting sort by column, so its result does
 * not depend on the threads. With many columns a direct scatter would miss the cache on every
 * entry: entries go first to a bucket of adjacent columns, and each bucket is then sorted alone. */
#include "base/matrix.h"

#include <omp.h>
#include <stdlib.h>

enum {
    TILE = 32,
    DIRECT_COLUMNS = 4096, /* up to here each column is its own bucket */
    BUCKETS = 1024,
    MAX_SHIFT = 16, /* a column's place in its bucket fits 16 bits */
    AHEAD = 12,     /* entries; the hardware cannot prefetch for so many buckets */
    PARTS_PER_THREAD = 4,
    MIN_PART = 1 << 14,
};

typedef struct {
    const cv_matrix *from;
    const int32_t *entry_rows; /* NULL when `from` has row offsets */
    cv_matrix *to;
    int64_t first; /* position of the first entry in `from` */
    int shift;     /* a bucket holds 2^shift columns */
    int64_t buckets;
    int64_t parts;
    int64_t *cursors; /* parts x buckets */
    uint16_t *places; /* each moved entry's column within its bucket; NULL when shift is 0 */
} column_sort;

static inline void copy_value(void *to, int64_t to_index, const void *from, int64_t from_index,
                              cv_type type) {
    if (type == CV_FLOAT32)
        ((float *)to)[to_index] = ((const float *)from)[from_index];
    else
        ((double *)to)[to_index] = ((const double *)from)[from_index];
}

static inline void copy_dense_value(void *to, int64_t to_index, const cv_matrix *from,
                                    int64_t from_index) {
    if (from->type == CV_FLOAT16)
        ((uint16_t *)to)[to_index] = ((const uint16_t *)from->values)[from_index];
    else
        copy_value(to, to_index, from->values, from_index, from->type);
}

static void transpose_dense(const cv_matrix *from, void *to) {
    const int64_t rows = from->rows;
    const int64_t columns = from->columns;
#pragma omp parallel for collapse(2) if (rows * columns > MIN_PART)
    for (int64_t left = 0; left < columns; left += TILE)
        for (int64_t top = 0; top < rows; top += TILE)
            for (int64_t column = left; column < cv_min(left + TILE, columns); column++)
                for (int64_t row = top; row < cv_min(top + TILE, rows); row++)
                    copy_dense_value(to, column * rows + row, from, row * columns + column);
}

static int64_t part_start(const column_sort *sort, int64_t part) {
    return sort->first + sort->to->stored * part / sort->parts;
}

/* Leaves in each cursor where its part's first entry of that bucket goes. */
static void plan_buckets(const column_sort *sort) {
#pragma omp parallel for schedule(dynamic) if (sort->parts > 1)
    for (int64_t part = 0; part < sort->parts; part++) {
        int64_t *counts = sort->cursors + part * sort->buckets;
        memset(counts, 0, sort->buckets * sizeof *counts);
        for (int64_t i = part_start(sort, part), end = part_start(sort, part + 1); i < end; i++)
            counts[sort->from->column_indices[i] >> sort->shift]++;
    }
    int64_t position = 0;
    for (int64_t bucket = 0; bucket < sort->buckets; bucket++) {
        sort->to->row_offsets[bucket << sort->shift] = position;
        for (int64_t part = 0; part < sort->parts; part++) {
            int64_t *cursor = &sort->cursors[part * sort->buckets + bucket];
            int64_t count = *cursor;
            *cursor = position;
            position += count;
        }
    }
    sort->to->row_offsets[sort->to->rows] = position;
}

static void fill_buckets(column_sort sort, int64_t part) {
    const cv_matrix from = *sort.from;
    const cv_matrix to = *sort.to;
    const size_t size = cv_type_size(to.type);
    const int32_t place_mask = (1 << sort.shift) - 1;
    int64_t *cursors = sort.cursors + part * sort.buckets;
    int64_t i = part_start(&sort, part);
    int64_t row = sort.entry_rows ? 0 : cv_row_holding(&from, i);
    for (int64_t end = part_start(&sort, part + 1); i < end; i++) {
        if (sort.entry_rows)
            row = sort.entry_rows[i];
        else
            while (from.row_offsets[row + 1] <= i)
                row++;
        int32_t column = from.column_indices[i];
        int64_t position = cursors[column >> sort.shift]++;
        to.column_indices[position] = (int32_t)row;
        copy_value(to.values, position, from.values, i, from.type);
        __builtin_prefetch(to.column_indices + position + AHEAD, 1);
        __builtin_prefetch((char *)to.values + (position + AHEAD) * size, 1);
        if (sort.places) {
            sort.places[position] = (uint16_t)(column & place_mask);
            __builtin_prefetch(sort.places + position + AHEAD, 1);
        }
    }
}

/* `scratch` has room for a cursor per column of the bucket, and for a copy of its entries. */
static void sort_bucket(const column_sort *sort, int64_t bucket, int64_t *scratch) {
    const cv_matrix to = *sort->to;
    const size_t size = cv_type_size(to.type);
    const int64_t width = cv_min(INT64_C(1) << sort->shift, to.rows - (bucket << sort->shift));
    int64_t *offsets = to.row_offsets + (bucket << sort->shift);
    const int64_t start = offsets[0];
    const int64_t count = offsets[width] - start;
    const uint16_t *places = sort->places + start;
    int64_t *cursors = memset(scratch, 0, width * sizeof *scratch);
    char *values = memcpy(cursors + width, (char *)to.values + start * size, count * size);
    int32_t *rows = memcpy(values + count * size, to.column_indices + start, count * sizeof *rows);

    for (int64_t i = 0; i < count; i++)
        cursors[places[i]]++;
    for (int64_t place = 1; place < width; place++)
        offsets[place] = offsets[place - 1] + cursors[place - 1];
    memcpy(cursors, offsets, width * sizeof *cursors);
    for (int64_t i = 0; i < count; i++) {
        int64_t position = cursors[places[i]]++;
        to.column_indices[position] = rows[i];
        copy_value(to.values, position, values, i, to.type);
    }
}

static cv_status sort_buckets(const column_sort *sort, cv_error *error) {
    const int64_t width = INT64_C(1) << sort->shift;
    const int64_t *offsets = sort->to->row_offsets;
    cv_status status = CV_OK;
#pragma omp parallel if (sort->parts > 1)
    {
        cv_error failure = {0};
        int64_t *scratch = NULL;
        int64_t capacity = 0;
#pragma omp for schedule(dynamic) nowait
        for (int64_t bucket = 0; bucket < sort->buckets; bucket++) {
            int64_t end = offsets[cv_min((bucket + 1) * width, sort->to->rows)];
            int64_t needed = width + 2 * (end - offsets[bucket * width]);
            if (needed > capacity) {
                free(scratch);
                capacity = needed + needed / 4;
                scratch = cv_host_alloc(capacity, sizeof *scratch, &failure);
            }
            if (scratch)
                sort_bucket(sort, bucket, scratch);
        }
        free(scratch);
        if (failure.status) {
#pragma omp critical
            status = cv_fail(error, failure.status, "%s", failure.message);
        }
    }
    return status;
}

cv_status cv_entries_transpose(const cv_matrix *entries, const int32_t *entry_rows,
                               cv_matrix *transposed, cv_error *error) {
    column_sort sort = {.from = entries, .entry_rows = entry_rows, .to = transposed};
    sort.first = entry_rows ? 0 : entries->row_offsets[0];
    int64_t stored =
        entry_rows ? entries->stored : entries->row_offsets[entries->rows] - sort.first;
    if (entries->columns > DIRECT_COLUMNS)
        while (sort.shift < MAX_SHIFT && entries->columns >> sort.shift > BUCKETS)
            sort.shift++;
    sort.buckets = (entries->columns + (INT64_C(1) << sort.shift) - 1) >> sort.shift;
    sort.parts = cv_min(stored / MIN_PART + 1, (int64_t)PARTS_PER_THREAD * omp_get_max_threads());
    sort.cursors = cv_host_alloc(sort.parts * sort.buckets, sizeof *sort.cursors, error);
    if (sort.shift)
        sort.places = cv_host_alloc(stored, sizeof *sort.places, error);
    *transposed = (cv_matrix){
        .rows = entries->columns,
        .columns = entries->rows,
        .stored = stored,
        .type = entries->type,
        .values = cv_host_alloc(stored, cv_type_size(entries->type), error),
        .row_offsets = cv_host_alloc(entries->columns + 1, sizeof(int64_t), error),
        .column_indices = cv_host_alloc(stored, sizeof(int32_t), error),
    };

    cv_status status = CV_NO_MEMORY;
    if (sort.cursors && (sort.places || !sort.shift) && transposed->values &&
        transposed->row_offsets && transposed->column_indices) {
        plan_buckets(&sort);
#pragma omp parallel for schedule(dynamic) if (sort.parts > 1)
        for (int64_t part = 0; part < sort.parts; part++)
            fill_buckets(sort, part);
        status = sort.places ? sort_buckets(&sort, error) : CV_OK;
    }
    free(sort.cursors);
    free(sort.places);
    if (status)
        cv_matrix_free(transposed);
    return status;
}

cv_status cv_matrix_transpose(const cv_matrix *matrix, cv_matrix *transposed, cv_error *error) {
    if (matrix->row_offsets)
        return cv_entries_transpose(matrix, NULL, transposed, error);
    const int64_t stored = matrix->rows * matrix->columns;
    *transposed = (cv_matrix){0};
    void *values = cv_host_alloc(stored, cv_type_size(matrix->type), error);
    if (!values)
        return CV_NO_MEMORY;
    transpose_dense(matrix, values);
    *transposed =
        (cv_matrix){matrix->columns, matrix->rows, stored, matrix->type, .values = values};
    return CV_OK;
}
