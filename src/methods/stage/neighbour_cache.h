/* The latest search and graph of the rows, which stay resident for the stages that build on them.
 */
#pragma once

#include "base/matrix.h"

/* Each row's k nearest other rows, nearest first and counted from 0. Absent when k is 0. */
typedef struct {
    int64_t rows;
    int64_t k;
    bool cosine;
    int32_t *index;
    double *distance;
} cv_neighbours;

/* It has a share in the memory of its parts, any of which may be absent. */
typedef struct {
    cv_neighbours neighbours; /* the latest self-search of the current matrix */
    cv_matrix graph;          /* the latest graph made since then */
    cv_matrix fuzzy_graph;    /* UMAP's graph of all those neighbours, which goes when they do */
    bool lets_lists_go; /* memory is short, so the stage may release the lists once it is done */
} cv_neighbour_cache;

enum {
    CV_CACHED_NEIGHBOURS = 1,
    CV_CACHED_GRAPH = 2,
};
