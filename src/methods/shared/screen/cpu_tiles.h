/* The screen's scores on the CPU, which come from SGEMM, tile by tile. */
#pragma once

#include "device/cpu/blas.h"
#include "device/cpu/cpu.h"
#include "methods/shared/screen/operations.h"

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

/* Calls work(&tile, ...) for each tile of the queries, on the threads that BLAS has room for. */
/* clang-format off */
#define CV_EACH_TILE(backend, queries, references, work, ...)                                      \
    do {                                                                                           \
        if (!cv_reserve_blas(backend))                                                             \
            break;                                                                                 \
        const bool is_large = cv_worth_threads((queries)->rows * (references)->rows);              \
        _Pragma("omp parallel for schedule(dynamic) num_threads(cv_blas_threads()) if (is_large)") \
        for (int64_t first = 0; first < (queries)->rows; first += CV_TILE_QUERIES) {               \
            float buffer[CV_TILE_SCORES];                                                          \
            cv_score_tile tile = cv_tile_for(queries, references, first, buffer);                  \
            (work)(&tile, __VA_ARGS__);                                                            \
        }                                                                                          \
    } while (0)
/* clang-format on */

/* Scores the next references before `end`; false when there are none. */
static inline bool cv_advance_tile(cv_score_tile *tile, int64_t end) {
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

static inline const float *cv_scores_of(const cv_score_tile *tile, int64_t query) {
    return tile->scores + query * CV_TILE_REFERENCES;
}

static inline cv_bound cv_tile_bound(const cv_score_tile *tile, int query) {
    return cv_bound_for(tile->queries, tile->first_query + query, tile->references);
}

/* The first score from `first` on that is within the limit, or `count`. */
int cv_next_within(const float *scores, int first, int count, float limit);

/* The operations of the same names, in cpu_cells.c and cpu_scan.c. */
#define CV_CPU_SCREEN_OPERATION(name) __typeof__(*cv_screen_cpu.name) cv_cpu_##name
CV_CPU_SCREEN_OPERATION(nearest);
CV_CPU_SCREEN_OPERATION(cell_margins);
CV_CPU_SCREEN_OPERATION(cell_gaps);
CV_CPU_SCREEN_OPERATION(mark_near_cells);
CV_CPU_SCREEN_OPERATION(mark_reachable_cells);
CV_CPU_SCREEN_OPERATION(scan);
CV_CPU_SCREEN_OPERATION(scan_queues);
