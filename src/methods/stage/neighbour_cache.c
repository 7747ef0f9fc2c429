#include "methods/stage/neighbour_cache.h"

#include "device/lazy.h"

void cv_trim_cache(cv_backend *backend, cv_neighbour_cache *cache, unsigned kept) {
    if (!(kept & CV_CACHED_GRAPH))
        cv_matrix_release(backend, &cache->graph);
    if (kept & CV_CACHED_NEIGHBOURS)
        return;
    cv_free(backend, cache->neighbours.index);
    cv_free(backend, cache->neighbours.distance);
    cache->neighbours = (cv_neighbours){0};
}
