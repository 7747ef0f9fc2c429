/* The operations that build the search's index: the gaps between cells, the rows that are
 * duplicates, and the order in which references are scanned. */
#pragma once

#include "methods/shared/screen/operations.h"

/* What to subtract from a row's score for another cell's centre to get a lower bound on how much
 * it exceeds the score for its own. The third error covers that subtraction. */
CV_INLINE float cv_margin_base(const cv_bound *bound, float own_score) {
    return (float)(own_score + 3 * cv_score_error(bound, bound->reference_length));
}

/* From the two cells' least margins (UINT32_MAX for a cell without rows) and the squared distance
 * between their rounded centres. */
CV_INLINE float cv_cell_gap(uint32_t margin, uint32_t opposite, double center_square) {
    if (margin == UINT32_MAX || opposite == UINT32_MAX)
        return INFINITY;
    double total = (double)cv_from_sortable(margin) + cv_from_sortable(opposite);
    return total > 0 ? (float)(total / sqrt(center_square) * (1 - 0x1p-20)) : 0;
}

/* The sort key that puts rows in order of level, then cell, with duplicates copies last. Levels are
 * drawn at random, each three times the size of all those before it. */
CV_INLINE int32_t cv_group_key(int64_t row, const int32_t *labels, const uint8_t *duplicates,
                               int levels, int cells) {
    if (duplicates && duplicates[row])
        return levels * cells;
    int level = levels - 1;
    for (uint64_t draw = cv_random(2, (uint64_t)row); level > 0 && draw % 4 == 0; draw /= 4)
        level--;
    return level * cells + (labels ? labels[row] : 0);
}

/* A row's hash is the sum of these over its columns. */
CV_INLINE uint32_t cv_hash_term(const cv_matrix *matrix, int64_t row, int64_t column) {
    return (uint32_t)cv_digest_term(cv_bits(cv_dense_at(matrix, row, column)), column);
}

/* With rows in order of hash and then index: whether `keep` equal rows come just before this one.
 */
CV_INLINE bool cv_is_duplicate(const cv_matrix *matrix, const int32_t *hashes, const int32_t *order,
                               int64_t position, int64_t keep) {
    if (position < keep || hashes[position - keep] != hashes[position])
        return false;
    for (int64_t earlier = position - keep; earlier < position; earlier++)
        for (int64_t column = 0; column < matrix->columns; column++)
            if (cv_dense_at(matrix, order[earlier], column) !=
                cv_dense_at(matrix, order[position], column))
                return false;
    return true;
}

typedef struct {
    /* Lowers each pair of cells' least margin, from what `nearest` gave for the rows. */
    void (*cell_margins)(cv_backend *backend, const cv_packed *rows, const cv_packed *centers,
                         const int32_t *labels, const float *scores, uint32_t *margins);
    /* The gaps from each cell's queries to each cell's references. */
    void (*cell_gaps)(cv_backend *backend, const cv_packed *centers, const uint32_t *query_margins,
                      const uint32_t *reference_margins, float *gaps);
    /* Marks rows that have at least `keep` earlier copies. It may miss some. */
    void (*mark_duplicates)(cv_backend *backend, const cv_matrix *matrix, int64_t keep,
                            uint8_t *duplicates);
    /* Sorts rows stably by cv_group_key; `starts` has levels * cells + 1 entries. */
    void (*group_rows)(cv_backend *backend, int64_t rows, const int32_t *labels,
                       const uint8_t *duplicates, int levels, int cells, int32_t *order,
                       int32_t *starts);
} cv_search_operations;
CV_DECLARE_TABLES(search);
