#include "methods/shared/graph/symmetrize.h"

#include "methods/shared/graph/assembly.h"

static const int64_t *count_listings(cv_backend *backend, void *argument) {
    cv_symmetrizing *job = argument;
    const int64_t rows = job->lists.rows;
    job->starts = cv_scratch_filled(backend, rows + 1, sizeof *job->starts, 0);
    CV_RUN_IN(backend, graph, count_links, rows * job->lists.k, job);
    CV_RUN(backend, accumulate, job->starts, rows);
    return job->starts;
}

static void list_band(cv_backend *backend, void *argument, const cv_sorted_band *band) {
    cv_symmetrizing *job = argument;
    CV_SCRATCH_SCOPE(backend);
    job->band = *band;
    if (!job->starts) {
        CV_RUN_IN(backend, graph, list_links, band->count, job);
        return;
    }
    job->arrivals =
        cv_scratch_filled(backend, band->end_row - band->first_row, sizeof *job->arrivals, 0);
    CV_RUN_IN(backend, graph, list_band_links, job->lists.rows * job->lists.k, job);
}

static void allocate_graph(cv_backend *backend, void *argument, int64_t entries) {
    cv_symmetrizing *job = argument;
    job->graph.stored = entries;
    job->graph.values = job->is_pattern ? NULL : cv_alloc(backend, entries, sizeof(double));
    job->graph.column_indices = cv_alloc(backend, entries, sizeof(int32_t));
}

static void merge_band(cv_backend *backend, void *argument, const cv_sorted_band *band) {
    cv_symmetrizing *job = argument;
    job->band = *band;
    CV_RUN_IN(backend, graph, fill_entries, band->count, job);
}

static cv_matrix assemble_graph(cv_backend *backend, cv_symmetrizing job) {
    const int64_t rows = job.lists.rows;
    job.graph =
        (cv_matrix){rows, rows, .row_offsets = cv_alloc(backend, rows + 1, sizeof(int64_t))};
    const cv_assembly how = {.rows = rows,
                             .listings = 2 * rows * job.lists.k,
                             .has_values = job.weights,
                             .needs_two = job.rule == CV_LINKS_MUTUAL,
                             .entry_bytes = sizeof(int32_t) + (job.is_pattern ? 0 : sizeof(double)),
                             .job = &job,
                             .count = count_listings,
                             .list = list_band,
                             .allocate = allocate_graph,
                             .merge = merge_band};
    cv_assemble(backend, &how, job.graph.row_offsets);
    return job.graph;
}

cv_matrix cv_symmetrize(cv_backend *backend, const cv_neighbours *lists, const double *weights,
                        cv_link_rule rule) {
    return assemble_graph(backend, (cv_symmetrizing){*lists, weights, .rule = rule});
}

cv_matrix cv_union_pattern(cv_backend *backend, const cv_neighbours *lists) {
    return assemble_graph(backend,
                          (cv_symmetrizing){*lists, .rule = CV_LINKS_UNION, .is_pattern = true});
}
