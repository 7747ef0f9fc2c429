/* The screen's scans on the CPU: every score within a query's limit goes on that query's list. */
#include "device/cpu/cpu.h"
#include "methods/shared/screen/cpu_tiles.h"

enum {
    SCORES_PER_TEST = 32 /* compared with the limit at once, in vector registers */
};

CV_VECTORISED int cv_next_within(const float *scores, int first, int count, float limit) {
    for (; first + SCORES_PER_TEST <= count; first += SCORES_PER_TEST) {
        int within = 0;
#pragma omp simd reduction(| : within)
        for (int lane = 0; lane < SCORES_PER_TEST; lane++)
            within |= scores[first + lane] <= limit;
        if (within)
            break;
    }
    while (first < count && !(scores[first] <= limit))
        first++;
    return first;
}

static void collect(cv_score_tile *tile, int64_t first, int64_t end, const float *limits,
                    cv_lists lists) {
    tile->first_reference = first;
    tile->reference_count = 0;
    while (cv_advance_tile(tile, end))
        for (int query = 0; query < tile->query_count; query++) {
            const float *row = cv_scores_of(tile, query);
            int32_t *count = &lists.counts[tile->first_query + query];
            cv_candidate *entries = lists.entries + (tile->first_query + query) * lists.capacity;
            for (int at = 0; *count <= lists.capacity; at++) {
                at = cv_next_within(row, at, tile->reference_count, limits[query]);
                if (at == tile->reference_count)
                    break;
                if (*count < lists.capacity)
                    entries[*count] = (cv_candidate){row[at], (int32_t)tile->first_reference + at};
                ++*count;
            }
        }
}

static void scan_block(cv_score_tile *tile, cv_cells cells, cv_lists lists) {
    float limits[CV_TILE_QUERIES];
    bool needed[CV_MAX_CELLS] = {false};
    for (int query = 0; query < tile->query_count; query++) {
        cv_bound bound = cv_tile_bound(tile, query);
        double radius = lists.radii[tile->first_query + query];
        limits[query] = cv_score_limit(&bound, radius);
        if (radius < 0)
            continue;
        double reach = cv_reach(&bound, radius);
        int64_t own =
            cells.labels ? cells.labels[cv_row_id(tile->queries, tile->first_query + query)] : 0;
        for (int cell = 0; cell < cells.count; cell++)
            needed[cell] |= !cells.gaps || cells.gaps[own * cells.count + cell] <= reach;
    }
    for (int cell = 0, end = 0; cell < cells.count; cell = end + 1) {
        for (end = cell; end < cells.count && needed[end];)
            end++;
        if (end > cell)
            collect(tile, cells.starts ? cells.starts[cell] : 0,
                    cells.starts ? cells.starts[end] : tile->references->rows, limits, lists);
    }
}

void cv_cpu_scan(cv_backend *backend, const cv_packed *queries, const cv_packed *references,
                 cv_cells cells, cv_lists lists) {
    CV_EACH_TILE(backend, queries, references, scan_block, cells, lists);
}

/* Other threads append to the same list. */
static void append_hits(const cv_score_tile *tile, int query, int32_t position, float limit,
                        const cv_cell_queues *queues, cv_lists lists) {
    const float *row = cv_scores_of(tile, query);
    const int count = tile->reference_count;
    int32_t *listed = lists.counts + position;
    for (int at = 0; (at = cv_next_within(row, at, count, limit)) < count; at++) {
        const cv_candidate hit = {row[at], (int32_t)tile->first_reference + at};
        if (queues->query_tags &&
            queues->query_tags[position] == queues->reference_tags[hit.position])
            continue;
        const int32_t slot = cv_atomic_count(listed);
        if (slot >= lists.capacity)
            return;
        lists.entries[position * lists.capacity + slot] = hit;
    }
}

/* `gathered` has room for a tile of packed queries. */
static void scan_task(cv_scan_task task, const cv_packed *queries, const cv_packed *references,
                      const cv_cell_queues *queues, cv_lists lists, float *gathered) {
    int32_t positions[CV_TILE_QUERIES];
    float limits[CV_TILE_QUERIES];
    cv_packed chosen = {.width = queries->width, .values = gathered};
    for (int64_t slot = task.first_slot; slot < task.first_slot + task.queries; slot++) {
        const int32_t position = cv_queued_query(queues, slot);
        if (__atomic_load_n(lists.counts + position, __ATOMIC_RELAXED) > lists.capacity)
            continue;
        const cv_bound bound = cv_bound_for(queries, position, references);
        positions[chosen.rows] = position;
        limits[chosen.rows] = cv_score_limit(&bound, lists.radii[position]);
        memcpy(gathered + chosen.rows++ * chosen.width,
               (const float *)queries->values + position * chosen.width,
               chosen.width * sizeof(float));
    }
    float buffer[CV_TILE_SCORES];
    cv_score_tile tile = cv_tile_for(&chosen, references, 0, buffer);
    tile.first_reference = task.begin;
    while (chosen.rows > 0 && cv_advance_tile(&tile, task.end))
        for (int query = 0; query < chosen.rows; query++)
            append_hits(&tile, query, positions[query], limits[query], queues, lists);
}

void cv_cpu_scan_queues(cv_backend *backend, const cv_packed *queries, const cv_packed *references,
                        const cv_cell_queues *queues, cv_lists lists) {
    const int64_t tile_values = CV_TILE_QUERIES * queries->width;
    CV_SCRATCH_SCOPE(backend);
    float *gathered = cv_thread_scratch(backend, tile_values, sizeof *gathered);
    if (!gathered || !cv_reserve_blas(backend))
        return;
#pragma omp parallel for schedule(dynamic) num_threads(cv_blas_threads())
    for (int64_t task = 0; task < cv_task_count(queues, CV_TILE_QUERIES); task++)
        scan_task(cv_task_at(queues, task, CV_TILE_QUERIES), queries, references, queues, lists,
                  gathered + cv_thread_offset(tile_values));
}
