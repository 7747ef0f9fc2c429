/* A query's own cell gives it a radius, within which it then scans all the cells that it probes. As
 * in the exact search, the screen only rules references out, and float64 ranks the rest. */
#include "methods/shared/search/index.h"
#include "methods/shared/search/neighbours.h"

enum {
    LISTED_PER_WANTED = 16, /* the own cell's radius holds some five times the wanted rows */
    SPARE_ENTRIES = 64,
    MOST_PASSES = 8,
    GROWING_PASSES = 4,
    GROWTH = 4, /* of the lists from pass to pass, and of the part of the own cell that is seen */
    DIRECT_ITEMS = 1 << 18,
    MOST_PARTS = 4096,
};

typedef struct {
    const cv_search *search;
    const cv_probing *probing;
    int64_t wanted; /* k, plus the query itself in a self-search */
    cv_scaling scaling;
    cv_packed centers;
    cv_packed references;
    const int32_t *starts;
    double *row_radii;
    int32_t *overflows; /* in the latest pass */
} probed_index;

/* Two bits and a count for each cell. */
static int64_t probe_bytes(const probed_index *index) {
    return index->centers.rows / 3 + (int64_t)(sizeof(cv_neighbour) + sizeof(cv_score_range));
}

/* In scratch. */
static cv_probes choose_probes(cv_backend *backend, const probed_index *index,
                               const cv_packed *queries) {
    const int64_t cells = index->centers.rows;
    const cv_probes probes = cv_new_probes(backend, cells, queries->rows);
    CV_SCRATCH_SCOPE(backend);
    const cv_probe_choice job = {*index->probing,
                                 index->search->queries,
                                 index->scaling,
                                 *queries,
                                 index->centers,
                                 cv_scratch(backend, queries->rows, sizeof(cv_neighbour)),
                                 cv_scratch(backend, queries->rows, sizeof(cv_score_range)),
                                 probes,
                                 cv_new_probes(backend, cells, queries->rows)};
    CV_RUN_IN(backend, search, open_probes, queries->rows, &job);
    CV_RUN_IN(backend, screen, mark_near_cells, queries, &index->centers, job.ranges, probes,
              job.doubts);
    CV_RUN_IN(backend, search, settle_probes, cells * probes.words, &job);
    return probes;
}

static void narrow_radii(cv_backend *backend, const probed_index *index, const cv_narrowing *job) {
    CV_RUN_IN(backend, search, cap_lists, job->queries.rows, job);
    CV_RUN_IN(backend, screen, tighten, &job->queries, &index->references, index->wanted,
              job->lists);
}

/* Scans ever more of each query's own cell, and keeps only the radius. */
static void narrow_in_own_cells(cv_backend *backend, const probed_index *index,
                                const cv_narrowing *job) {
    const int64_t cells = index->centers.rows;
    const int64_t rows = job->queries.rows;
    CV_SCRATCH_SCOPE(backend);
    const cv_own_queues own = {job->queries, index->probing->query_cells,
                               cv_scratch(backend, cells + 1, sizeof(int64_t))};
    CV_RUN_IN(backend, search, find_own_queues, cells + 1, &own);
    cv_cell_queues queues = {cells, index->starts, .offsets = own.offsets, .end_slot = rows};
    for (int64_t seen = GROWTH * index->wanted; queues.most < INT32_MAX; seen *= GROWTH) {
        const bool is_last = queues.most > 0 && 2 * seen * cells >= index->references.rows;
        queues.most = is_last ? INT32_MAX : (int32_t)cv_min(seen, INT32_MAX);
        CV_RUN_IN(backend, screen, scan_queues, &job->queries, &index->references, &queues,
                  job->lists);
        narrow_radii(backend, index, job);
        CV_RUN(backend, fill, job->lists.counts, 0, rows * sizeof *job->lists.counts);
    }
}

static void screen_batch(cv_backend *backend, const probed_index *index, const cv_batch *batch,
                         bool is_first_pass, cv_row_set failed) {
    const cv_packed *queries = &batch->queries;
    CV_SCRATCH_SCOPE(backend);
    const cv_narrowing job = {*queries, batch->lists, cv_scratch(backend, queries->rows, 1),
                              index->row_radii, index->overflows};
    CV_RUN_IN(backend, screen, pack, &index->search->queries, index->scaling, queries);
    CV_RUN_IN(backend, screen, open_lists, queries, &index->references, NULL, batch->lists);
    if (is_first_pass)
        narrow_in_own_cells(backend, index, &job);
    else
        CV_RUN_IN(backend, search, resume_radii, queries->rows, &job);
    const cv_counted_probes probes =
        cv_count_marks(backend, choose_probes(backend, index, queries));
    cv_scan_probes(backend, batch, &index->references, &probes,
                   (cv_cell_queues){.starts = index->starts});
    narrow_radii(backend, index, &job);
    CV_RUN_IN(backend, search, drop_overflowed, queries->rows, &job);
    CV_RUN_IN(backend, screen, refine, index->search, index->scaling, queries, &index->references,
              batch->lists, failed);
}

