#include "methods/shared/spectrum/renumbering.h"

#include "methods/shared/spectrum/operations.h"

/* For a million cells on an H100, umap takes 490, 429, 402 and 397 ms with 0, 2, 4 and 6. */
enum {
    LEAST_ROUNDS = 5
};

/* A round multiplies the rows that share a label by 3 to 9, and those must come to fill the cache.
 * Later rounds change little, so larger graphs get one more for each factor of 4. */
static int rounds_for(int64_t rows) {
    return LEAST_ROUNDS + (int)cv_max(cv_bits_for(rows) - 21, 0) / 2;
}

static void sort_by_label(cv_backend *backend, const cv_labelling *job) {
    CV_RUN_IN(backend, spectrum, key_by_label, job->graph.rows, job);
    CV_RUN(backend, sort_pairs, job->keys, job->rows_at, job->graph.rows,
           cv_bits_for(job->graph.rows));
}

/* The sorts are stable, so the small neighbourhoods stay together within the larger ones. */
static void order_rows(cv_backend *backend, const cv_renumbering *made) {
    const int64_t rows = made->graph.rows;
    CV_SCRATCH_SCOPE(backend);
    cv_labelling job = {made->graph, .rows_at = made->rows_at,
                        .keys = cv_scratch(backend, rows, sizeof(uint64_t))};
    int32_t *labels = cv_scratch(backend, 2 * rows, sizeof *labels);
    CV_RUN(backend, copy, job.rows_at, made->components.order, rows * sizeof *job.rows_at);
    for (int round = 0; round < rounds_for(rows) && cv_ok(backend); round++) {
        job.next_labels = labels + round % 2 * rows;
        CV_RUN_IN(backend, spectrum, spread_labels, rows, &job);
        job.labels = job.next_labels;
        sort_by_label(backend, &job);
    }
    job.labels = made->components.of_row;
    sort_by_label(backend, &job);
}

cv_renumbering cv_renumber_rows(cv_backend *backend, const cv_matrix *graph,
                                const cv_components *components) {
    const int64_t rows = graph->rows;
    cv_renumbering made = {*graph, *components, .moved = *components};
    made.rows_at = cv_scratch(backend, rows, sizeof *made.rows_at);
    order_rows(backend, &made);
    made.places = cv_scratch(backend, rows, sizeof *made.places);
    made.offsets = cv_scratch(backend, rows + 1, sizeof *made.offsets);
    made.moved.of_row = cv_scratch(backend, rows, sizeof *made.moved.of_row);
    made.moved.order = cv_scratch(backend, rows, sizeof *made.moved.order);
    CV_RUN_IN(backend, spectrum, note_places, rows, &made);
    CV_RUN_IN(backend, spectrum, move_order, rows, &made);
    CV_RUN(backend, accumulate, made.offsets, rows);
    return made;
}
