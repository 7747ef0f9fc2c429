#include "methods/shared/graph/edges.h"

#include "methods/shared/graph/median.h"
#include "methods/shared/matrix/selection.h"

cv_matrix cv_symmetrize(cv_backend *backend, const cv_neighbours *lists, const double *weights,
                        cv_link_rule rule) {
    const int64_t rows = lists->rows;
    CV_SCRATCH_SCOPE(backend);
    cv_symmetrizing job = {*lists, weights, rule, cv_bits_for(rows), .count = 2 * rows * lists->k};
    job.keys = cv_scratch(backend, job.count, sizeof *job.keys);
    job.weight_bits = cv_scratch(backend, job.count, sizeof *job.weight_bits);
    CV_RUN_IN(backend, graph, list_links, job.count, &job);
    CV_RUN(backend, sort_pairs, job.keys, job.weight_bits, job.count, 2 * job.column_bits);
    job.places = cv_scratch(backend, job.count + 1, sizeof *job.places);
    CV_RUN_IN(backend, graph, mark_entries, job.count, &job);
    CV_RUN(backend, accumulate, job.places, job.count);
    job.graph =
        (cv_matrix){rows, rows, .row_offsets = cv_alloc(backend, rows + 1, sizeof(int64_t))};
    CV_RUN_IN(backend, graph, find_row_starts, rows + 1, &job);
    cv_allocate_entries(backend, &job.graph);
    CV_RUN_IN(backend, graph, fill_entries, job.count, &job);
    return job.graph;
}

static void add_distances(void *source, const cv_median_pass *pass) {
    const cv_neighbours *lists = source;
    cv_add_to_median(pass, lists->distance, lists->rows * lists->k);
}

cv_matrix cv_weighted_graph(cv_step *step, int metric, cv_weighting weighting, double *sigma,
                            cv_link_rule rule) {
    cv_backend *backend = step->backend;
    CV_SCRATCH_SCOPE(backend);
    cv_neighbours lists = cv_neighbours_for(step, 0, metric);
    const int64_t links = lists.rows * lists.k;
    if (weighting == CV_WEIGHT_GAUSSIAN && *sigma == 0)
        *sigma = cv_positive_median(backend, add_distances, &lists);
    cv_weighing job = {lists.distance, weighting, *sigma,
                       cv_scratch(backend, links, sizeof(double))};
    CV_RUN_IN(backend, graph, weigh_distances, links, &job);
    return cv_symmetrize(backend, &lists, job.weights, rule);
}
