#include "methods/shared/graph/components.h"

cv_forest cv_new_forest(cv_backend *backend, int64_t rows) {
    cv_forest forest = {.components.rows = rows,
                        .parents = cv_scratch(backend, rows, sizeof(int32_t))};
    CV_RUN_IN(backend, graph, make_roots, rows, &forest);
    return forest;
}

cv_components cv_forest_components(cv_backend *backend, cv_forest forest) {
    cv_components *components = &forest.components;
    const int64_t rows = components->rows;
    components->of_row = cv_scratch(backend, rows, sizeof *components->of_row);
    components->order = cv_scratch(backend, rows, sizeof *components->order);
    forest.numbers = cv_alloc(backend, rows + 1, sizeof *forest.numbers);
    forest.keys = cv_alloc(backend, rows, sizeof *forest.keys);
    CV_RUN_IN(backend, graph, mark_roots, rows, &forest);
    CV_RUN(backend, accumulate, forest.numbers, rows);
    CV_RUN_IN(backend, graph, number_rows, rows, &forest);
    int64_t count = 0;
    CV_RUN(backend, download, &count, forest.numbers + rows, sizeof count);
    CV_RUN(backend, sort_pairs, forest.keys, components->order, rows, cv_bits_for(count));
    CV_RUN_IN(backend, graph, find_component_starts, count + 1, &forest);
    components->starts = cv_host_copy(backend, forest.numbers, count + 1, sizeof(int64_t));
    cv_free(backend, forest.numbers);
    cv_free(backend, forest.keys);
    components->count = cv_ok(backend) ? count : 0;
    return *components;
}

cv_components cv_connected_components(cv_backend *backend, const cv_matrix *graph) {
    cv_forest forest = cv_new_forest(backend, graph->rows);
    forest.graph = *graph;
    CV_RUN_IN(backend, graph, unite_edges, graph->rows, &forest);
    return cv_forest_components(backend, forest);
}
