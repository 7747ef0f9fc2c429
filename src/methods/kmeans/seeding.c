/* Each centre is drawn by the distances to all before it, which would take a pass over the matrix
 * for each. But a new centre only lowers distances, so a row that wins a draw on stale distances
 * still wins unless its own has fallen. A round therefore makes many draws at once, keeps them up
 * to the first whose row an earlier one came nearer to, and then updates the distances in one
 * pass. The centres are exactly those of drawing one at a time. */
#include "methods/kmeans/seeding.h"

#include "methods/kmeans/operations.h"

enum {
    MOST_DRAWS = 512,
    LISTED_CENTERS = 4, /* a row that more may approach measures all the new ones */
    FIRST_ROWS = 256, /* each run of rows gives bounds that spare the next nearly all logarithms */
    ROWS_GROWTH = 64,
};

typedef struct {
    cv_backend *backend;
    cv_lloyd *lloyd;
    float *log_squares;   /* of this rank's rows' distances to their nearest centres */
    const uint64_t *keys; /* for each centre */
} seeding;

static void approach_in_block(const seeding *state, cv_approach job, int64_t first_row) {
    cv_backend *backend = state->backend;
    const cv_assigner *assigner = &state->lloyd->assigner;
    const cv_points all = job.search.queries;
    const bool screens = cv_can_screen(&all);
    const int64_t row_bytes =
        LISTED_CENTERS * sizeof(cv_candidate) + sizeof(double) + sizeof(int32_t);
    const int64_t step = cv_max(cv_tile_budget(backend, all.rows * row_bytes) / row_bytes, 1);
    job.scaling = assigner->scaling;
    job.centers = assigner->centers;
    job.centers.rows = job.search.references.rows;
    job.lists = cv_new_lists(backend, step, LISTED_CENTERS);
    if (screens)
        CV_RUN_IN(backend, screen, pack, &job.search.references, job.scaling, &job.centers);
    for (int64_t first = 0; first < all.rows && cv_ok(backend); first += step) {
        const int64_t count = cv_min(step, all.rows - first);
        job.search.queries = cv_some_points(&all, first, count);
        job.log_squares = state->log_squares + first_row + first;
        if (screens) {
            job.rows = cv_some_queries(backend, &assigner->rows, first, count);
            CV_RUN_IN(backend, kmeans, open_approach, count, &job);
            CV_RUN_IN(backend, screen, scan, &job.rows, &job.centers, (cv_cells){.count = 1},
                      job.lists);
        }
        CV_RUN_IN(backend, kmeans, approach_centers, count, &job);
    }
}

static void update_distances(const seeding *state, const cv_points *centers) {
    cv_pass *pass = &state->lloyd->pass;
    while (cv_next_block(pass)) {
        cv_approach job = {.search = cv_lloyd_block(state->backend, state->lloyd, true)};
        job.search.references = *centers;
        approach_in_block(state, job, pass->first);
    }
}

static void take_least_across(const cv_pass *pass, uint64_t *resident, int64_t count) {
    if (!pass->team)
        return;
    uint64_t *least = cv_host_copy(pass->backend, resident, count, sizeof *least);
    cv_least_across(pass, least, count);
    CV_RUN(pass->backend, upload, resident, least, count * sizeof *least);
}

/* In scratch. */
static const uint64_t *draw_rows(const seeding *state, int64_t first_center, int64_t count) {
    cv_backend *backend = state->backend;
    const cv_pass *pass = &state->lloyd->pass;
    uint64_t *so_far = cv_scratch(backend, count, sizeof *so_far);
    cv_drawing job = {
        state->log_squares, pass->begin,
        .count = count,     .keys = state->keys + first_center,
        .so_far = so_far,   .draws = cv_scratch_filled(backend, count, sizeof(uint64_t), 0xff)};
    for (int64_t run = FIRST_ROWS; job.first_row < pass->end; run *= ROWS_GROWTH) {
        job.rows = cv_min(run, pass->end - job.first_row);
        CV_RUN(backend, copy, so_far, job.draws, count * sizeof *so_far);
        CV_RUN_IN(backend, kmeans, lower_draws, job.rows * cv_divide_up(count, CV_DRAWS_PER_ITEM),
                  &job);
        job.first_row += job.rows;
    }
    take_least_across(pass, job.draws, count);
    return job.draws;
}

/* Returns how many centres it added, at least one. A draw is spoiled about as often as two of that
 * many people share a birthday, with a day for each centre so far. */
static int64_t draw_round(const seeding *state, int64_t first_center) {
    cv_backend *backend = state->backend;
    const cv_search *search = &state->lloyd->search;
    const cv_pass *pass = &state->lloyd->pass;
    const int64_t likely = cv_min((int64_t)(2 * sqrt((double)first_center)), MOST_DRAWS);
    const int64_t count = cv_min(likely, search->references.rows - first_center);
    const cv_points drawn = cv_some_points(&search->references, first_center, count);
    CV_SCRATCH_SCOPE(backend);
    const cv_draw_check check = {{drawn, drawn, .k = 1},
                                 draw_rows(state, first_center, count),
                                 state->log_squares,
                                 pass->begin,
                                 pass->end,
                                 cv_scratch_filled(backend, 1, sizeof(uint64_t), 0xff)};
    cv_gather_rows(backend, &search->queries.stored, check.draws, count, drawn.stored.values);
    CV_RUN_IN(backend, kmeans, check_draws, count * count, &check);
    take_least_across(pass, check.first_spoiled, 1);
    uint64_t spoiled = UINT64_MAX;
    CV_RUN(backend, download, &spoiled, check.first_spoiled, sizeof spoiled);
    return spoiled < (uint64_t)count ? (int64_t)spoiled : count;
}

void cv_draw_spread_centers(cv_backend *backend, cv_lloyd *lloyd, uint64_t key) {
    const cv_matrix *matrix = &lloyd->search.queries.stored;
    const cv_points *centers = &lloyd->search.references;
    CV_SCRATCH_SCOPE(backend);
    uint64_t *keys = cv_host_scratch(backend, centers->rows, sizeof *keys);
    if (!keys)
        return;
    for (int64_t center = 0; center < centers->rows; center++)
        keys[center] = cv_random(key, (uint64_t)center);
    keys[0] %= (uint64_t)matrix->rows; /* the first centre's row is drawn uniformly */
    const seeding state = {backend, lloyd,
                           cv_scratch_filled(backend, matrix->rows, sizeof(float), 0x7f),
                           cv_scratch_from(backend, keys, centers->rows, sizeof *keys)};
    cv_gather_rows(backend, matrix, state.keys, 1, cv_centers_of(lloyd));
    for (int64_t done = 1, added = 1; done < centers->rows && cv_ok(backend); done += added) {
        const cv_points latest = cv_some_points(centers, done - added, added);
        update_distances(&state, &latest);
        added = draw_round(&state, done);
        cv_progress(backend, "the starting centres", (double)done / (double)centers->rows);
    }
}
