/* Nearest neighbours of points: screen in low precision, rank in float64, certify. */
#pragma once

#include "methods/shared/search/probing_items.h"

typedef struct {
    int64_t cells;
    int64_t recentered_rows; /* answered by a screen centred near them */
    int64_t retried_rows;    /* answered with longer lists */
    int64_t direct_rows;     /* searched in float64 alone */
} cv_search_effort;

/* With `skip_self`, the queries must be the references. Either `distance` must be set, or
 * `tallies` without `skip_self`. Returns how many rows needed each fallback. */
cv_search_effort cv_find_neighbours(cv_backend *backend, const cv_search *search);

/* The same among only the references in the cells that each query probes (probed.c). Where those
 * are fewer than k, the list ends in CV_NO_ROW. Not for tallies. */
cv_search_effort cv_find_probed_neighbours(cv_backend *backend, const cv_search *search,
                                           const cv_probing *probing);

/* What a row of this matrix takes while a block of them is searched. */
int64_t cv_searched_bytes(const cv_backend *backend, const cv_matrix *matrix);

/* Tells the user if an exact search of this size can take long, with a `remedy`. */
void cv_announce_search(cv_backend *backend, int64_t queries, int64_t references, int64_t columns,
                        const char *remedy);
