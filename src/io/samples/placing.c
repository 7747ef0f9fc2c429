#include "io/samples/placing.h"

#include <stdlib.h>

#include "io/source/source.h"

enum {
    GRAIN = 1 << 16, /* entries below which a loop stays on one thread */
    ROWS_AT_ONCE = 64,
};

/* One thread's row in the stack's order: a value for each column, and a bit for each that is set.
 * Reading the bits back sorts the row in time linear in its entries. */
typedef struct {
    double *values;
    uint64_t *marks;
} spread_row;

cv_column_map cv_map_columns(int32_t *places, int64_t count) {
    cv_column_map map = {.ascends = true, .is_identity = true};
    map.places = places;
    int32_t last = -1;
    for (int64_t column = 0; column < count; column++) {
        map.is_identity &= places[column] == column;
        map.drops |= places[column] < 0;
        map.ascends &= places[column] < 0 || places[column] > last;
        last = places[column] < 0 ? last : places[column];
    }
    return map;
}

/* The column that the entry at `position` has in a sparse stack, or -1 if it has none. */
static inline int32_t place_of(const cv_matrix *from, int64_t start, int64_t position,
                               const int32_t *places) {
    if (from->row_offsets)
        return places[from->column_indices[position]];
    return cv_stored_at(from, position) != 0 ? places[position - start] : -1;
}

int64_t cv_placed_entries(const cv_matrix *from, int64_t row, const cv_column_map *map) {
    const int64_t start = cv_row_start(from, row);
    const int64_t end = cv_row_start(from, row + 1);
    if (from->row_offsets && !map->drops)
        return end - start;
    int64_t count = 0;
    for (int64_t at = start; at < end; at++)
        count += place_of(from, start, at, map->places) >= 0;
    return count;
}

static void place_in_order(cv_matrix from, int64_t row, const int32_t *places, cv_matrix to,
                           int64_t position, int64_t end) {
    const int64_t start = cv_row_start(&from, row);
    /* A dropped entry is written too, and then overwritten: no branch to mispredict. */
    for (int64_t at = start; position < end; at++) {
        const int32_t place = place_of(&from, start, at, places);
        to.column_indices[position] = place;
        cv_store(to.values, to.type, position, cv_stored_at(&from, at));
        position += place >= 0;
    }
}

static void place_and_sort(cv_matrix from, int64_t row, const int32_t *places, cv_matrix to,
                           int64_t position, int64_t end, spread_row spread) {
    const int64_t start = cv_row_start(&from, row);
    int32_t lowest = INT32_MAX;
    for (int64_t at = start, stop = cv_row_start(&from, row + 1); at < stop; at++) {
        const int32_t place = place_of(&from, start, at, places);
        if (place < 0)
            continue;
        spread.values[place] = cv_stored_at(&from, at);
        spread.marks[place / 64] |= UINT64_C(1) << place % 64;
        lowest = place < lowest ? place : lowest;
    }
    for (int32_t word = lowest / 64; position < end; word++) {
        for (uint64_t marks = spread.marks[word]; marks; marks &= marks - 1) {
            const int32_t place = word * 64 + __builtin_ctzll(marks);
            to.column_indices[position] = place;
            cv_store(to.values, to.type, position++, spread.values[place]);
        }
        spread.marks[word] = 0;
    }
}

static void place_sparse(const cv_matrix *from, const cv_column_map *map, const cv_matrix *to,
                         const int64_t *ends, int64_t position, cv_error *error) {
#pragma omp parallel if (ends[from->rows - 1] - position > GRAIN)
    {
        cv_error failure = {0};
        spread_row spread = {0};
        if (!map->ascends)
            spread = (spread_row){cv_host_alloc(to->columns, sizeof(double), &failure),
                                  cv_host_zeroed(to->columns / 64 + 1, sizeof(uint64_t), &failure)};
#pragma omp for schedule(dynamic, ROWS_AT_ONCE) nowait
        for (int64_t row = 0; row < from->rows; row++) {
            const int64_t start = row ? ends[row - 1] : position;
            if (map->ascends)
                place_in_order(*from, row, map->places, *to, start, ends[row]);
            else if (spread.values && spread.marks)
                place_and_sort(*from, row, map->places, *to, start, ends[row], spread);
        }
        free(spread.values);
        free(spread.marks);
        cv_merge_error(error, &failure);
    }
}

/* A stack is float16 only if every sample is. */
static inline void place_value(const cv_matrix *from, int64_t at, void *to, cv_type type,
                               int64_t place) {
    if (type == CV_FLOAT16)
        ((uint16_t *)to)[place] = ((const uint16_t *)from->values)[at];
    else
        cv_store(to, type, place, cv_stored_at(from, at));
}

static void place_dense(const cv_matrix *from, const int32_t *places, const cv_matrix *to) {
    const size_t size = cv_type_size(to->type);
#pragma omp parallel for if (to->stored > GRAIN)
    for (int64_t row = 0; row < from->rows; row++) {
        void *values = memset((char *)to->values + row * to->columns * size, 0, to->columns * size);
        for (int64_t column = 0; column < from->columns; column++)
            if (places[column] >= 0)
                place_value(from, row * from->columns + column, values, to->type, places[column]);
    }
}

int64_t cv_place_rows(const cv_matrix *from, const cv_column_map *map, const cv_matrix *to,
                      int64_t row, int64_t position, cv_error *error) {
    if (!to->row_offsets) {
        const cv_matrix rows = cv_matrix_rows(to, row, from->rows);
        if (map->is_identity && from->columns == to->columns && from->type == to->type)
            cv_parallel_copy(rows.values, from->values, rows.stored * cv_type_size(to->type));
        else
            place_dense(from, map->places, &rows);
        return position + rows.stored;
    }
    const int64_t first = cv_row_start(from, 0);
    const int64_t entries = cv_row_start(from, from->rows) - first;
    int64_t *ends = to->row_offsets + row + 1;
#pragma omp parallel for if (entries > GRAIN && (map->drops || !from->row_offsets))
    for (int64_t own = 0; own < from->rows; own++)
        ends[own] = cv_placed_entries(from, own, map);
    for (int64_t own = 0; own < from->rows; own++)
        ends[own] += own ? ends[own - 1] : position;

    const size_t size = cv_type_size(to->type);
    if (map->is_identity && from->row_offsets && from->type == to->type) {
        cv_parallel_copy((char *)to->values + position * size, (char *)from->values + first * size,
                         entries * size);
        cv_parallel_copy(to->column_indices + position, from->column_indices + first,
                         entries * sizeof(int32_t));
    } else {
        place_sparse(from, map, to, ends, position, error);
    }
    return ends[from->rows - 1];
}
