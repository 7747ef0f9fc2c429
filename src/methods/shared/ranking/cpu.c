/* Float64 distances and direct searches on the CPU. */
#include "methods/shared/ranking/cpu.h"

#include <stdlib.h>

#include "device/cpu/items.h"

/* Sums run in column order, so the vector lanes are different queries. */
enum {
    LANES = 8
};

static int compare_neighbours(const void *left, const void *right) {
    cv_neighbour a = *(const cv_neighbour *)left;
    cv_neighbour b = *(const cv_neighbour *)right;
    return cv_nearer(b, a) - cv_nearer(a, b);
}

void cv_sort_neighbours(cv_neighbour *pairs, int64_t count) {
    qsort(pairs, (size_t)count, sizeof *pairs, compare_neighbours);
}

void cv_report_neighbours(const cv_search *search, int64_t query, const cv_neighbour *sorted) {
    for (int64_t rank = 0; rank < search->k; rank++)
        cv_report_neighbour(search, query, rank, sorted[rank]);
}

/* `lanes` holds LANES queries side by side, column after column. `ranked` is from cv_as_ranked. */
CV_VECTORISED static void lane_sums(const double *lanes, const cv_search *ranked, int64_t row,
                                    double *sums) {
    const cv_points references = ranked->references;
    const cv_metric metric = ranked->metric;
    double totals[LANES] = {0};
    for (int64_t column = 0; column < references.columns; column++) {
        double value = cv_coordinate(&references, row, column);
        if (metric == CV_DOT) /* NOLINT(bugprone-branch-clone): it cannot see past the pragmas */
#pragma omp simd
            for (int lane = 0; lane < LANES; lane++)
                totals[lane] += cv_pair_term(CV_DOT, lanes[column * LANES + lane], value);
        else
#pragma omp simd
            for (int lane = 0; lane < LANES; lane++)
                totals[lane] += cv_squared_difference(lanes[column * LANES + lane], value);
    }
    memcpy(sums, totals, sizeof totals);
}

static void load_lane(const cv_search *ranked, int64_t query, int lane, double *lanes) {
    for (int64_t column = 0; column < ranked->queries.columns; column++)
        lanes[column * LANES + lane] = cv_coordinate(&ranked->queries, query, column);
}

/* Each query gathers the rows that beat its k-th so far, and sorts when its buffer is full. */
static void search_lanes(const cv_search *search, const int64_t *queries, int count, double *lanes,
                         cv_neighbour *buffers, int64_t capacity) {
    int64_t held[LANES] = {0};
    cv_neighbour limits[LANES];
    for (int lane = 0; lane < LANES; lane++) {
        limits[lane] = cv_no_neighbour();
        load_lane(search, queries[lane % count], lane, lanes);
    }
    for (int64_t row = 0; row < search->references.rows; row++) {
        double sums[LANES];
        lane_sums(lanes, search, row, sums);
        for (int lane = 0; lane < count; lane++) {
            cv_neighbour pair = cv_rank_pair(search, queries[lane], row, sums[lane]);
            if (!cv_nearer(pair, limits[lane]) || (search->skip_self && row == queries[lane]))
                continue;
            cv_neighbour *pairs = buffers + lane * capacity;
            pairs[held[lane]++] = pair;
            if (held[lane] == capacity) {
                cv_sort_neighbours(pairs, capacity);
                held[lane] = search->k;
                limits[lane] = pairs[search->k - 1];
            }
        }
    }
    for (int lane = 0; lane < count; lane++) {
        cv_sort_neighbours(buffers + lane * capacity, held[lane]);
        cv_report_neighbours(search, queries[lane], buffers + lane * capacity);
    }
}

static void search_directly(cv_backend *backend, const cv_search *search, const int32_t *ids,
                            int64_t count) {
    const cv_search ranked = cv_as_ranked(search);
    int64_t capacity = 2 * search->k + 16;
    int64_t columns = search->queries.columns;
    CV_SCRATCH_SCOPE(backend);
    double *lanes = cv_thread_scratch(backend, LANES * columns, sizeof *lanes);
    cv_neighbour *buffers = cv_thread_scratch(backend, LANES * capacity, sizeof *buffers);
    if (!cv_ok(backend))
        return;
#pragma omp parallel for schedule(dynamic)
    for (int64_t first = 0; first < count; first += LANES) {
        int64_t queries[LANES] = {0};
        int used = (int)cv_min(LANES, count - first);
        for (int lane = 0; lane < used; lane++)
            queries[lane] = ids ? ids[first + lane] : first + lane;
        search_lanes(&ranked, queries, used, lanes + cv_thread_offset(LANES * columns),
                     buffers + cv_thread_offset(LANES * capacity), capacity);
    }
}

/* Turns a query's sums into distances. Most need only a root, which spares them an ldexp. */
static void report_sums(const cv_search *search, int64_t query, double *sums) {
    for (int64_t row = 0; row < search->references.rows; row++) {
        const cv_neighbour pair = cv_rank_pair(search, query, row, sums[row]);
        sums[row] = pair.band || search->metric != CV_EUCLIDEAN ? cv_reported_distance(search, pair)
                                                                : sqrt(pair.sum);
    }
}

static void all_distances(cv_backend *backend, const cv_search *search) {
    int64_t queries = search->queries.rows;
    int64_t references = search->references.rows;
    int64_t lane_values = LANES * search->queries.columns;
    CV_SCRATCH_SCOPE(backend);
    double *buffers = cv_thread_scratch(backend, lane_values, sizeof *buffers);
    if (!buffers)
        return;
#pragma omp parallel for schedule(dynamic)
    for (int64_t first = 0; first < queries; first += LANES) {
        double *lanes = buffers + cv_thread_offset(lane_values);
        const int64_t end = cv_min(first + LANES, queries);
        for (int lane = 0; lane < LANES; lane++)
            load_lane(search, cv_min(first + lane, queries - 1), lane, lanes);
        for (int64_t row = 0; row < references; row++) {
            double sums[LANES];
            lane_sums(lanes, search, row, sums);
            for (int64_t query = first; query < end; query++)
                search->distance[query * references + row] = sums[query - first];
        }
        for (int64_t query = first; query < end; query++)
            report_sums(search, query, search->distance + query * references);
    }
}

CV_RANKING_ITEMS(CV_ITEM_LOOP)

const cv_ranking_operations cv_ranking_cpu = {CV_RANKING_ITEMS(CV_ITEM_ENTRY) search_directly,
                                              all_distances};
