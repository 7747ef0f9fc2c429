#include "support/methods/direct_graph.h"

static int ascending(const void *first, const void *second) {
    return (*(const double *)first > *(const double *)second) -
           (*(const double *)first < *(const double *)second);
}

double direct_median(const double *values, int64_t count) {
    double *sorted = allocate(count, sizeof *sorted);
    int64_t positive = 0;
    for (int64_t at = 0; at < count; at++)
        if (values[at] > 0)
            sorted[positive++] = values[at];
    qsort(sorted, (size_t)positive, sizeof *sorted, ascending);
    const double median = positive ? (sorted[(positive - 1) / 2] + sorted[positive / 2]) / 2 : 1;
    free(sorted);
    return median;
}

cv_matrix direct_graph(const outcome *search, cv_weighting weighting, double sigma, bool is_mutual,
                       int64_t *edges) {
    const int64_t rows = search->step.outputs.items[0].shape[0];
    const int64_t k = search->step.outputs.items[0].shape[1];
    const int32_t *index = output(search, "index");
    const double *distances = output(search, "distance");
    cv_matrix graph = cv_dense(allocate(rows * rows, sizeof(double)), rows, rows);
    int *links = allocate(rows * rows, sizeof *links);
    sigma = sigma > 0 ? sigma : direct_median(distances, rows * k);
    for (int64_t at = 0; at < rows * k; at++) {
        const int64_t low = cv_min(at / k, index[at]);
        const int64_t high = cv_max(at / k, index[at]);
        const double d = distances[at];
        const double weights[] = {1, 1 / (1 + d), exp(-d * d / (2 * sigma * sigma))};
        if (++links[low * rows + high] != 1 + is_mutual)
            continue;
        *entry(&graph, low, high) = *entry(&graph, high, low) = weights[weighting];
        ++*edges;
    }
    free(links);
    return graph;
}

double direct_distance(const cv_matrix *rows, int64_t first, int64_t second) {
    double sum = 0;
    for (int64_t column = 0; column < rows->columns; column++) {
        const double difference = *entry(rows, first, column) - *entry(rows, second, column);
        sum += difference * difference;
    }
    return sqrt(sum);
}
