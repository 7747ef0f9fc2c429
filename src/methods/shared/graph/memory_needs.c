#include "methods/shared/graph/memory_needs.h"

#include "methods/shared/graph/neighbour_lists.h"
#include "methods/shared/matrix/memory_need.h"

enum {
    LISTED_LINK_BYTES = sizeof(int32_t) + sizeof(double),
    /* The link's weight, and for each direction a key and a weight, which sorting holds twice. */
    SORTED_LINK_BYTES = 9 * sizeof(uint64_t),
};

cv_memory_need cv_dense_rows_need(const cv_forecast *forecast, bool cosine) {
    const size_t value_bytes = cv_type_size(forecast->type) + cosine * sizeof(double);
    return (cv_memory_need){(double)forecast->rows * (double)forecast->columns *
                                (double)value_bytes,
                            "the dense copy of the rows", "put pca before it"};
}

cv_memory_need cv_graph_need(const cv_forecast *forecast, int64_t k, bool cosine, double held,
                             const char *remedy) {
    const double rows = (double)forecast->rows;
    k = k ? k : cv_default_k(forecast->rows, forecast->k);
    if (k >= forecast->rows || forecast->k >= forecast->rows)
        return (cv_memory_need){0};
    const bool searches = forecast->k < k || forecast->cosine != cosine;
    held +=
        rows * LISTED_LINK_BYTES * (double)(k + (searches || forecast->k > k ? forecast->k : 0));
    if (forecast->k * LISTED_LINK_BYTES > k * SORTED_LINK_BYTES)
        remedy = "move knn after it";
    const cv_memory_need sorting = {held + rows * (double)k * SORTED_LINK_BYTES,
                                    "the graph of neighbours", remedy};
    cv_memory_need search = cv_dense_rows_need(forecast, cosine);
    search.bytes += held;
    return searches ? cv_greater_need(sorting, search) : sorting;
}
