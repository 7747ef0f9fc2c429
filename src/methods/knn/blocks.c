/* Each block of queries is searched in each block of references, exactly, and keeps the nearest so
 * far. An exact answer does not depend on how it was cut. */
#include "methods/knn/blocks.h"

#include "methods/knn/operations.h"
#include "methods/shared/ranking/metric.h"
#include "methods/shared/screen/workspace.h"

enum {
    BYTES_PER_SEARCHED_ROW = 64 /* its order, cell, rounding and so on */
};

/* What a row takes while it is searched: dense, of unit length, and packed twice. */
static int64_t searched_bytes(const cv_backend *backend, const cv_matrix *matrix, bool cosine) {
    const int copies = cosine + (cv_is_sparse(matrix) || matrix->type != CV_FLOAT64);
    return copies * matrix->columns * (int64_t)sizeof(double) + BYTES_PER_SEARCHED_ROW +
           2 * cv_packed_row_bytes(backend, matrix->columns);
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

static void search_block(cv_step *step, const cv_block_search *job, const cv_pass *queries,
                         cv_pass *references, cv_search_effort *effort) {
    cv_backend *backend = step->backend;
    cv_search answers = job->search;
    const int64_t count = queries->block.rows * answers.k;
    answers.queries = cv_query_rows(step, &queries->block, queries->first, answers.cosine);
    answers.index = cv_scratch(backend, count, sizeof *answers.index);
    answers.distance = cv_scratch(backend, count, sizeof *answers.distance);
    cv_neighbour *lists[2] = {cv_scratch(backend, count, sizeof **lists),
                              cv_scratch(backend, count, sizeof **lists)};
    cv_best_so_far so_far = {answers.k, .first_query = answers.skip_self ? queries->first : -1,
                             .index = answers.index, .distance = answers.distance};
    for (int turn = 0; cv_next_block(references); turn = !turn) {
        /* A query finds itself here, and is skipped in the merge. */
        cv_search found = {answers.queries, .cosine = answers.cosine,
                           .k = cv_min(answers.k + answers.skip_self, references->block.rows)};
        found.references =
            cv_reference_rows(step, job->reference, &found, &references->block, references->first);
        found.index = cv_scratch(backend, found.queries.rows * found.k, sizeof *found.index);
        found.distance = cv_scratch(backend, found.queries.rows * found.k, sizeof *found.distance);
        if (cv_ok(backend))
            add_effort(effort, cv_find_neighbours(backend, &found));
        so_far.first_reference = references->first;
        so_far.pairs = lists[turn];
        CV_RUN_IN(backend, knn, merge_found, &found, so_far);
        so_far.old = so_far.pairs;
    }
    store_answers(backend, job, &answers, queries->first);
}

cv_search_effort cv_search_in_blocks(cv_step *step, const cv_block_search *job) {
    cv_backend *backend = step->backend;
    const cv_search *search = &job->search;
    const cv_matrix *among = search->skip_self ? step->matrix : &step->operand;
    const size_t answer_bytes = 2 * (sizeof(cv_neighbour) + sizeof(int32_t) + sizeof(double));
    cv_pass_plan plan = {.row_bytes = searched_bytes(backend, step->matrix, search->cosine) +
                                      (search->k + 1) * (int64_t)answer_bytes,
                         .wants_few_blocks = true,
                         .is_shared = true};
    cv_pass queries = cv_plan_pass(backend, step->matrix, plan);
    plan.row_bytes = searched_bytes(backend, among, search->cosine);
    plan.is_shared = false;
    cv_pass references = cv_plan_pass(backend, among, plan);

    /* Progress is that of the whole, not of each pair of blocks. */
    void (*listen)(void *, const char *, double) = backend->listen;
    cv_search_effort effort = {0};
    while (cv_next_block(&queries)) {
        cv_progress(backend, "the rows",
                    (double)(queries.first - queries.begin) /
                        (double)(queries.end - queries.begin));
        backend->listen = NULL;
        search_block(step, job, &queries, &references, &effort);
        backend->listen = listen;
    }
    cv_gather_across(&queries, search->index, search->k * sizeof *search->index);
    cv_gather_across(&queries, search->distance, search->k * sizeof *search->distance);
    if (job->labels) {
        cv_gather_across(&queries, job->winners, sizeof *job->winners);
        cv_gather_across(&queries, job->shares, sizeof *job->shares);
    }
    return effort;
}
