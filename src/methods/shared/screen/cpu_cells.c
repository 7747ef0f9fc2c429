/* Each row against a set of centres, on the CPU: which scores best, and which cells it needs. */
#include "device/cpu/cpu.h"
#include "methods/shared/screen/cpu_tiles.h"
#include "methods/shared/screen/margin.h"

static void find_nearest(cv_score_tile *tile, int32_t *labels, float *scores, cv_row_set doubtful) {
    float seconds[CV_TILE_QUERIES];
    float *bests = scores + tile->first_query;
    int32_t *winners = labels + tile->first_query;
    for (int query = 0; query < tile->query_count; query++) {
        bests[query] = seconds[query] = INFINITY;
        winners[query] = 0;
    }
    while (cv_advance_tile(tile, tile->references->rows))
        for (int query = 0; query < tile->query_count; query++) {
            const float *row = cv_scores_of(tile, query);
            float best = bests[query];
            float second = seconds[query];
            int winner = -1;
            for (int at = 0; at < tile->reference_count; at++) {
                float loser = row[at] < best ? best : row[at];
                second = loser < second ? loser : second;
                winner = row[at] < best ? at : winner;
                best = row[at] < best ? row[at] : best;
            }
            bests[query] = best;
            seconds[query] = second;
            if (winner >= 0)
                winners[query] = (int32_t)(tile->first_reference + winner);
        }
    for (int query = 0; doubtful.ids && query < tile->query_count; query++)
        if (!cv_clear_winner(tile->queries, tile->first_query + query, tile->references,
                             bests[query], seconds[query]))
            cv_set_aside(doubtful, tile->first_query + query);
}

void cv_cpu_nearest(cv_backend *backend, const cv_packed *queries, const cv_packed *references,
                    int32_t *labels, float *scores, cv_row_set doubtful) {
    CV_EACH_TILE(backend, queries, references, find_nearest, labels, scores, doubtful);
}

static void lower_margins(cv_score_tile *tile, const int32_t *labels, const float *scores,
                          uint32_t *margins) {
    int64_t cells = tile->references->rows;
    while (cv_advance_tile(tile, cells))
        for (int query = 0; query < tile->query_count; query++) {
            cv_bound bound = cv_tile_bound(tile, query);
            float base = cv_margin_base(&bound, scores[tile->first_query + query]);
            uint32_t *least =
                margins + labels[tile->first_query + query] * cells + tile->first_reference;
            for (int at = 0; isfinite(base) && at < tile->reference_count; at++) {
                uint32_t margin = cv_sortable(cv_scores_of(tile, query)[at] - base);
                uint32_t seen = __atomic_load_n(&least[at], __ATOMIC_RELAXED);
                while (margin < seen &&
                       !__atomic_compare_exchange_n(&least[at], &seen, margin, true,
                                                    __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
                }
            }
        }
}

void cv_cpu_cell_margins(cv_backend *backend, const cv_packed *rows, const cv_packed *centers,
                         const int32_t *labels, const float *scores, uint32_t *margins) {
    CV_EACH_TILE(backend, rows, centers, lower_margins, labels, scores, margins);
}

void cv_cpu_cell_gaps(CV_UNUSED cv_backend *backend, const cv_packed *centers,
                      const uint32_t *query_margins, const uint32_t *reference_margins, float *gaps,
                      cv_border *borders) {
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
        const uint32_t opposite = reference_margins[to * cells + from];
        gaps[pair] = from == to ? 0 : cv_cell_gap(query_margins[pair], opposite, square);
        borders[pair] = cv_border_of(from == to, opposite, square);
    }
}

static void mark_near(cv_score_tile *tile, const cv_score_range *ranges, cv_probes probes,
                      cv_probes doubts) {
    while (cv_advance_tile(tile, probes.cells))
        for (int query = 0; query < tile->query_count; query++) {
            const int64_t position = tile->first_query + query;
            const cv_score_range range = ranges[position];
            const float *row = cv_scores_of(tile, query);
            const int count = tile->reference_count;
            for (int at = 0; (at = cv_next_within(row, at, count, range.limit)) < count; at++)
                cv_mark_probe(row[at] <= range.clear ? probes : doubts, tile->first_reference + at,
                              position);
        }
}

void cv_cpu_mark_near_cells(cv_backend *backend, const cv_packed *queries, const cv_packed *centers,
                            const cv_score_range *ranges, cv_probes probes, cv_probes doubts) {
    CV_EACH_TILE(backend, queries, centers, mark_near, ranges, probes, doubts);
}

static void mark_reachable(cv_score_tile *tile, const cv_standpoint *standpoints,
                           const cv_border *borders, cv_probes probes) {
    while (cv_advance_tile(tile, probes.cells))
        for (int query = 0; query < tile->query_count; query++) {
            const int64_t position = tile->first_query + query;
            const cv_standpoint from = standpoints[position];
            for (int at = 0; at < tile->reference_count; at++) {
                const int32_t cell = (int32_t)tile->first_reference + at;
                if (cv_may_reach(from, cell, cv_scores_of(tile, query)[at],
                                 borders[from.cell * probes.cells + cell]))
                    cv_mark_probe(probes, cell, position);
            }
        }
}

void cv_cpu_mark_reachable_cells(cv_backend *backend, const cv_packed *queries,
                                 const cv_packed *centers, const cv_standpoint *standpoints,
                                 const cv_border *borders, cv_probes probes) {
    CV_EACH_TILE(backend, queries, centers, mark_reachable, standpoints, borders, probes);
}
