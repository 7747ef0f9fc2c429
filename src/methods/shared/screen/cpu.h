/* The screen on the CPU, where scores come from SGEMM one tile at a time. */
#pragma once

#include "device/cpu/blas.h"
#include "device/cpu/cpu.h"
#include "methods/shared/screen/operations.h"

/* cpu_packing.c defines these for the table in cpu.c. */
void cv_cpu_fit_scaling(cv_backend *backend, const cv_matrix *matrix, cv_scaling scaling);
void cv_cpu_pack(cv_backend *backend, const cv_matrix *matrix, cv_scaling scaling,
                 const cv_packed *packed);
void cv_cpu_copy_queries(cv_backend *backend, const cv_packed *all, const cv_packed *chosen);

/* A tile of scores lies on its thread's stack, and stays in the core's second-level cache. */
enum {
    CV_TILE_QUERIES = 128,
    CV_TILE_REFERENCES = 384,
    CV_TILE_SCORES = CV_TILE_QUERIES * CV_TILE_REFERENCES,
};

typedef struct {
    const cv_packed *queries;
    const cv_packed *references;
    int64_t first_query;
    int query_count;
    int64_t first_reference;
    int reference_count;
    float *scores; /* rows are CV_TILE_REFERENCES apart */
} cv_score_tile;

static inline cv_score_tile cv_tile_for(const cv_packed *queries, const cv_packed *references,
                                        int64_t first_query, float *buffer) {
    cv_score_tile tile = {.queries = queries, .references = references, .first_query = first_query};
    tile.query_count = (int)cv_min(CV_TILE_QUERIES, queries->rows - first_query);
    tile.scores = buffer;
    return tile;
}

/* Scores the next references before `end`; false when there are none. */
static inline bool cv_score_next(cv_score_tile *tile, int64_t end) {
    int width = (int)tile->queries->width;
    tile->first_reference += tile->reference_count;
    tile->reference_count = (int)cv_min(CV_TILE_REFERENCES, end - tile->first_reference);
    if (tile->reference_count == 0)
        return false;
    cv_blas.cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, tile->query_count,
                        tile->reference_count, width, 1,
                        (const float *)tile->queries->values + tile->first_query * width, width,
                        (const float *)tile->references->values + tile->first_reference * width,
                        width, 0, tile->scores, CV_TILE_REFERENCES);
    return true;
}

static inline const float *cv_tile_scores(const cv_score_tile *tile, int64_t query) {
    return tile->scores + query * CV_TILE_REFERENCES;
}

static inline cv_bound cv_tile_bound(const cv_score_tile *tile, int query) {
    return cv_bound_for(tile->queries, tile->first_query + query, tile->references);
}
