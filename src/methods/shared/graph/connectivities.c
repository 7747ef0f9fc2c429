/* UMAP's fuzzy graph, on the host. Rows are independent, so threads cannot change the result. */
#include "methods/shared/graph/connectivities.h"

#include <stdlib.h>

#include "methods/shared/graph/fuzzy.h"

enum {
    ROWS_AT_ONCE = 512
};

/* Merges a row of the directed graph and of its transpose by a + b - ab, and returns the number of
 * entries. They are stored only if `graph` has values. */
static int64_t unite_row(const cv_matrix sides[2], int64_t row, const cv_matrix *graph) {
    int64_t at[2] = {sides[0].row_offsets[row], sides[1].row_offsets[row]};
    for (int64_t count = 0;;) {
        int32_t next[2];
        for (int side = 0; side < 2; side++)
            next[side] = at[side] < sides[side].row_offsets[row + 1]
                             ? sides[side].column_indices[at[side]]
                             : INT32_MAX;
        const int32_t column = (int32_t)cv_min(next[0], next[1]);
        if (column == INT32_MAX)
            return count;
        const double a = next[0] == column ? cv_value_at(&sides[0], at[0]++) : 0;
        const double b = next[1] == column ? cv_value_at(&sides[1], at[1]++) : 0;
        if (a + b > 0 && graph->values) {
            graph->column_indices[graph->row_offsets[row] + count] = column;
            cv_store(graph->values, CV_FLOAT32, graph->row_offsets[row] + count, a + b - a * b);
        }
        count += a + b > 0;
    }
}

static void unite(const cv_matrix sides[2], cv_matrix *graph, cv_error *error) {
    const int64_t rows = sides[0].rows;
    int64_t *offsets = cv_host_alloc(rows + 1, sizeof *offsets, error);
    *graph = (cv_matrix){rows, rows, .type = CV_FLOAT32, .row_offsets = offsets};
    if (!offsets)
        return;
#pragma omp parallel for schedule(dynamic, ROWS_AT_ONCE)
    for (int64_t row = 0; row < rows; row++)
        offsets[row + 1] = unite_row(sides, row, graph);
    offsets[0] = 0;
    for (int64_t row = 0; row < rows; row++)
        offsets[row + 1] += offsets[row];
    graph->stored = offsets[rows];
    graph->column_indices = cv_host_alloc(graph->stored, sizeof(int32_t), error);
    graph->values = cv_host_alloc(graph->stored, sizeof(float), error);
    if (!graph->column_indices || !graph->values)
        return;
#pragma omp parallel for schedule(dynamic, ROWS_AT_ONCE)
    for (int64_t row = 0; row < rows; row++)
        unite_row(sides, row, graph);
}

cv_status cv_connectivities(const cv_matrix *distances, cv_matrix *graph, cv_error *error) {
    *graph = (cv_matrix){0};
    float *weights = cv_host_alloc(distances->stored, sizeof *weights, error);
    if (!weights)
        return CV_NO_MEMORY;
    const int64_t k = distances->stored / distances->rows;
#pragma omp parallel for schedule(dynamic, ROWS_AT_ONCE)
    for (int64_t row = 0; row < distances->rows; row++) {
        const double *list = (const double *)distances->values + row * k;
        const cv_fuzzy_scale scale = cv_fit_fuzzy_scale(list, k);
        for (int64_t j = 0; j < k; j++)
            weights[row * k + j] = (float)cv_fuzzy_weight(scale, list[j]);
    }

    cv_matrix directed = *distances;
    directed.type = CV_FLOAT32;
    directed.values = weights;
    cv_matrix sides[2] = {0}; /* the second transpose is the first matrix with its rows sorted */
    if (!cv_matrix_transpose(&directed, &sides[0], error) &&
        !cv_matrix_transpose(&sides[0], &sides[1], error))
        unite(sides, graph, error);
    free(weights);
    cv_matrix_free(&sides[0]);
    cv_matrix_free(&sides[1]);
    return error->status;
}
