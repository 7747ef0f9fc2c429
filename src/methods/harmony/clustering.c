#include "methods/harmony/clustering.h"

#include "methods/shared/graph/sums.h"
#include "methods/shared/lloyd/lloyd.h"

enum {
    KMEANS_ITERATIONS = 10,
    SWEEPS = 4,
};

static int bit_length(uint64_t value) {
    return 64 - __builtin_clzll(value | 1);
}

static int64_t cell_count(const cv_sweep *sweep) {
    return sweep->design.batches * sweep->clusters;
}

static cv_affinity_job measure_rows(cv_backend *backend, const cv_matrix *points) {
    const cv_affinity_job job = {*points, .inverse_lengths =
                                              cv_scratch(backend, points->rows, sizeof(double))};
    CV_RUN_IN(backend, harmony, measure_row, points->rows, &job);
    return job;
}

static void find_centers(cv_backend *backend, const cv_matrix *input, double *spare,
                         const cv_soft_clusters *soft) {
    const int64_t clusters = soft->sweep.clusters;
    CV_SCRATCH_SCOPE(backend);
    const cv_matrix scales = cv_dense(measure_rows(backend, input).inverse_lengths, input->rows, 1);
    const cv_matrix directions = cv_dense(spare, input->rows, input->columns);
    CV_RUN(backend, operate, input, CV_MULTIPLY, &scales, spare);
    cv_lloyd lloyd = cv_lloyd_prepare(backend, &directions, clusters);
    double *centers = cv_centers_of(&lloyd);
    cv_sample_rows(backend, &directions, clusters, cv_random(soft->seed, 0), centers);
    cv_lloyd_run(backend, &lloyd, KMEANS_ITERATIONS, 0);
    CV_RUN(backend, download, soft->centers, centers, clusters * input->columns * sizeof *centers);
}

cv_soft_clusters cv_start_clusters(cv_backend *backend, const cv_matrix *input, double *spare,
                                   const cv_design *design, int64_t clusters, double theta,
                                   uint64_t seed) {
    const int64_t rows = input->rows;
    const int64_t cells = design->batches * clusters;
    cv_soft_clusters soft = {
        .sweep = {*design, clusters, theta,
                  .whole = cv_power_of_two((int)cv_min(62 - bit_length(rows), 51))},
        .order = {.design = *design},
        .centers = cv_host_scratch(backend, clusters * input->columns, sizeof(double)),
        .seed = seed,
    };
    find_centers(backend, input, spare, &soft);
    soft.sweep.affinities = cv_scratch(backend, rows * clusters, sizeof(double));
    soft.sweep.observed = cv_scratch(backend, cells, sizeof(int64_t));
    soft.sweep.next_tallies = cv_scratch(backend, CV_SWEEP_BLOCKS * cells, sizeof(int64_t));
    soft.sweep.terms = cv_scratch(backend, rows + cells, sizeof(double));
    soft.order.keys = cv_scratch(backend, rows, sizeof(uint64_t));
    soft.order.rows = cv_scratch(backend, rows, sizeof(uint64_t));
    soft.order.starts = cv_scratch(backend, CV_SWEEP_BLOCKS + 1, sizeof(int64_t));
    soft.tallies = cv_scratch(backend, CV_SWEEP_BLOCKS * cells, sizeof(int64_t));
    soft.penalties = cv_scratch(backend, (CV_SWEEP_BLOCKS + 1) * cells, sizeof(double));
    return soft;
}

static void sort_rows(cv_backend *backend, const cv_sweep_order *order) {
    CV_RUN_IN(backend, harmony, deal_row, order->design.rows, order);
    CV_RUN(backend, sort_pairs, order->keys, order->rows, order->design.rows,
           bit_length(cv_first_key(&order->design, order->blocks)));
}

const uint64_t *cv_rows_by_group(cv_backend *backend, const cv_soft_clusters *soft) {
    cv_sweep_order order = soft->order;
    order.blocks = 1; /* the draw then only shuffles the rows within their group */
    order.rows = cv_scratch(backend, order.design.rows, sizeof *order.rows);
    sort_rows(backend, &order);
    return order.rows;
}

