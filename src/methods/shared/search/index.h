/* The references of a search, packed in the order in which they are scanned: by random level, then
 * by the cell of a coarse k-means. The cells let a scan skip what is out of a query's reach. */
#pragma once

#include "methods/shared/search/queues.h"

typedef struct {
    int levels;
    cv_scaling scaling;
    cv_cells cells;
    cv_packed references;    /* yet to be packed */
    const uint8_t *left_out; /* marks the references that no scan meets */

    /* Only if the cells have `gaps`. */
    cv_packed centers;
    const cv_border *borders; /* a query's cell x a reference's */
    const float *scores;      /* of each query, for the centre of its cell */
} cv_index;

/* How many cells suit so many references. Fewer than CV_USEFUL_CELLS seldom repay finding them. */
int64_t cv_cells_for(int64_t references);
enum {
    CV_USEFUL_CELLS = 16
};

/* In scratch. With no `cells`, every query scans everything. A reference with `wanted` earlier
 * copies is left out. */
cv_index cv_build_index(cv_backend *backend, const cv_search *search, cv_scaling scaling,
                        int levels, int64_t cells, int64_t wanted);

/* Marks, in scratch, references with `wanted` earlier copies. It may miss some. */
const uint8_t *cv_spare_copies(cv_backend *backend, const cv_search *search, int64_t wanted);

/* Packs the references by cell, in scratch, and returns where each of `levels` x `cells` starts. */
const int32_t *cv_order_references(cv_backend *backend, const cv_search *search,
                                   const int32_t *labels, int levels, int cells,
                                   const uint8_t *left_out, cv_packed *references);

/* Queries without an answer yet. */
typedef struct {
    int64_t count;
    int32_t *ids;
    cv_row_set failed; /* collects those that a pass fails to answer */
} cv_pending_rows;

/* All the queries, in scratch. Those of one cell go together, since they scan the same cells. */
cv_pending_rows cv_all_pending(cv_backend *backend, int64_t rows, const int32_t *labels, int cells);

/* Ends a pass: the rows that failed are those still pending. Returns how many are no longer. */
int64_t cv_keep_failed(cv_backend *backend, cv_pending_rows *pending);

/* The cells that each query of the batch may reach within its radius, in scratch. With `onward`,
 * only from its own cell on, which is enough to meet each pair of rows once. */
cv_probes cv_reachable_cells(cv_backend *backend, const cv_index *index, const cv_batch *batch,
                             bool onward);
