/* Each block of queries is searched in each block of references, and keeps the nearest so far. The
 * answer, exact or probed, does not depend on how it was cut. */
#include "methods/knn/blocks.h"

#include "methods/knn/operations.h"
#include "methods/shared/lloyd/assign.h"
#include "methods/shared/ranking/metric.h"

cv_pass cv_plan_references(cv_step *step, const cv_block_search *job) {
    const cv_matrix *references = cv_references_of(step, job);
    return cv_plan_pass(step->backend, references,
                        (cv_pass_plan){.row_bytes = cv_searched_bytes(step->backend, references),
                                       .wants_few_blocks = true});
}

cv_points cv_block_points(cv_step *step, const cv_block_search *job, const cv_pass *references) {
    return cv_reference_points(step, job->reference, job->search.metric, &references->block,
                               references->first, &(double){job->longest});
}

/* The job's probing with the cells of these queries, in scratch. */
static cv_probing probing_for(cv_backend *backend, const cv_block_search *job,
                              const cv_points *queries, int64_t first_query) {
    cv_probing probing = job->probing;
    if (!job->cells)
        return probing;
    int32_t *cells = cv_scratch(backend, queries->rows, sizeof *cells);
    if (job->search.skip_self && job->search.metric != CV_DOT)
        CV_RUN(backend, upload, cells, job->cells + first_query, queries->rows * sizeof *cells);
    else
        cv_find_nearest(backend, queries, &probing.centers, cells);
    probing.query_cells = cells;
    return probing;
}

static cv_search_effort search_block(cv_backend *backend, const cv_block_search *job,
                                     const cv_search *search, cv_probing probing,
                                     int64_t first_reference) {
    if (!cv_ok(backend))
        return (cv_search_effort){0};
    if (!job->cells)
        return cv_find_neighbours(backend, search);
    CV_SCRATCH_SCOPE(backend);
    probing.reference_cells = cv_same_points(&search->queries, &search->references)
                                  ? probing.query_cells
                                  : cv_scratch_from(backend, job->cells + first_reference,
                                                    search->references.rows, sizeof(int32_t));
    return cv_find_probed_neighbours(backend, search, &probing);
}

static void add_effort(cv_search_effort *total, cv_search_effort part) {
    total->cells = cv_max(total->cells, part.cells);
    total->recentered_rows += part.recentered_rows;
    total->retried_rows += part.retried_rows;
    total->direct_rows += part.direct_rows;
}

static void store_answers(cv_backend *backend, const cv_block_search *job, const cv_search *answers,
                          int64_t first) {
    const int64_t rows = answers->queries.rows;
    const int64_t k = answers->k;
    CV_RUN(backend, download, job->search.index + first * k, answers->index,
           rows * k * sizeof(int32_t));
    CV_RUN(backend, download, job->search.distance + first * k, answers->distance,
           rows * k * sizeof(double));
    if (!job->labels)
        return;
    int32_t *winners = cv_scratch(backend, rows, sizeof *winners);
    double *shares = cv_scratch(backend, rows, sizeof *shares);
    CV_RUN_IN(backend, knn, vote, answers, job->labels, winners, shares);
    CV_RUN(backend, download, job->winners + first, winners, rows * sizeof *winners);
    CV_RUN(backend, download, job->shares + first, shares, rows * sizeof *shares);
}

cv_search_effort cv_search_references(cv_step *step, const cv_block_search *job,
                                      const cv_search *answers, int64_t first_query,
                                      cv_pass *references) {
    cv_backend *backend = step->backend;
    const int64_t rows = answers->queries.rows;
    CV_SCRATCH_SCOPE(backend);
    const cv_probing probing = probing_for(backend, job, &answers->queries, first_query);
    cv_neighbour *lists[2] = {cv_scratch(backend, rows * answers->k, sizeof **lists),
                              cv_scratch(backend, rows * answers->k, sizeof **lists)};
    cv_best_so_far so_far = {.k = answers->k,
                             .first_query = answers->skip_self ? first_query : -1,
                             .index = answers->index,
                             .distance = answers->distance};
    /* Progress is that of the whole, not of each pair of blocks. */
    void (*listen)(void *, const char *, double) = backend->listen;
    backend->listen = NULL;
    cv_search_effort effort = {0};
    for (int turn = 0; cv_next_block(references); turn = !turn) {
        /* A query finds itself here, and is skipped in the merge. */
        const int64_t k = cv_min(answers->k + answers->skip_self, references->block.rows);
        so_far.found = (cv_search){answers->queries, cv_block_points(step, job, references), k,
                                   .metric = answers->metric};
        so_far.found.index = cv_scratch(backend, rows * k, sizeof *answers->index);
        so_far.found.distance = cv_scratch(backend, rows * k, sizeof *answers->distance);
        add_effort(&effort, search_block(backend, job, &so_far.found, probing, references->first));
        so_far.first_reference = references->first;
        so_far.pairs = lists[turn];
        CV_RUN_IN(backend, knn, merge_found, rows, &so_far);
        so_far.old = so_far.pairs;
    }
    backend->listen = listen;
    return effort;
}

static cv_search_effort search_in_blocks(cv_step *step, const cv_block_search *job) {
    cv_backend *backend = step->backend;
    const cv_search *search = &job->search;
    const size_t answer_bytes = 2 * (sizeof(cv_neighbour) + sizeof(int32_t) + sizeof(double));
    const cv_pass_plan plan = {.row_bytes = cv_searched_bytes(backend, step->matrix) +
                                            (search->k + 1) * (int64_t)answer_bytes,
                               .wants_few_blocks = true,
                               .is_shared = true};
    cv_pass queries = cv_plan_pass(backend, step->matrix, plan);
    cv_pass references = cv_plan_references(step, job);
    cv_search_effort effort = {0};
    while (cv_next_block(&queries)) {
        cv_progress(backend, "the rows",
                    (double)(queries.first - queries.begin) /
                        (double)(queries.end - queries.begin));
        cv_search answers = *search;
        answers.queries = cv_query_points(step, search->metric, &queries.block, queries.first);
        answers.index = cv_scratch(backend, queries.block.rows * search->k, sizeof *answers.index);
        answers.distance =
            cv_scratch(backend, queries.block.rows * search->k, sizeof *answers.distance);
        add_effort(&effort, cv_search_references(step, job, &answers, queries.first, &references));
        store_answers(backend, job, &answers, queries.first);
    }
    cv_gather_across(&queries, search->index, search->k * sizeof *search->index);
    cv_gather_across(&queries, search->distance, search->k * sizeof *search->distance);
    if (job->labels) {
        cv_gather_across(&queries, job->winners, sizeof *job->winners);
        cv_gather_across(&queries, job->shares, sizeof *job->shares);
    }
    return effort;
}

cv_search_effort cv_run_search(cv_step *step, const cv_block_search *job) {
    cv_backend *backend = step->backend;
    if (step->matrix->lazy)
        return search_in_blocks(step, job);
    CV_SCRATCH_SCOPE(backend);
    cv_search search = job->search;
    cv_prepare_search(step, job->reference, &search);
    const cv_search_effort effort =
        search_block(backend, job, &search, probing_for(backend, job, &search.queries, 0), 0);
    if (job->labels)
        CV_RUN_IN(backend, knn, vote, &search, job->labels, job->winners, job->shares);
    return effort;
}
