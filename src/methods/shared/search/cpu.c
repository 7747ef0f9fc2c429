/* Building the search's index on the CPU. */
#include "methods/shared/screen/cpu.h"
#include "methods/shared/search/operations.h"

static void lower_margins(cv_score_tile *tile, const int32_t *labels, const float *scores,
                          uint32_t *margins) {
    int64_t cells = tile->references->rows;
    while (cv_score_next(tile, cells))
        for (int query = 0; query < tile->query_count; query++) {
            cv_bound bound = cv_tile_bound(tile, query);
            float base = cv_margin_base(&bound, scores[tile->first_query + query]);
            uint32_t *least =
                margins + labels[tile->first_query + query] * cells + tile->first_reference;
            for (int at = 0; isfinite(base) && at < tile->reference_count; at++) {
                uint32_t margin = cv_sortable(cv_tile_scores(tile, query)[at] - base);
                uint32_t seen = __atomic_load_n(&least[at], __ATOMIC_RELAXED);
                while (margin < seen &&
                       !__atomic_compare_exchange_n(&least[at], &seen, margin, true,
                                                    __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
                }
            }
        }
}

static void cell_margins(cv_backend *backend, const cv_packed *rows, const cv_packed *centers,
                         const int32_t *labels, const float *scores, uint32_t *margins) {
    cv_reserve_blas(&backend->error);
    if (!cv_ok(backend))
        return;
#pragma omp parallel for schedule(dynamic)
    for (int64_t first = 0; first < rows->rows; first += CV_TILE_QUERIES) {
        float buffer[CV_TILE_SCORES];
        cv_score_tile tile = cv_tile_for(rows, centers, first, buffer);
        lower_margins(&tile, labels, scores, margins);
    }
}

static void cell_gaps(cv_backend *backend, const cv_packed *centers, const uint32_t *query_margins,
                      const uint32_t *reference_margins, float *gaps) {
    (void)backend;
    int64_t cells = centers->rows;
    const float *values = centers->values;
#pragma omp parallel for
    for (int64_t pair = 0; pair < cells * cells; pair++) {
        int64_t from = pair / cells;
        int64_t to = pair % cells;
        double square = 0;
        for (int64_t column = 0; column < centers->columns; column++)
            square += cv_squared_difference(values[from * centers->width + column],
                                            values[to * centers->width + column]);
        gaps[pair] = from == to ? 0
                                : cv_cell_gap(query_margins[pair],
                                              reference_margins[to * cells + from], square);
    }
}

/* A stable sort of the rows by their keys' bits; `keys` ends up sorted too. */
static void sort_rows(cv_backend *backend, int32_t *keys, int64_t rows, int32_t *order) {
    uint64_t *pairs = cv_scratch(backend, 2 * rows, sizeof *pairs);
    if (!pairs)
        return;
    for (int64_t row = 0; row < rows; row++) {
        pairs[row] = (uint32_t)keys[row];
        pairs[rows + row] = (uint64_t)row;
    }
    CV_RUN(backend, sort_pairs, pairs, pairs + rows, rows, 32);
    for (int64_t row = 0; row < rows; row++) {
        keys[row] = (int32_t)pairs[row];
        order[row] = (int32_t)pairs[rows + row];
    }
}

static void mark_duplicates(cv_backend *backend, const cv_matrix *matrix, int64_t keep,
                            uint8_t *duplicates) {
    cv_span span = cv_span_begin(backend);
    int32_t *hashes = cv_scratch(backend, matrix->rows, sizeof *hashes);
    int32_t *order = cv_scratch(backend, matrix->rows, sizeof *order);
    if (!cv_ok(backend))
        return;
#pragma omp parallel for
    for (int64_t row = 0; row < matrix->rows; row++) {
        uint32_t hash = 0;
        for (int64_t column = 0; column < matrix->columns; column++)
            hash += cv_hash_term(matrix, row, column);
        hashes[row] = (int32_t)hash;
    }
    sort_rows(backend, hashes, matrix->rows, order);
    if (!cv_ok(backend))
        return;
#pragma omp parallel for schedule(dynamic, 1024)
    for (int64_t position = 0; position < matrix->rows; position++)
        duplicates[order[position]] = cv_is_duplicate(matrix, hashes, order, position, keep);
    cv_span_end(backend, span);
}

static void group_rows(cv_backend *backend, int64_t rows, const int32_t *labels,
                       const uint8_t *duplicates, int levels, int cells, int32_t *order,
                       int32_t *starts) {
    cv_span span = cv_span_begin(backend);
    int32_t *keys = cv_scratch(backend, rows, sizeof *keys);
    if (!keys)
        return;
    for (int64_t row = 0; row < rows; row++)
        keys[row] = cv_group_key(row, labels, duplicates, levels, cells);
    sort_rows(backend, keys, rows, order);
    for (int group = 0; group <= levels * cells && cv_ok(backend); group++)
        starts[group] = (int32_t)cv_lower_bound(keys, 0, rows, group);
    cv_span_end(backend, span);
}

const cv_search_operations cv_search_cpu = {cell_margins, cell_gaps, mark_duplicates, group_rows};
