/* The screen lists, for each query, references that may lie within the radius and are not yet in
 * its group. A query whose list overflows joins what the list holds and is screened again, so a
 * dense group takes a few passes rather than a list of its pairs. */
#include "methods/dedup/links.h"

#include "methods/shared/lloyd/assign.h"
#include "methods/shared/search/index.h"

enum {
    FIRST_CAPACITY = 32, /* it doubles with each pass */
    MOST_PASSES = 8,
    LARGEST_RADIUS_ORDER = 9, /* once scaled, so that rows of any usual length can be screened */
};

static const int64_t direct_pairs_at_once = INT64_C(1) << 28;

static void link_directly(cv_backend *backend, const cv_linking *linking, const int32_t *ids,
                          int64_t count) {
    const int64_t references = linking->search.references.rows;
    const int64_t step = cv_divide_up(direct_pairs_at_once, references);
    for (cv_direct_links job = {*linking, ids, 0}; job.first < count; job.first += step)
        CV_RUN_IN(backend, dedup, link_directly, cv_min(step, count - job.first) * references,
                  &job);
}

/* In scratch. */
static const int32_t *tag_rows(cv_backend *backend, const cv_packed *rows, int64_t first,
                               const cv_linking *linking) {
    const cv_tagging job = {*rows, first, linking->parents,
                            cv_scratch(backend, rows->rows, sizeof(int32_t))};
    CV_RUN_IN(backend, dedup, tag_rows, rows->rows, &job);
    return job.tags;
}

static void link_batch(cv_backend *backend, const cv_index *index, const cv_batch *batch,
                       cv_listed_links job) {
    const cv_linking *linking = &job.linking;
    const cv_search *search = &linking->search;
    job.queries = batch->queries;
    job.lists = batch->lists;
    CV_SCRATCH_SCOPE(backend);
    CV_RUN_IN(backend, screen, pack, &search->queries, index->scaling, &job.queries);
    CV_RUN_IN(backend, dedup, open_links, job.queries.rows, &job);
    const bool onward = cv_same_points(&search->queries, &search->references);
    const cv_counted_probes probes =
        cv_count_marks(backend, cv_reachable_cells(backend, index, batch, onward));
    const cv_cell_queues queues = {
        .starts = index->cells.starts,
        .query_tags = tag_rows(backend, &job.queries, linking->first_query, linking),
        .reference_tags = tag_rows(backend, &job.references, linking->first_reference, linking)};
    cv_scan_probes(backend, batch, &job.references, &probes, queues);
    CV_RUN_IN(backend, dedup, link_listed, job.queries.rows, &job);
}

static void link_pending(cv_backend *backend, const cv_index *index, const cv_listed_links *job,
                         int64_t capacity, cv_pending_rows *pending) {
    const int64_t count = pending->count;
    CV_SCRATCH_SCOPE(backend);
    cv_batch batch =
        cv_new_batch_beside(backend, count, job->references.columns,
                            cv_min(capacity, job->references.rows), index->cells.count);
    for (int64_t first = 0; first < count && cv_ok(backend); first += batch.size) {
        if (first > 0)
            cv_progress(backend, "the rows", (double)first / (double)count);
        cv_set_batch_rows(&batch, pending->ids + first, count - first);
        link_batch(backend, index, &batch, *job);
    }
    cv_keep_failed(backend, pending);
}

/* Lowers the scaling if the radius would be too wide in it, and returns the scaled radius. */
static double fit_radius(cv_backend *backend, cv_scaling scaling, double radius) {
    int32_t exponent = 0;
    CV_RUN(backend, download, &exponent, scaling.exponent, sizeof exponent);
    exponent = (int32_t)cv_min(exponent, LARGEST_RADIUS_ORDER - ilogb(radius));
    CV_RUN(backend, upload, scaling.exponent, &exponent, sizeof exponent);
    return ldexp(radius, exponent);
}

int64_t cv_link_rows(cv_backend *backend, const cv_linking *linking) {
    const cv_search *search = &linking->search;
    const int64_t rows = search->queries.rows;
    if (!cv_can_screen(&search->queries)) {
        link_directly(backend, linking, NULL, rows);
        return rows;
    }
    CV_SCRATCH_SCOPE(backend);
    const cv_scaling scaling = cv_fit_scaling(backend, &search->references);
    const double radius = fit_radius(backend, scaling, cv_point_radius(linking));
    /* Of equal rows only the first is a reference. The others find it, as queries. */
    const cv_index index =
        cv_build_index(backend, search, scaling, 1, cv_cells_for(search->references.rows), 1);
    CV_RUN_IN(backend, screen, pack, &search->references, scaling, &index.references);
    cv_pending_rows pending = cv_all_pending(backend, rows, index.cells.labels, index.cells.count);
    const cv_listed_links job = {*linking, radius, .references = index.references,
                                 .overflowed = pending.failed,
                                 .unscreened = {cv_scratch_filled(backend, 1, sizeof(int32_t), 0),
                                                cv_scratch(backend, rows, sizeof(int32_t))}};
    for (int pass = 0; pass < MOST_PASSES && pending.count > 0; pass++)
        link_pending(backend, &index, &job, FIRST_CAPACITY << pass, &pending);
    int32_t unscreened = 0;
    CV_RUN(backend, download, &unscreened, job.unscreened.count, sizeof unscreened);
    link_directly(backend, linking, job.unscreened.ids, unscreened);
    link_directly(backend, linking, pending.ids, pending.count);
    return unscreened + pending.count;
}
