#include "methods/knn/cells.h"

#include "methods/knn/operations.h"
#include "methods/shared/graph/edge_items.h"
#include "methods/shared/lloyd/lloyd.h"
#include "methods/shared/ranking/metric.h"

enum {
    SAMPLES_PER_CELL = 16,
    ITERATIONS = 4,
    RESIDENT_SHARE = 4, /* a larger sample than this part of the room stays on the host */
};

uint64_t *cv_spread_sample(cv_backend *backend, int64_t rows, int64_t count, uint64_t key) {
    uint64_t *sample = cv_host_scratch(backend, count, sizeof *sample);
    for (int64_t at = 0; sample && at < count; at++) {
        const uint64_t first = (uint64_t)(at * rows / count);
        sample[at] =
            first + cv_random(key, (uint64_t)at) % ((uint64_t)((at + 1) * rows / count) - first);
    }
    return sample;
}

void cv_sample_block(cv_backend *backend, const cv_points *block, int64_t first,
                     const uint64_t *rows, const cv_matrix *sample, bool is_resident) {
    const int64_t begin = cv_keys_below(rows, sample->rows, (uint64_t)first);
    const int64_t end = cv_keys_below(rows, sample->rows, (uint64_t)(first + block->rows));
    const cv_matrix part = cv_matrix_rows(sample, begin, end - begin);
    CV_SCRATCH_SCOPE(backend);
    uint64_t *within = cv_host_scratch(backend, part.rows, sizeof *within);
    for (int64_t at = 0; within && at < part.rows; at++)
        within[at] = rows[begin + at] - (uint64_t)first;
    const uint64_t *ids = cv_scratch_from(backend, within, part.rows, sizeof *ids);
    double *values = is_resident ? part.values : cv_scratch(backend, part.stored, sizeof(double));
    CV_RUN_IN(backend, lloyd, gather_rows, block, ids, part.rows, values);
    if (!is_resident)
        CV_RUN(backend, download, part.values, values, part.stored * sizeof(double));
}

/* Every block must be placed by the same length, or its rows would fall in other cells. */
static void find_longest(cv_step *step, cv_block_search *job) {
    CV_SCRATCH_SCOPE(step->backend);
    cv_pass pass = cv_plan_references(step, job);
    while (cv_next_block(&pass))
        cv_reference_points(step, job->reference, CV_DOT, &pass.block, pass.first, &job->longest);
}

static void sample_references(cv_step *step, const cv_block_search *job, const cv_matrix *sample,
                              bool is_resident) {
    cv_backend *backend = step->backend;
    CV_SCRATCH_SCOPE(backend);
    cv_pass pass = cv_plan_references(step, job);
    const uint64_t *rows =
        cv_spread_sample(backend, pass.matrix.rows, sample->rows, cv_random(step->seed, 0));
    while (cv_next_block(&pass)) {
        const cv_points block = cv_block_points(step, job, &pass);
        cv_sample_block(backend, &block, pass.first, rows, sample, is_resident);
    }
}

static void find_centers(cv_step *step, const cv_block_search *job, const cv_matrix *centers) {
    cv_backend *backend = step->backend;
    CV_SCRATCH_SCOPE(backend);
    cv_matrix sample = cv_dense(NULL, SAMPLES_PER_CELL * centers->rows, centers->columns);
    /* Ranks differ in their room, and must all take the same way. */
    const bool is_resident =
        !backend->team && RESIDENT_SHARE * cv_matrix_bytes(&sample) < (double)cv_room(backend);
    sample.values =
        (is_resident ? cv_scratch : cv_host_scratch)(backend, sample.stored, sizeof(double));
    sample_references(step, job, &sample, is_resident);
    if (!is_resident)
        sample = cv_lazy_from_host(
            backend,
            &(cv_matrix){sample.rows, sample.columns, sample.stored, .values = sample.values},
            false);
    if (cv_ok(backend)) {
        cv_lloyd lloyd = cv_lloyd_prepare(backend, &sample, centers->rows);
        cv_sample_rows(backend, &sample, centers->rows, cv_random(step->seed, 1),
                       cv_centers_of(&lloyd));
        cv_lloyd_run(backend, &lloyd, ITERATIONS, 0);
        CV_RUN(backend, copy, centers->values, cv_centers_of(&lloyd),
               centers->stored * sizeof(double));
    }
    if (!is_resident)
        cv_matrix_release(backend, &sample);
}

void cv_divide_references(cv_step *step, cv_block_search *job, int64_t cells) {
    cv_backend *backend = step->backend;
    const cv_matrix *references = cv_references_of(step, job);
    const bool is_dot = job->search.metric == CV_DOT;
    if (is_dot)
        find_longest(step, job);
    cv_matrix centers = cv_dense(NULL, cells, references->columns + is_dot);
    centers.values = cv_scratch(backend, centers.stored, sizeof(double));
    find_centers(step, job, &centers);
    int32_t *labels = cv_host_scratch(backend, references->rows, sizeof *labels);
    int64_t *sizes = cv_scratch_filled(backend, cells, sizeof *sizes, 0);
    job->probing = (cv_probing){cv_points_of(centers), .sizes = sizes,
                                .least_size = job->search.k + job->search.skip_self};
    job->cells = labels;

    CV_SCRATCH_SCOPE(backend);
    cv_pass pass = cv_plan_references(step, job);
    while (cv_next_block(&pass)) {
        const cv_points block = cv_block_points(step, job, &pass);
        int32_t *resident = cv_scratch(backend, block.rows, sizeof *resident);
        cv_find_nearest(backend, &block, &job->probing.centers, resident);
        CV_RUN_IN(backend, knn, count_cell_rows, block.rows, &((cv_cell_count){resident, sizes}));
        CV_RUN(backend, download, labels + pass.first, resident, block.rows * sizeof *resident);
    }
}
