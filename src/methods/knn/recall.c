/* A search that probes is exact within its cells, so it finds a true neighbour just if it probes
 * that neighbour's cell. An exact search of sampled rows thus gives the recall at every stretch,
 * with no trial run. Half the sample chooses the stretch, and the other half measures the result.
 */
#include "methods/knn/recall.h"

#include <stdlib.h>

#include "methods/knn/cells.h"
#include "methods/knn/operations.h"
#include "methods/shared/lloyd/assign.h"
#include "methods/shared/ranking/metric.h"

enum {
    LEAST_CELL_ROWS = 256,
    CELL_ROWS_PER_NEIGHBOUR = 16,
    LEAST_CELLS = 32,
    QUERIES_PER_SAMPLE = 128,
    LEAST_SAMPLE = 1024, /* rows in each half */
    MOST_SAMPLE = 8192,
    LEAST_QUERIES = 8 * LEAST_SAMPLE,
    COSTED_QUERIES = 256,
    STANDARD_ERRORS = 4, /* between the sample's recall and the one asked for */
};

/* The best count grows with the root of the rows, as a query scores every centre. */
static const double cells_per_root = 2.5;
/* Past this share of all pairs, the exact search is about as quick. */
static const double most_probed_share = 0.3;

/* What the sample, of which `misses` has each row's share of neighbours missed, still leaves
 * plausible. One more row that misses all stands for what it has not seen. */
static double plausible_miss(const double *misses, int64_t count) {
    double sum = 1;
    double squares = 1;
    for (int64_t row = 0; row < count; row++) {
        sum += misses[row];
        squares += misses[row] * misses[row];
    }
    const double spread = sqrt(fmax(squares - sum * sum / (double)(count + 1), 0));
    return (sum + STANDARD_ERRORS * spread) / (double)count;
}

/* The least of the `needed` stretches, k for each row, that gives the recall; else infinity. */
static double choose_stretch(cv_backend *backend, const double *needed, int64_t count, int64_t k,
                             double recall) {
    double *sorted = cv_host_scratch(backend, count * k, sizeof *sorted);
    double *misses = cv_host_scratch(backend, count, sizeof *misses);
    if (!cv_ok(backend))
        return INFINITY;
    int64_t candidates = 0;
    sorted[candidates++] = 1;
    for (int64_t at = 1; at < count * k; at += cv_divide_up(k, 4)) /* fine enough, and quicker */
        sorted[candidates++] = needed[at];
    qsort(sorted, (size_t)candidates, sizeof *sorted, cv_compare_doubles);
    int64_t low = 0;
    for (int64_t high = candidates; low < high;) {
        const int64_t middle = (low + high) / 2;
        for (int64_t row = 0; row < count; row++) {
            int64_t missed = 0;
            for (int64_t rank = 0; rank < k; rank++)
                missed += needed[row * k + rank] > sorted[middle];
            misses[row] = (double)missed / (double)k;
        }
        if (plausible_miss(misses, count) <= 1 - recall)
            high = middle;
        else
            low = middle + 1;
    }
    return low < candidates ? sorted[low] : INFINITY;
}

/* The sampled queries as points, in scratch. */
static cv_points gather_queries(cv_step *step, cv_metric metric, const uint64_t *rows,
                                int64_t count) {
    cv_backend *backend = step->backend;
    cv_matrix sample = cv_dense(NULL, count, step->matrix->columns);
    sample.values = cv_scratch(backend, sample.stored, sizeof(double));
    cv_span span = cv_span_begin(backend);
    cv_pass pass =
        cv_plan_pass(backend, step->matrix,
                     (cv_pass_plan){.row_bytes = cv_searched_bytes(backend, step->matrix)});
    while (cv_next_block(&pass)) {
        const cv_points checked = cv_query_points(step, metric, &pass.block, pass.first);
        const cv_points stored = cv_points_of(checked.stored);
        cv_sample_block(backend, &stored, pass.first, rows, &sample, true);
    }
    cv_span_end(backend, span);
    return cv_query_points(step, metric, &sample, 0);
}

/* Fills the host's `neighbours` with the k true ones of each sampled row. */
static void search_sample(cv_step *step, const cv_block_search *job, const cv_points *queries,
                          const uint64_t *rows, int32_t *neighbours) {
    cv_backend *backend = step->backend;
    const int64_t k = job->search.k;
    CV_SCRATCH_SCOPE(backend);
    cv_block_search exact = *job;
    exact.cells = NULL;
    cv_search answers = {*queries, .k = k + job->search.skip_self, .metric = job->search.metric};
    answers.index = cv_scratch(backend, queries->rows * answers.k, sizeof *answers.index);
    answers.distance = cv_scratch(backend, queries->rows * answers.k, sizeof *answers.distance);
    cv_pass references = cv_plan_references(step, job);
    cv_search_references(step, &exact, &answers, 0, &references);
    const int32_t *found =
        cv_host_copy(backend, answers.index, queries->rows * answers.k, sizeof *found);
    for (int64_t query = 0; query < queries->rows && cv_ok(backend); query++)
        for (int64_t rank = 0, from = query * answers.k; rank < k; rank++, from++) {
            from += job->search.skip_self && (uint64_t)found[from] == rows[query];
            neighbours[query * k + rank] = found[from];
        }
}

