#include "methods/shared/graph/neighbour_lists.h"

#include "methods/shared/graph/operations.h"
#include "methods/shared/matrix/summaries.h"
#include "methods/shared/search/neighbours.h"

enum {
    DEFAULT_NEIGHBOURS = 15,
};

bool cv_inherit_cosine(cv_step *step, int metric) {
    if (metric >= 0 && step->values[metric].given)
        return step->values[metric].choice == 1;
    const bool cosine = step->cache && step->cache->neighbours.cosine;
    if (metric >= 0)
        cv_resolve(step, metric, (cv_value){.choice = cosine});
    return cosine;
}

int64_t cv_default_k(int64_t rows, int64_t earlier_k) {
    return earlier_k ? earlier_k : cv_max(cv_min(DEFAULT_NEIGHBOURS, rows - 1), 1);
}

static void search_rows(cv_step *step, const cv_neighbours *lists) {
    CV_SCRATCH_SCOPE(step->backend);
    cv_search search = {.k = lists->k,
                        .skip_self = true,
                        .cosine = lists->cosine,
                        .index = lists->index,
                        .distance = lists->distance};
    cv_prepare_search(step, NULL, &search);
    if (cv_ok(step->backend))
        cv_find_neighbours(step->backend, &search);
}

cv_neighbours cv_neighbours_for(cv_step *step, int64_t k, int metric) {
    cv_backend *backend = step->backend;
    const int64_t rows = step->rows.count;
    const cv_neighbours earlier = step->cache ? step->cache->neighbours : (cv_neighbours){0};
    if (rows < 2)
        cv_fail(
            &backend->error, CV_BAD_INPUT,
            "the matrix has 1 row, which has no neighbours; check whether it needs --transpose");
    k = k ? k : cv_default_k(rows, earlier.k);
    cv_neighbours lists = {rows, k, cv_inherit_cosine(step, metric), earlier.index,
                           earlier.distance};
    const bool suffices = earlier.k >= k && earlier.cosine == lists.cosine;
    if (!suffices || earlier.k > k) {
        lists.index = cv_scratch(backend, rows * k, sizeof *lists.index);
        lists.distance = cv_scratch(backend, rows * k, sizeof *lists.distance);
    }
    if (!suffices)
        search_rows(step, &lists);
    else if (earlier.k > k)
        CV_RUN_IN(backend, graph, shorten_lists, rows * k, &((cv_shortening){earlier, lists}));
    cv_add_text(step, "search", suffices ? "reused" : "own");
    cv_add_count(step, "k", (double)k);

    const cv_matrix distances = cv_dense(lists.distance, rows, k);
    const uint64_t infinite = cv_first_non_finite(backend, &distances);
    if (infinite != CV_NOT_FOUND)
        cv_fail(&backend->error, CV_BAD_INPUT,
                "a distance from %s overflows float64; scale the input down",
                cv_row_place(step, (int64_t)infinite / k).text);
    return lists;
}
