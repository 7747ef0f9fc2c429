/* Ranking in float64: of the filter's candidates, or of every row. */
#include <stdlib.h>

#include "device/cpu/cpu.h"

/* Sums run in column order, so the vector lanes are different queries. */
enum {
    LANES = 8
};

static int compare_neighbours(const void *left, const void *right) {
    cv_neighbour a = *(const cv_neighbour *)left;
    cv_neighbour b = *(const cv_neighbour *)right;
    return cv_nearer(b, a) - cv_nearer(a, b);
}

static void sort_neighbours(cv_neighbour *pairs, int64_t count) {
    qsort(pairs, (size_t)count, sizeof *pairs, compare_neighbours);
}

static void report(const cv_search *search, int64_t query, const cv_neighbour *sorted) {
    for (int64_t rank = 0; rank < search->k; rank++)
        cv_report_neighbour(search, query, rank, sorted[rank]);
}

static void refine(cv_backend *backend, const cv_search *search, cv_frame frame,
                   const cv_packed *queries, const cv_packed *references, cv_lists lists,
                   cv_row_set failed) {
    cv_span span = cv_span_begin(backend);
    cv_neighbour *buffers = cv_thread_scratch(backend, lists.capacity, sizeof *buffers);
    if (!buffers)
        return;
#pragma omp parallel for schedule(                                                                 \
    dynamic, 64) if (cv_worth_threads(queries->rows * search->k * queries->columns))
    for (int64_t position = 0; position < queries->rows; position++) {
        cv_neighbour *pairs = buffers + cv_thread_offset(lists.capacity);
        int64_t query = cv_row_id(queries, position);
        int64_t listed = lists.counts[position] > lists.capacity ? 0 : lists.counts[position];
        int64_t count = 0;
        for (int64_t entry = 0; entry < listed; entry++) {
            int64_t row =
                cv_row_id(references, lists.entries[position * lists.capacity + entry].position);
            if (!search->skip_self || row != query)
                pairs[count++] = cv_measure_pair(search, query, row);
        }
        sort_neighbours(pairs, count);
        if (count >= search->k &&
            cv_certain(pairs[search->k - 1], *frame.exponent, lists.radii[position]))
            report(search, query, pairs);
        else
            cv_cpu_set_aside(failed, query);
    }
    cv_span_end(backend, span);
}

/* `lanes` holds LANES queries side by side, column after column. */
CV_VECTORISED static void lane_sums(const double *lanes, cv_matrix references, int64_t row,
                                    double *sums) {
    double totals[LANES] = {0};
    for (int64_t column = 0; column < references.columns; column++) {
        double value = cv_dense_at(&references, row, column);
#pragma omp simd
        for (int lane = 0; lane < LANES; lane++)
            totals[lane] += cv_squared_difference(lanes[column * LANES + lane], value);
    }
    memcpy(sums, totals, sizeof totals);
}

static void load_lane(const cv_search *search, int64_t query, int lane, double *lanes) {
    for (int64_t column = 0; column < search->queries.columns; column++)
        lanes[column * LANES + lane] = cv_dense_at(&search->queries, query, column);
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
        lane_sums(lanes, search->references, row, sums);
        for (int lane = 0; lane < count; lane++) {
            cv_neighbour pair = cv_rank_pair(search, queries[lane], row, sums[lane]);
            if (!cv_nearer(pair, limits[lane]) || (search->skip_self && row == queries[lane]))
                continue;
            cv_neighbour *pairs = buffers + lane * capacity;
            pairs[held[lane]++] = pair;
            if (held[lane] == capacity) {
                sort_neighbours(pairs, capacity);
                held[lane] = search->k;
                limits[lane] = pairs[search->k - 1];
            }
        }
    }
    for (int lane = 0; lane < count; lane++) {
        sort_neighbours(buffers + lane * capacity, held[lane]);
        report(search, queries[lane], buffers + lane * capacity);
    }
}

static void search_directly(cv_backend *backend, const cv_search *search, const int32_t *ids,
                            int64_t count) {
    int64_t capacity = 2 * search->k + 16;
    int64_t columns = search->queries.columns;
    cv_span span = cv_span_begin(backend);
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
        search_lanes(search, queries, used, lanes + cv_thread_offset(LANES * columns),
                     buffers + cv_thread_offset(LANES * capacity), capacity);
    }
    cv_span_end(backend, span);
}

/* Turns a query's sums into distances. Most need only a root, which spares them an ldexp. */
static void report_sums(const cv_search *search, int64_t query, double *sums) {
    for (int64_t row = 0; row < search->references.rows; row++) {
        const cv_neighbour pair = cv_rank_pair(search, query, row, sums[row]);
        sums[row] =
            pair.band || search->cosine ? cv_reported_distance(search, pair) : sqrt(pair.sum);
    }
}

static void all_distances(cv_backend *backend, const cv_search *search) {
    int64_t queries = search->queries.rows;
    int64_t references = search->references.rows;
    int64_t lane_values = LANES * search->queries.columns;
    cv_span span = cv_span_begin(backend);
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
            lane_sums(lanes, search->references, row, sums);
            for (int64_t query = first; query < end; query++)
                search->distance[query * references + row] = sums[query - first];
        }
        for (int64_t query = first; query < end; query++)
            report_sums(search, query, search->distance + query * references);
    }
    cv_span_end(backend, span);
}

static void vote(cv_backend *backend, const cv_search *search, const int32_t *labels,
                 int32_t *winners, double *shares) {
    (void)backend;
#pragma omp parallel for schedule(dynamic, 256)
    for (int64_t query = 0; query < search->queries.rows; query++)
        winners[query] = cv_vote(search, query, labels, &shares[query]);
}

static void merge_found(cv_backend *backend, const cv_search *found, cv_standings standings) {
    (void)backend;
#pragma omp parallel for if (cv_worth_threads(found->queries.stored * standings.k))
    for (int64_t query = 0; query < found->queries.rows; query++)
        cv_merge_found(found, query, standings);
}

void cv_cpu_ranking_operations(cv_operations *operations) {
    operations->merge_found = merge_found;
    operations->all_distances = all_distances;
    operations->vote = vote;
    operations->refine = refine;
    operations->search_directly = search_directly;
}