/* Returns how many of the pending rows it answered. */
static int64_t screen_pending(cv_backend *backend, const probed_index *index, int64_t capacity,
                              bool is_first_pass, cv_pending_rows *pending) {
    const int64_t count = pending->count;
    CV_SCRATCH_SCOPE(backend);
    cv_batch batch =
        cv_new_batch_beside(backend, count, index->references.columns,
                            cv_min(capacity, index->references.rows), probe_bytes(index));
    for (int64_t first = 0; first < count && cv_ok(backend); first += batch.size) {
        if (first > 0 && is_first_pass)
            cv_progress(backend, "the rows", (double)first / (double)count);
        cv_set_batch_rows(&batch, pending->ids + first, count - first);
        screen_batch(backend, index, &batch, is_first_pass, pending->failed);
    }
    return cv_keep_failed(backend, pending);
}

/* Another pass can only help a query whose list overflowed. */
static int32_t take_overflows(cv_backend *backend, const probed_index *index) {
    int32_t overflows = 0;
    CV_RUN(backend, download, &overflows, index->overflows, sizeof overflows);
    CV_RUN(backend, fill, index->overflows, 0, sizeof overflows);
    return overflows;
}

static void search_pending_directly(cv_backend *backend, const probed_index *index,
                                    const cv_pending_rows *pending) {
    const cv_search *search = index->search;
    const int64_t item_bytes = search->k * (int64_t)sizeof(cv_neighbour);
    const int64_t items = cv_tile_budget(backend, DIRECT_ITEMS * item_bytes) / item_bytes;
    const int64_t parts = cv_max(cv_min(items / pending->count, MOST_PARTS), 1);
    CV_SCRATCH_SCOPE(backend);
    cv_batch batch = cv_new_batch_beside(backend, pending->count, index->references.columns, 1,
                                         probe_bytes(index) + parts * item_bytes);
    cv_neighbour *nearest = cv_scratch(backend, batch.size * parts, item_bytes);
    for (int64_t first = 0; first < pending->count && cv_ok(backend); first += batch.size) {
        cv_span span = cv_span_begin(backend);
        cv_set_batch_rows(&batch, pending->ids + first, pending->count - first);
        CV_RUN_IN(backend, screen, pack, &search->queries, index->scaling, &batch.queries);
        const cv_direct_probing job = {*search,
                                       batch.queries,
                                       index->references,
                                       index->starts,
                                       choose_probes(backend, index, &batch.queries),
                                       parts,
                                       nearest};
        CV_RUN_IN(backend, search, search_part, batch.queries.rows * parts, &job);
        CV_RUN_IN(backend, search, join_parts, batch.queries.rows, &job);
        cv_span_end(backend, span);
    }
}

cv_search_effort cv_find_probed_neighbours(cv_backend *backend, const cv_search *search,
                                           const cv_probing *probing) {
    const int cells = (int)probing->centers.rows;
    const int64_t rows = search->queries.rows;
    CV_SCRATCH_SCOPE(backend);
    cv_pending_rows pending = cv_all_pending(backend, rows, probing->query_cells, cells);
    probed_index index = {search, probing, search->k + search->skip_self,
                          .scaling = cv_fit_scaling(backend, &search->references)};
    index.starts =
        cv_order_references(backend, search, probing->reference_cells, 1, cells,
                            cv_spare_copies(backend, search, index.wanted), &index.references);
    index.centers = cv_reference_space(backend, cells, probing->centers.columns);
    index.row_radii = cv_scratch_filled(backend, rows, sizeof(double), 0x7f); /* about 1e306 */
    index.overflows = cv_scratch_filled(backend, 1, sizeof(int32_t), 0);
    CV_RUN_IN(backend, screen, pack, &search->references, index.scaling, &index.references);
    CV_RUN_IN(backend, screen, pack, &probing->centers, index.scaling, &index.centers);

    cv_search_effort effort = {.cells = cells};
    int64_t capacity = LISTED_PER_WANTED * index.wanted + SPARE_ENTRIES;
    screen_pending(backend, &index, capacity, true, &pending);
    for (int pass = 1; pass < MOST_PASSES && take_overflows(backend, &index) > 0; pass++) {
        capacity *= pass < GROWING_PASSES ? GROWTH : 1;
        effort.retried_rows += screen_pending(backend, &index, capacity, false, &pending);
    }
    if (pending.count > 0)
        search_pending_directly(backend, &index, &pending);
    effort.direct_rows = pending.count;
    return effort;
}