/* Sets the job's stretch from the even rows of the sample. Returns the share of pairs probed. */
static double tune(cv_step *step, cv_block_search *job, const cv_points *queries,
                   const int32_t *neighbours, double recall) {
    cv_backend *backend = step->backend;
    const int64_t k = job->search.k;
    const int64_t count = queries->rows / 2;
    CV_SCRATCH_SCOPE(backend);
    int32_t *cells = cv_host_scratch(backend, count * k, sizeof *cells);
    for (int64_t at = 0; cells && at < count * k; at++)
        cells[at] = job->cells[neighbours[at / k * 2 * k + at % k]];
    int32_t *own_cells = cv_scratch(backend, queries->rows, sizeof *own_cells);
    cv_find_nearest(backend, queries, &job->probing.centers, own_cells);
    cv_tuning tuning = {job->probing,
                        *queries,
                        2,
                        k,
                        cv_scratch_from(backend, cells, count * k, sizeof *cells),
                        cv_scratch(backend, count * k, sizeof(double)),
                        cv_scratch_filled(backend, 1, sizeof(int64_t), 0)};
    tuning.probing.query_cells = own_cells;
    CV_RUN_IN(backend, knn, find_needed_stretches, count * k, &tuning);
    const double *needed = cv_host_copy(backend, tuning.stretches, count * k, sizeof *needed);
    tuning.probing.stretch = job->probing.stretch =
        choose_stretch(backend, needed, count, k, recall);

    tuning.stride = 2 * (count / COSTED_QUERIES);
    CV_RUN_IN(backend, knn, count_probed_rows, COSTED_QUERIES * job->probing.centers.rows, &tuning);
    int64_t probed = 0;
    CV_RUN(backend, download, &probed, tuning.probed_rows, sizeof probed);
    return (double)probed / COSTED_QUERIES / (double)cv_references_of(step, job)->rows;
}

static int64_t cell_count(int64_t references, int64_t k) {
    const int64_t cell_rows = cv_max(LEAST_CELL_ROWS, CELL_ROWS_PER_NEIGHBOUR * k);
    return cv_min((int64_t)(cells_per_root * sqrt((double)references)), references / cell_rows);
}

cv_recall_sample cv_tune_search(cv_step *step, cv_block_search *job, double recall) {
    cv_backend *backend = step->backend;
    const int64_t k = job->search.k;
    const int64_t queries = step->matrix->rows;
    const int64_t cells = cell_count(cv_references_of(step, job)->rows, k);
    const int64_t count = cv_min(cv_max(queries / QUERIES_PER_SAMPLE, LEAST_SAMPLE), MOST_SAMPLE);
    const bool can_vouch = (1 + STANDARD_ERRORS) / (double)count <= 1 - recall;
    if (cells < LEAST_CELLS || queries < LEAST_QUERIES || !can_vouch ||
        step->matrix->columns >= CV_MAX_SCREEN_COLUMNS)
        return (cv_recall_sample){0};
    cv_divide_references(step, job, cells);
    uint64_t *rows = cv_spread_sample(backend, queries, 2 * count, cv_random(step->seed, 2));
    int32_t *neighbours = cv_host_scratch(backend, 2 * count * k, sizeof *neighbours);

    CV_SCRATCH_SCOPE(backend);
    const cv_points sample = gather_queries(step, job->search.metric, rows, 2 * count);
    if (cv_ok(backend))
        search_sample(step, job, &sample, rows, neighbours);
    const double share = cv_ok(backend) ? tune(step, job, &sample, neighbours, recall) : 1;
    if (share > most_probed_share || !cv_ok(backend)) {
        job->cells = NULL;
        return (cv_recall_sample){0};
    }
    cv_add_count(step, "stretch", job->probing.stretch);
    cv_add_count(step, "probed_share", share);
    cv_add_count(step, "sampled_rows", (double)count);
    for (int64_t at = 0; at < count; at++) {
        rows[at] = rows[2 * at + 1];
        memcpy(neighbours + at * k, neighbours + (2 * at + 1) * k, k * sizeof *neighbours);
    }
    return (cv_recall_sample){count, rows, neighbours};
}

double cv_measure_recall(cv_step *step, const cv_block_search *job,
                         const cv_recall_sample *sample) {
    cv_backend *backend = step->backend;
    const int64_t k = job->search.k;
    if (sample->count == 0 || !cv_ok(backend))
        return 1;
    CV_SCRATCH_SCOPE(backend);
    int64_t found = 0;
    cv_recall_count count = {job->search.index, k, sample->rows, sample->neighbours, &found};
    if (step->matrix->lazy) {
        for (int64_t at = 0; at < sample->count; at++)
            cv_count_found(&count, at);
    } else {
        count.rows = cv_scratch_from(backend, count.rows, sample->count, sizeof *count.rows);
        count.neighbours =
            cv_scratch_from(backend, count.neighbours, sample->count * k, sizeof(int32_t));
        count.found = cv_scratch_filled(backend, 1, sizeof found, 0);
        CV_RUN_IN(backend, knn, count_found, sample->count, &count);
        CV_RUN(backend, download, &found, count.found, sizeof found);
    }
    return (double)found / (double)(sample->count * k);
}
