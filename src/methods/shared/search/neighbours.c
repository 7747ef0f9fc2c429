/* References are scanned in random levels, each of which quadruples the share seen so far. After
 * a level, a query's radius shrinks to a guess at where its k-th neighbour will end up. A guess
 * that is too tight costs time and never an answer: the query fails to certify and is redone. */
#include "methods/shared/search/neighbours.h"

#include <stdio.h>

#include "device/lazy.h"
#include "methods/shared/lloyd/operations.h"
#include "methods/shared/search/index.h"

enum {
    FIRST_LEVEL_ROWS = 64,
    RETRY_GROWTH = 16,
    MIN_PASS_ROWS = 1024,        /* so many always repay another scan */
    ROWS_PER_PACKING = 32,       /* a scan packs the references, as slow as these rows in float64 */
    LEAST_QUEUED_RUN = 768,      /* a cell with fewer rows in a level does not repay a queue */
    BYTES_PER_SEARCHED_ROW = 96, /* its placing, order, cell, rounding and so on */
    LEAST_MUTUAL_COLUMNS = 192,  /* with fewer, testing a score twice costs as much as finding it */
    LONG_SECONDS = 60,
};

/* Queues are slower for each pair, so they must spare at least the rest of the cells. */
static const double most_queued_share = 0.6;

/* Starting a scan's levels takes a GPU about as long as so many terms in float64. */
static const int64_t terms_per_scan = INT64_C(1) << 31;

/* The chance, per query and level, that a guess is too tight. */
static const double guess_risk = 1e-6;

typedef struct {
    const cv_search *search;
    int64_t wanted; /* k, plus the query itself in a self-search */
    cv_index index;
    bool tries_queues; /* until they have once spared too little */
    bool is_mutual;    /* this pass has all the references as its queries, in their order */
} searcher;

/* The least rank in a sample of this share whose row almost surely lies beyond the `wanted`
 * nearest: one more than a high quantile of the binomial distribution. */
static int64_t guess_rank(int64_t wanted, double share) {
    if (share >= 1)
        return wanted;
    double log_mass = (double)wanted * log1p(-share);
    double below = 0;
    int64_t rank = 0;
    for (; rank < wanted && below < 1 - guess_risk; rank++) {
        below += exp(log_mass);
        log_mass += log((double)(wanted - rank) / (double)(rank + 1) * share / (1 - share));
    }
    return rank;
}

/* A plain scan skips only the cells that a whole block of queries cannot reach. Queues skip for
 * each query alone, by its own radius and its own place in its cell. */
static bool scan_by_queues(cv_backend *backend, searcher *how, const cv_batch *batch,
                           const int32_t *starts) {
    const cv_index *index = &how->index;
    CV_SCRATCH_SCOPE(backend);
    const cv_counted_probes probes =
        cv_count_marks(backend, cv_reachable_cells(backend, index, batch, false));
    how->tries_queues = (double)probes.marks <=
                        most_queued_share * (double)(batch->queries.rows * index->cells.count);
    if (how->tries_queues)
        cv_scan_probes(backend, batch, &index->references, &probes,
                       (cv_cell_queues){.starts = starts});
    return how->tries_queues;
}

static void screen_batch(cv_backend *backend, searcher *how, const cv_batch *batch,
                         cv_row_set failed) {
    const cv_search *search = how->search;
    const cv_index *index = &how->index;
    const cv_packed *queries = &batch->queries;
    const cv_packed *references = &index->references;
    CV_RUN_IN(backend, screen, pack, &search->queries, index->scaling, queries);
    CV_RUN_IN(backend, screen, open_lists, queries, references, NULL, batch->lists);
    cv_cells cells = index->cells;
    for (int level = 0; level < index->levels; level++, cells.starts += cells.count) {
        const double share = ldexp(1, 2 * (level + 1 - index->levels));
        cells.rows = (int64_t)(0.75 * share * (double)references->rows);
        if (!(how->tries_queues && cells.rows / cells.count >= LEAST_QUEUED_RUN &&
              scan_by_queues(backend, how, batch, cells.starts))) {
            cells.are_mutual = how->is_mutual && share == 1;
            CV_RUN_IN(backend, screen, scan, queries, references, cells, batch->lists);
        }
        if (share < 1 || !search->tallies)
            CV_RUN_IN(backend, screen, tighten, queries, references, guess_rank(how->wanted, share),
                      batch->lists);
    }
    if (search->tallies)
        CV_RUN_IN(backend, screen, tally, search, index->scaling, queries, references, batch->lists,
                  failed);
    else
        CV_RUN_IN(backend, screen, refine, search, index->scaling, queries, references,
                  batch->lists, failed);
}

/* One pass of the screen. Returns how many of the pending rows it answered. */
static int64_t screen_queries(cv_backend *backend, searcher *how, int64_t capacity,
                              cv_pending_rows *pending) {
    const cv_packed *references = &how->index.references;
    const int64_t count = pending->count;
    CV_SCRATCH_SCOPE(backend);
    cv_batch batch = (how->is_mutual ? cv_batch_sized : cv_new_batch)(
        backend, count, references->columns, cv_min(capacity, references->rows));
    CV_RUN_IN(backend, screen, pack, &how->search->references, how->index.scaling, references);
    for (int64_t first = 0; first < count && cv_ok(backend); first += batch.size) {
        if (first > 0)
            cv_progress(backend, "the rows", (double)first / (double)count);
        cv_set_batch_rows(&batch, pending->ids + first, count - first);
        screen_batch(backend, how, &batch, pending->failed);
    }
    return cv_keep_failed(backend, pending);
}

