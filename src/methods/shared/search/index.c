#include "methods/shared/search/index.h"

#include "methods/shared/lloyd/lloyd.h"

enum {
    ROWS_PER_CELL = 2048,
    SAMPLES_PER_CELL = 32,
    CELL_ITERATIONS = 4,
};

int64_t cv_cells_for(int64_t references) {
    return cv_min(cv_max(references / ROWS_PER_CELL, 1), CV_MAX_CELLS);
}

/* Packs the centres of a coarse k-means on a sample of the points. */
static void find_centers(cv_backend *backend, const cv_points *points, const cv_index *index) {
    const int64_t count = index->centers.rows;
    CV_SCRATCH_SCOPE(backend);
    cv_matrix sample =
        cv_dense(NULL, cv_min(count * SAMPLES_PER_CELL, points->rows), points->columns);
    sample.values = cv_scratch(backend, sample.stored, sizeof(double));
    const uint64_t *drawn = cv_draw_rows(backend, points->rows, sample.rows, 0);
    const uint64_t *ids = cv_scratch_from(backend, drawn, sample.rows, sizeof *ids);
    CV_RUN_IN(backend, lloyd, gather_rows, points, ids, sample.rows, sample.values);
    cv_lloyd lloyd = cv_lloyd_prepare(backend, &sample, count);
    cv_sample_rows(backend, &sample, count, 1, cv_centers_of(&lloyd));
    cv_lloyd_run(backend, &lloyd, CELL_ITERATIONS, 0);
    CV_RUN_IN(backend, screen, pack, &lloyd.search.references, index->scaling, &index->centers);
}

typedef struct {
    int32_t *labels;
    float *scores;
    uint32_t *margins; /* the least of each cell's rows, against each other cell */
} placed_rows;

static placed_rows place_rows(cv_backend *backend, const cv_points *points, const cv_index *index) {
    const cv_packed *centers = &index->centers;
    const placed_rows placed = {
        cv_scratch(backend, points->rows, sizeof(int32_t)),
        cv_scratch(backend, points->rows, sizeof(float)),
        cv_scratch_filled(backend, centers->rows * centers->rows, sizeof(uint32_t), 0xff)};
    CV_SCRATCH_SCOPE(backend);
    cv_packed rows = cv_query_space(backend, points->rows, points->columns);
    CV_RUN_IN(backend, screen, pack, points, index->scaling, &rows);
    CV_RUN_IN(backend, screen, nearest, &rows, centers, placed.labels, placed.scores,
              (cv_row_set){0});
    CV_RUN_IN(backend, screen, cell_margins, &rows, centers, placed.labels, placed.scores,
              placed.margins);
    return placed;
}

/* Returns the references' cells. */
static const int32_t *find_cells(cv_backend *backend, const cv_search *search, int64_t count,
                                 cv_index *index) {
    index->centers = cv_reference_space(backend, count, search->references.columns);
    find_centers(backend, &search->references, index);
    const placed_rows references = place_rows(backend, &search->references, index);
    const placed_rows queries = cv_same_points(&search->queries, &search->references)
                                    ? references
                                    : place_rows(backend, &search->queries, index);
    float *gaps = cv_scratch(backend, count * count, sizeof *gaps);
    cv_border *borders = cv_scratch(backend, count * count, sizeof *borders);
    CV_RUN_IN(backend, screen, cell_gaps, &index->centers, queries.margins, references.margins,
              gaps, borders);
    index->cells = (cv_cells){.count = (int32_t)count, .labels = queries.labels, .gaps = gaps};
    index->borders = borders;
    index->scores = queries.scores;
    return references.labels;
}

/* Ties go to the lower row, so a row with enough earlier copies is nobody's neighbour. */
const uint8_t *cv_spare_copies(cv_backend *backend, const cv_search *search, int64_t wanted) {
    const cv_points ranked = cv_as_ranked(search).references;
    uint8_t *duplicates = cv_scratch(backend, ranked.rows, sizeof *duplicates);
    CV_RUN_IN(backend, search, mark_duplicates, &ranked, wanted, duplicates);
    return duplicates;
}

const int32_t *cv_order_references(cv_backend *backend, const cv_search *search,
                                   const int32_t *labels, int levels, int cells,
                                   const uint8_t *left_out, cv_packed *references) {
    const int64_t rows = search->references.rows;
    int32_t *order = cv_scratch(backend, rows, sizeof *order);
    int32_t *starts = cv_scratch(backend, (int64_t)levels * cells + 1, sizeof *starts);
    CV_RUN_IN(backend, search, group_rows, rows, labels, left_out, levels, cells, order, starts);
    *references = cv_reference_space(backend, rows, search->references.columns);
    references->ids = order;
    return starts;
}

cv_index cv_build_index(cv_backend *backend, const cv_search *search, cv_scaling scaling,
                        int levels, int64_t cells, int64_t wanted) {
    cv_index index = {.levels = levels, .scaling = scaling, .cells.count = 1};
    const int32_t *labels = cells ? find_cells(backend, search, cells, &index) : NULL;
    index.left_out = cv_spare_copies(backend, search, wanted);
    index.cells.starts = cv_order_references(backend, search, labels, levels, index.cells.count,
                                             index.left_out, &index.references);
    return index;
}

cv_pending_rows cv_all_pending(cv_backend *backend, int64_t rows, const int32_t *labels,
                               int cells) {
    cv_pending_rows pending = {.count = rows, .ids = cv_scratch(backend, rows, sizeof(int32_t))};
    pending.failed.count = cv_scratch_filled(backend, 1, sizeof(int32_t), 0);
    pending.failed.ids = cv_scratch(backend, rows, sizeof(int32_t));
    int32_t *starts = cv_scratch(backend, cells + 1, sizeof *starts);
    CV_RUN_IN(backend, search, group_rows, rows, labels, NULL, 1, cells, pending.ids, starts);
    return pending;
}

int64_t cv_keep_failed(cv_backend *backend, cv_pending_rows *pending) {
    const int64_t before = pending->count;
    int32_t failed = 0;
    CV_RUN(backend, download, &failed, pending->failed.count, sizeof failed);
    CV_RUN(backend, copy, pending->ids, pending->failed.ids, failed * sizeof *pending->ids);
    CV_RUN(backend, fill, pending->failed.count, 0, sizeof failed);
    pending->count = failed;
    return before - failed;
}

cv_probes cv_reachable_cells(cv_backend *backend, const cv_index *index, const cv_batch *batch,
                             bool onward) {
    const cv_packed *queries = &batch->queries;
    const cv_probes probes = cv_new_probes(backend, index->cells.count, queries->rows);
    CV_SCRATCH_SCOPE(backend);
    const cv_standing job = {*queries,
                             index->references,
                             index->centers,
                             index->cells.labels,
                             index->scores,
                             batch->lists.radii,
                             onward ? index->left_out : NULL,
                             cv_scratch(backend, queries->rows, sizeof(cv_standpoint))};
    CV_RUN_IN(backend, search, find_standpoints, queries->rows, &job);
    CV_RUN_IN(backend, screen, mark_reachable_cells, queries, &index->centers, job.standpoints,
              index->borders, probes);
    return probes;
}
