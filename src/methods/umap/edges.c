#include "methods/umap/edges.h"

_Static_assert(sizeof(cv_umap_edge) == sizeof(double), "an edge takes the place of its weight");

void cv_schedule_in_place(cv_step *step, cv_umap_layout *layout) {
    const cv_neighbour_cache *cache = step->cache;
    cv_matrix *graph = &layout->graph;
    if (cache &&
        (graph->values == cache->graph.values || graph->values == cache->fuzzy_graph.values))
        return;
    layout->edges = graph->values;
    CV_RUN_IN(step->backend, umap, schedule_edges, graph->stored, layout);
    cv_free(step->backend, graph->column_indices);
    graph->column_indices = NULL;
}

void cv_schedule_beside(cv_backend *backend, cv_umap_layout *layout) {
    if (layout->edges)
        return;
    layout->edges = cv_scratch(backend, layout->graph.stored, sizeof *layout->edges);
    CV_RUN_IN(backend, umap, schedule_edges, layout->graph.stored, layout);
}
