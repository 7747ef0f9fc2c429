#include "methods/shared/lloyd/assign.h"

enum {
    /* Centres that may be in doubt for one row before it is searched directly. The screen's error
     * grows with the columns, so wide rows get more, and their lists are pruned. */
    TIE_CAPACITY = 16,
    COLUMNS_PER_TIE = 8,
    DOUBTFUL_BATCH = 1 << 18,
    MOST_PACKED_BYTES = 1 << 30,
    OTHER_BYTES_PER_ROW = 40,
};

cv_assigner cv_new_assigner(cv_backend *backend) {
    return (cv_assigner){.counters =
                             cv_scratch_filled(backend, 1, sizeof(cv_assignment_counters), 0)};
}

void cv_pack_for_assigning(cv_backend *backend, cv_assigner *assigner, const cv_points *points,
                           int64_t centers) {
    const int64_t rows = points->rows;
    const int64_t columns = points->columns;
    if (!cv_ok(backend) || !cv_can_screen(points))
        return;
    assigner->scaling = cv_fit_scaling(backend, points);
    assigner->rows = cv_query_space(backend, rows, columns);
    assigner->centers = cv_reference_space(backend, centers, columns);
    assigner->centers.roundings = cv_scratch(backend, centers, sizeof(cv_rounding));
    assigner->scores = cv_scratch(backend, rows, sizeof *assigner->scores);
    assigner->has_answer = false;
    assigner->doubtful =
        (cv_row_set){&assigner->counters->doubtful, cv_scratch(backend, rows, sizeof(int32_t))};
    assigner->failed =
        (cv_row_set){&assigner->counters->failed, cv_scratch(backend, rows, sizeof(int32_t))};
    assigner->batch =
        cv_new_batch(backend, cv_min(rows, DOUBTFUL_BATCH), columns,
                     cv_max(TIE_CAPACITY, cv_min(columns / COLUMNS_PER_TIE, centers)));
    CV_RUN_IN(backend, screen, pack, points, assigner->scaling, &assigner->rows);
}

static cv_assignment_counters read_counters(cv_backend *backend, const cv_assigner *assigner) {
    cv_assignment_counters counters = {0};
    CV_RUN(backend, download, &counters, assigner->counters, sizeof counters);
    return counters;
}

static void screen_rows(cv_backend *backend, cv_assigner *assigner, const cv_search *search) {
    const cv_packed *centers = &assigner->centers;
    assigner->centers.rows = search->references.rows;
    CV_RUN_IN(backend, screen, pack, &search->references, assigner->scaling, centers);
    if (assigner->has_answer)
        CV_RUN_IN(backend, screen, nearest_again, &assigner->rows, centers, search->index,
                  assigner->scores, assigner->doubtful);
    else
        CV_RUN_IN(backend, screen, nearest, &assigner->rows, centers, search->index,
                  assigner->scores, assigner->doubtful);
    assigner->has_answer = true;
    const int64_t doubtful = read_counters(backend, assigner).doubtful;
    cv_batch *batch = &assigner->batch;
    for (int64_t first = 0; first < doubtful; first += batch->size) {
        cv_set_batch_rows(batch, assigner->doubtful.ids + first, doubtful - first);
        CV_RUN_IN(backend, screen, copy_queries, &assigner->rows, &batch->queries);
        CV_RUN_IN(backend, screen, open_lists, &batch->queries, centers, assigner->scores,
                  batch->lists);
        CV_RUN_IN(backend, screen, scan, &batch->queries, centers, (cv_cells){.count = 1},
                  batch->lists);
        if (batch->lists.capacity > TIE_CAPACITY)
            CV_RUN_IN(backend, screen, prune_lists, batch->queries.rows,
                      &((cv_pruning){batch->queries, *centers, batch->lists}));
        CV_RUN_IN(backend, screen, refine, search, assigner->scaling, &batch->queries, centers,
                  batch->lists, assigner->failed);
    }
}

double cv_assign(cv_backend *backend, cv_assigner *assigner, const cv_search *search) {
    const bool screens = cv_can_screen(&search->queries);
    if (screens && cv_ok(backend))
        screen_rows(backend, assigner, search);
    const cv_assignment_counters counters = read_counters(backend, assigner);
    CV_RUN(backend, fill, assigner->counters, 0, sizeof counters);
    const int64_t direct = screens ? counters.failed : search->queries.rows;
    if (direct)
        CV_RUN_IN(backend, ranking, search_directly, search, assigner->failed.ids, direct);
    assigner->refined_rows += counters.doubtful - counters.failed;
    assigner->direct_rows += direct;
    return counters.change;
}

void cv_find_nearest(cv_backend *backend, const cv_points *points, const cv_points *centers,
                     int32_t *labels) {
    const int64_t row_bytes = cv_packed_row_bytes(backend, points->columns) + OTHER_BYTES_PER_ROW;
    const int64_t step = cv_max(cv_tile_budget(backend, MOST_PACKED_BYTES) / row_bytes, 1);
    for (int64_t first = 0; first < points->rows && cv_ok(backend); first += step) {
        CV_SCRATCH_SCOPE(backend);
        cv_search search = {cv_some_points(points, first, cv_min(step, points->rows - first)),
                            *centers, .k = 1};
        search.index = labels + first;
        cv_assigner assigner = cv_new_assigner(backend);
        cv_pack_for_assigning(backend, &assigner, &search.queries, centers->rows);
        cv_assign(backend, &assigner, &search);
    }
}
