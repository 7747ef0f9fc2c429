/* What stages find out about the rows, and later ones build on. */
#pragma once

#include "device/backend.h"

/* Each row's k nearest other rows, nearest first and counted from 0. Absent when k is 0. */
typedef struct {
    int64_t rows;
    int64_t k;
    bool cosine;
    int32_t *index;
    double *distance;
} cv_neighbours;

/* Resident, with a share in its memory. Either part may be absent. */
typedef struct {
    cv_neighbours neighbours; /* the latest self-search of the current matrix */
    cv_matrix graph;          /* the latest graph made since then */
} cv_neighbour_cache;

enum {
    CV_USES_NEIGHBOURS = 1,
    CV_USES_GRAPH = 2,
};

/* Releases all but the parts in `kept`, a sum of the flags above. */
void cv_trim_cache(cv_backend *backend, cv_neighbour_cache *findings, unsigned kept);
