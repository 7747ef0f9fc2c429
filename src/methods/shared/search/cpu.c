/* The search's operations on the CPU. */
#include "device/cpu/items.h"
#include "methods/shared/search/operations.h"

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

static void mark_duplicates(cv_backend *backend, const cv_points *points, int64_t keep,
                            uint8_t *duplicates) {
    CV_SCRATCH_SCOPE(backend);
    int32_t *hashes = cv_scratch(backend, points->rows, sizeof *hashes);
    int32_t *order = cv_scratch(backend, points->rows, sizeof *order);
    if (!cv_ok(backend))
        return;
#pragma omp parallel for
    for (int64_t row = 0; row < points->rows; row++) {
        uint32_t hash = 0;
        for (int64_t column = 0; column < points->columns; column++)
            hash += cv_hash_term(points, row, column);
        hashes[row] = (int32_t)hash;
    }
    sort_rows(backend, hashes, points->rows, order);
    if (!cv_ok(backend))
        return;
#pragma omp parallel for schedule(dynamic, 1024)
    for (int64_t position = 0; position < points->rows; position++)
        duplicates[order[position]] = cv_is_duplicate(points, hashes, order, position, keep);
}

static void group_rows(cv_backend *backend, int64_t rows, const int32_t *labels,
                       const uint8_t *duplicates, int levels, int cells, int32_t *order,
                       int32_t *starts) {
    CV_SCRATCH_SCOPE(backend);
    int32_t *keys = cv_scratch(backend, rows, sizeof *keys);
    if (!keys)
        return;
    for (int64_t row = 0; row < rows; row++)
        keys[row] = cv_group_key(row, labels, duplicates, levels, cells);
    sort_rows(backend, keys, rows, order);
    for (int group = 0; group <= levels * cells && cv_ok(backend); group++)
        starts[group] = (int32_t)cv_lower_bound(keys, 0, rows, group);
}

CV_SEARCH_ITEMS(CV_ITEM_LOOP)

const cv_search_operations cv_search_cpu = {CV_SEARCH_ITEMS(CV_ITEM_ENTRY) mark_duplicates,
                                            group_rows};
