#include "device/widening.h"

enum {
    COUNTED_AT_ONCE = 1 << 16 /* rows */
};

cv_compact_rows cv_list_compact_rows(cv_backend *backend, const cv_matrix *matrix, int64_t first,
                                     int64_t count, const int32_t *column_map) {
    const cv_lazy *source = cv_lazy_source(matrix->lazy);
    const cv_compact *compact = &source->compact;
    const int32_t *kept = cv_source_rows(matrix->lazy);
    cv_listed_row *list = cv_host_scratch(backend, count, sizeof *list);
    for (int64_t at = 0; list && at < count; at++) {
        const int64_t row = cv_index_at(kept, first + at);
        list[at] =
            (cv_listed_row){compact->rows[row], compact->offsets[row + 1] - compact->offsets[row]};
    }
    return (cv_compact_rows){{count, source->shape.columns, .type = source->shape.type},
                             cv_scratch_from(backend, list, count, sizeof *list),
                             column_map};
}

static int32_t *map_columns(cv_backend *backend, const cv_matrix *matrix, const cv_lazy *earlier,
                            const int32_t *columns) {
    const int64_t width = cv_lazy_source(matrix->lazy)->shape.columns;
    const int64_t offered = earlier->parent ? earlier->kept_columns : width;
    int32_t *places = cv_host_scratch(backend, offered, sizeof *places); /* from 1 */
    int32_t *map = places ? cv_host_alloc(width, sizeof *map, &backend->error) : NULL;
    for (int64_t column = 0; map && column < matrix->columns; column++)
        if (columns[column] >= 0)
            places[columns[column]] = (int32_t)column + 1;
    for (int64_t column = 0; map && column < width; column++) {
        const int64_t place = cv_index_at(earlier->column_map, column);
        map[column] = place < 0 ? -1 : places[place] - 1;
    }
    return map;
}

static const uint32_t *mark_kept(cv_backend *backend, const int32_t *map, int64_t columns) {
    const int64_t words = cv_divide_up(columns, 32);
    uint32_t *bits = cv_host_scratch(backend, words, sizeof *bits);
    for (int64_t column = 0; bits && column < columns; column++)
        bits[column / 32] |= (uint32_t)(map[column] >= 0) << column % 32;
    return cv_scratch_from(backend, bits, words, sizeof *bits);
}

/* With the lengths on the host, no pass has to wait for the device to learn a block's size. */
static void count_kept(cv_backend *backend, const cv_matrix *matrix) {
    cv_lazy *lazy = matrix->lazy;
    const cv_matrix *source = &cv_lazy_source(lazy)->shape;
    const uint32_t *bits = mark_kept(backend, lazy->column_map, source->columns);
    int32_t *resident = cv_scratch(backend, matrix->rows, sizeof *resident);
    for (int64_t first = 0; first < matrix->rows && cv_ok(backend); first += COUNTED_AT_ONCE) {
        CV_SCRATCH_SCOPE(backend);
        const int64_t count = cv_min(COUNTED_AT_ONCE, matrix->rows - first);
        const cv_compact_rows rows = cv_list_compact_rows(backend, matrix, first, count, NULL);
        CV_RUN(backend, count_kept, rows, bits, resident + first);
    }
    int32_t *lengths = lazy->kept_lengths =
        cv_host_alloc(source->rows, sizeof *lengths, &backend->error);
    CV_RUN(backend, download, lengths, resident, matrix->rows * sizeof *lengths);
    if (!cv_ok(backend))
        return;
    const int32_t *kept = cv_source_rows(lazy);
    lazy->stored = 0;
    for (int64_t row = matrix->rows - 1; row >= 0; row--) /* each moves up to its source's row */
        lazy->stored += lengths[cv_index_at(kept, row)] = lengths[row];
}

/* Whether columns can be picked before all of the steps up to `lazy`, in a pass over `last`. */
static bool lets_selection_pass(const cv_lazy *lazy, const cv_lazy *last) {
    for (; lazy->parent; lazy = lazy->parent)
        if (lazy->step.apply && !lazy->column_map &&
            !(lazy->step.ignores_columns && cv_has_same_rows(lazy, last)))
            return false;
    return true;
}

void cv_select_while_widening(cv_backend *backend, const cv_matrix *matrix,
                              const int32_t *columns) {
    cv_lazy *lazy = matrix->lazy;
    if (!cv_ok(backend) || !cv_is_compact(matrix) || !lets_selection_pass(lazy->parent, lazy))
        return;
    const cv_lazy *earlier = lazy->parent;
    while (earlier->parent && !earlier->column_map)
        earlier = earlier->parent;
    CV_SCRATCH_SCOPE(backend);
    lazy->column_map = map_columns(backend, matrix, earlier, columns);
    lazy->kept_columns = matrix->columns;
    count_kept(backend, matrix);
}

const cv_lazy *cv_widened_step(const cv_matrix *matrix) {
    const cv_lazy *lazy = cv_is_compact(matrix) ? matrix->lazy : NULL;
    while (lazy && !(lazy->column_map && lets_selection_pass(lazy, matrix->lazy)))
        lazy = lazy->parent;
    return lazy;
}
