#include "methods/shared/graph/linking.h"
#include "methods/shared/spectrum/spectrum.h"

cv_forest cv_new_forest(cv_backend *backend, int64_t rows) {
    cv_forest forest = {.parents = cv_scratch(backend, rows, sizeof(int32_t)), .pieces.rows = rows};
    CV_RUN_IN(backend, spectrum, plant_rows, rows, &forest);
    return forest;
}

cv_pieces cv_forest_pieces(cv_backend *backend, cv_forest forest) {
    cv_pieces *pieces = &forest.pieces;
    const int64_t rows = pieces->rows;
    pieces->of_row = cv_scratch(backend, rows, sizeof *pieces->of_row);
    pieces->order = cv_scratch(backend, rows, sizeof *pieces->order);
    forest.numbers = cv_scratch(backend, rows + 1, sizeof *forest.numbers);
    forest.keys = cv_scratch(backend, rows, sizeof *forest.keys);
    CV_RUN_IN(backend, spectrum, mark_roots, rows, &forest);
    CV_RUN(backend, accumulate, forest.numbers, rows);
    CV_RUN_IN(backend, spectrum, number_rows, rows, &forest);
    CV_RUN(backend, download, &pieces->count, forest.numbers + rows, sizeof pieces->count);
    CV_RUN(backend, sort_pairs, forest.keys, pieces->order, rows, cv_bits_for(pieces->count));
    CV_RUN_IN(backend, spectrum, find_piece_starts, pieces->count + 1, &forest);
    pieces->starts = cv_host_scratch(backend, pieces->count + 1, sizeof *pieces->starts);
    CV_RUN(backend, download, pieces->starts, forest.numbers,
           (pieces->count + 1) * sizeof *pieces->starts);
    pieces->count = cv_ok(backend) ? pieces->count : 0;
    return *pieces;
}

cv_pieces cv_graph_pieces(cv_backend *backend, const cv_matrix *graph) {
    cv_forest forest = cv_new_forest(backend, graph->rows);
    forest.graph = *graph;
    CV_RUN_IN(backend, spectrum, unite_edges, graph->rows, &forest);
    return cv_forest_pieces(backend, forest);
}