/* Far from the scaling's centre, rounding hides the distances within a tight group. This pass
 * centres on one pending row and scales by its k-th distance, which resolves its whole group. */
static int64_t screen_recentered(cv_backend *backend, searcher how, int64_t capacity,
                                 cv_pending_rows *pending) {
    const cv_search *search = how.search;
    const int32_t *chosen = pending->ids + pending->count / 2;
    int32_t row = 0;
    double reach = 0;
    CV_RUN_IN(backend, ranking, search_directly, search, chosen, 1);
    CV_RUN(backend, download, &row, chosen, sizeof row);
    CV_RUN(backend, download, &reach, search->distance + (row + 1) * search->k - 1, sizeof reach);
    if (!isnormal(reach))
        return 0;
    int32_t exponent =
        (int32_t)cv_min(3 - ilogb(search->metric == CV_COSINE ? sqrt(2 * reach) : reach), 1023);
    uint64_t id = (uint64_t)row;
    CV_SCRATCH_SCOPE(backend);
    how.index.scaling.exponent = cv_scratch_from(backend, &exponent, 1, sizeof exponent);
    how.index.scaling.center = cv_scratch(backend, search->queries.columns, sizeof(double));
    how.index.cells.gaps = NULL; /* they were measured in the other scaling */
    how.tries_queues = false;
    const uint64_t *resident = cv_scratch_from(backend, &id, 1, sizeof id);
    CV_RUN_IN(backend, lloyd, gather_rows, &search->queries, resident, 1, how.index.scaling.center);
    return screen_queries(backend, &how, capacity, pending);
}

/* Whether a scan with longer lists is quicker for so many rows than float64 alone. */
static bool repays_retry(const cv_search *search, int64_t count) {
    const int64_t terms = search->references.rows * search->references.columns;
    return count >= cv_min(ROWS_PER_PACKING + terms_per_scan / terms, MIN_PASS_ROWS);
}

cv_search_effort cv_find_neighbours(cv_backend *backend, const cv_search *search) {
    int64_t rows = search->queries.rows;
    if (!cv_can_screen(&search->queries)) {
        CV_RUN_IN(backend, ranking, search_directly, search, NULL, rows);
        return (cv_search_effort){.cells = 1, .direct_rows = rows};
    }
    CV_SCRATCH_SCOPE(backend);
    int levels = 1;
    for (int64_t left = search->references.rows; left > FIRST_LEVEL_ROWS; left /= 4)
        levels++;
    const int64_t cells = cv_cells_for(search->references.rows);
    searcher how = {search, search->k + search->skip_self,
                    .tries_queues = cells >= CV_USEFUL_CELLS};
    how.index = cv_build_index(backend, search, cv_fit_scaling(backend, &search->references),
                               levels, how.tries_queues ? cells : 0, how.wanted);
    cv_search_effort effort = {.cells = how.index.cells.count};
    cv_pending_rows pending =
        cv_all_pending(backend, rows, how.index.cells.labels, how.index.cells.count);

    /* The last level brings a list to some four times the rank before it; this is twice that,
     * for rounding and for chance. */
    int64_t capacity = 8 * cv_max(guess_rank(how.wanted, 0.25), 4) + 3 * FIRST_LEVEL_ROWS / 2;
    how.is_mutual = how.tries_queues && cv_same_points(&search->queries, &search->references) &&
                    search->queries.columns >= LEAST_MUTUAL_COLUMNS &&
                    cv_fits_one_batch(backend, rows, search->queries.columns, capacity);
    if (how.is_mutual)
        CV_RUN(backend, copy, pending.ids, how.index.references.ids, rows * sizeof *pending.ids);
    screen_queries(backend, &how, capacity, &pending);
    how.is_mutual = false;
    /* Recentring goes by a row's k-th distance, which tallies and inner products do not give. */
    for (int64_t answered = search->tallies || search->metric == CV_DOT ? 0 : pending.count;
         cv_min(answered, pending.count) >= MIN_PASS_ROWS;) {
        answered = screen_recentered(backend, how, capacity, &pending);
        effort.recentered_rows += answered;
    }
    if (repays_retry(search, pending.count))
        effort.retried_rows = screen_queries(backend, &how, RETRY_GROWTH * capacity, &pending);
    if (pending.count)
        CV_RUN_IN(backend, ranking, search_directly, search, pending.ids, pending.count);
    effort.direct_rows = pending.count;
    return effort;
}

/* Dense, placed, and packed twice. */
int64_t cv_searched_bytes(const cv_backend *backend, const cv_matrix *matrix) {
    const int64_t dense = cv_is_sparse(matrix) ? matrix->columns * (int64_t)sizeof(double) : 0;
    return dense + BYTES_PER_SEARCHED_ROW + 2 * cv_packed_row_bytes(backend, matrix->columns);
}

void cv_announce_search(cv_backend *backend, int64_t queries, int64_t references, int64_t columns,
                        const char *remedy) {
    const cv_screen_operations *screen = CV_TABLE(backend, screen);
    const double products =
        (double)queries * (double)references * (double)screen->packed_width(columns);
    const double seconds =
        products / screen->products_per_second(backend) / (backend->team ? backend->team->size : 1);
    if (seconds <= LONG_SECONDS || !backend->note || !cv_ok(backend))
        return;
    char text[256];
    snprintf(text, sizeof text,
             "an exact search of this size can take some %.0f minutes, or less if the rows form "
             "distinct groups; %s",
             ceil(seconds / 60), remedy);
    backend->note(backend->listener, text);
}