/* Sorts the rows for a sweep, and gives the host the start of each block. */
static void order_rows(cv_backend *backend, cv_soft_clusters *soft, int blocks, bool is_last,
                       int64_t *starts) {
    cv_sweep_order *order = &soft->order;
    order->blocks = blocks;
    order->draw = order->next_draw;
    if (!is_last)
        order->next_draw = cv_random(soft->seed, ++soft->sweeps);
    sort_rows(backend, order);
    CV_RUN_IN(backend, harmony, find_block, blocks + 1, order);
    CV_RUN(backend, download, starts, order->starts, (blocks + 1) * sizeof *starts);
}

/* With one block, the rows are not in O yet, and there is no penalty. */
static void sweep_rows(cv_backend *backend, cv_soft_clusters *soft, int blocks, bool is_last) {
    const int64_t cells = cell_count(&soft->sweep);
    int64_t starts[CV_SWEEP_BLOCKS + 1] = {0};
    order_rows(backend, soft, blocks, is_last, starts);
    int64_t *tallies = soft->sweep.next_tallies;
    soft->sweep.next_tallies = soft->tallies;
    soft->tallies = tallies;
    cv_sweep job = soft->sweep;
    job.is_last = is_last;
    CV_RUN(backend, fill, job.next_tallies, 0, CV_SWEEP_BLOCKS * cells * sizeof *tallies);
    for (int block = 0; block < blocks && cv_ok(backend); block++) {
        job.keys = soft->order.keys + starts[block];
        job.rows = soft->order.rows + starts[block];
        job.count = starts[block + 1] - starts[block];
        job.first_key = cv_first_key(&job.design, block);
        if (blocks > 1) {
            job.leaving = tallies + block * cells;
            job.penalties = soft->penalties + block * cells;
            CV_RUN_IN(backend, harmony, penalize, &job);
        }
        CV_RUN_IN(backend, harmony, update_block, &job);
    }
}

static double find_objective(cv_backend *backend, const cv_soft_clusters *soft, int blocks) {
    const int64_t cells = cell_count(&soft->sweep);
    cv_objective job = {soft->sweep, soft->penalties, blocks};
    CV_SCRATCH_SCOPE(backend);
    double *total = cv_scratch(backend, 1, sizeof *total);
    if (!total)
        return 0;
    job.sweep.penalties = soft->penalties + CV_SWEEP_BLOCKS * cells;
    CV_RUN_IN(backend, harmony, penalize, &job.sweep);
    CV_RUN_IN(backend, harmony, score_cell, cells, &job);
    cv_sum_columns(backend, job.sweep.terms, job.sweep.design.rows + cells, 1, total);
    double sum = 0;
    CV_RUN(backend, download, &sum, total, sizeof sum);
    return CV_HARMONY_SIGMA * sum;
}

double cv_assign_softly(cv_backend *backend, cv_soft_clusters *soft, const cv_matrix *points) {
    cv_matrix centers = cv_dense(soft->centers, soft->sweep.clusters, points->columns);
    for (int64_t cluster = 0; cluster < centers.rows && cv_ok(backend); cluster++) {
        const double scale = cv_inverse_length(&centers, cluster);
        for (int64_t column = 0; column < centers.columns; column++)
            soft->centers[cluster * centers.columns + column] *= scale;
    }
    CV_SCRATCH_SCOPE(backend);
    centers.values = cv_scratch_from(backend, soft->centers, centers.stored, sizeof(double));
    cv_affinity_job job = measure_rows(backend, points);
    job.centers = centers;
    job.affinities = soft->sweep.affinities;
    CV_RUN_IN(backend, harmony_products, find_affinities, &job);
    CV_RUN(backend, fill, soft->sweep.observed, 0, cell_count(&soft->sweep) * sizeof(int64_t));
    sweep_rows(backend, soft, 1, false);
    return find_objective(backend, soft, 0);
}

double cv_diversify(cv_backend *backend, cv_soft_clusters *soft) {
    for (int sweep = 1; sweep <= SWEEPS; sweep++)
        sweep_rows(backend, soft, CV_SWEEP_BLOCKS, sweep == SWEEPS);
    return find_objective(backend, soft, CV_SWEEP_BLOCKS);
}
