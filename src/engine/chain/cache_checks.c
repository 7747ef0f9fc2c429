/* Checks a stored search or graph before it enters the neighbour cache: kernels trust both, and a
 * file can have been edited. */
#include "engine/chain/cache.h"

#include <inttypes.h>
#include <stdlib.h>

#define REMEDY "check the file with 'cudaverse verify', or run %s again with --name GROUP"

static bool is_table(const cv_array *array, cv_type type, int64_t rows) {
    return array && array->type == type && array->rank == 2 && array->shape[0] == rows &&
           array->shape[1] > 0;
}

static void *copy_of(const void *values, int64_t count, size_t size, cv_error *error) {
    void *copy = cv_host_alloc(count, size, error);
    if (copy)
        cv_parallel_copy(copy, values, count * size);
    return copy;
}

/* `listers` holds for each row 1 more than the last row that listed it. */
static const char *find_neighbour_flaw(int64_t rows, int64_t row, int64_t neighbour,
                                       const int32_t *listers) {
    if (neighbour < 0 || neighbour >= rows)
        return "which is no row of the matrix";
    if (neighbour == row)
        return "the row itself";
    return listers[neighbour] == row + 1 ? "which that row lists twice" : NULL;
}

/* Also makes the indices count from 0. */
static void check_lists(const char *path, const cv_call *maker, int base,
                        const cv_neighbours *lists, int32_t *listers, cv_error *error) {
    const char *group = maker->group;
    for (int64_t row = 0; row < lists->rows && !error->status; row++) {
        int32_t *index = lists->index + row * lists->k;
        const double *distance = lists->distance + row * lists->k;
        for (int64_t rank = 0; rank < lists->k && !error->status; rank++) {
            const char *flaw =
                find_neighbour_flaw(lists->rows, row, (int64_t)index[rank] - base, listers);
            const double least = rank ? distance[rank - 1] : 0;
            if (flaw) {
                cv_fail(error, CV_BAD_INPUT,
                        "%s: /%s/index has %" PRId32 " at row %" PRId64 ", rank %" PRId64
                        ", %s; " REMEDY,
                        path, group, index[rank], row + 1, rank + 1, flaw, maker->stage->name);
            } else if (!(distance[rank] >= least)) {
                cv_fail(error, CV_BAD_INPUT,
                        "%s: /%s/distance has %g at row %" PRId64 ", rank %" PRId64
                        ", but distances start from 0 and never fall; " REMEDY,
                        path, group, distance[rank], row + 1, rank + 1, maker->stage->name);
            } else {
                index[rank] -= base;
                listers[index[rank]] = (int32_t)row + 1;
            }
        }
    }
}

cv_neighbours cv_copy_search(const cv_call *maker, const cv_array *index, const cv_array *distance,
                             cv_error *error) {
    const int64_t count = cv_array_length(index);
    return (cv_neighbours){index->shape[0], index->shape[1], cv_searches_by_cosine(maker),
                           copy_of(index->data, count, sizeof(int32_t), error),
                           copy_of(distance->data, count, sizeof(double), error)};
}

cv_status cv_copy_stored_search(const char *path, const cv_input *input, const cv_call *maker,
                                cv_neighbours *lists, cv_error *error) {
    const char *group = maker->group;
    const int64_t rows = input->matrix.rows;
    const cv_array *index = cv_find_kind(&input->stored->results, group, CV_NEIGHBOURS);
    const cv_array *distance = cv_find_kind(&input->stored->results, group, CV_DISTANCES);
    if (!is_table(index, CV_INT32, rows) || !is_table(distance, CV_FLOAT64, rows) ||
        distance->row_offsets || index->shape[1] != distance->shape[1])
        return cv_fail(error, CV_BAD_INPUT,
                       "%s: /%s lacks an int32 index and a float64 distance of one shape for its "
                       "%" PRId64 " rows; " REMEDY,
                       path, group, rows, maker->stage->name);
    *lists = cv_copy_search(maker, index, distance, error);
    int32_t *listers = cv_host_alloc(rows, sizeof *listers, error);
    if (listers && lists->index && lists->distance) {
        memset(listers, 0, rows * sizeof *listers);
        check_lists(path, maker, input->stored->index_base, lists, listers, error);
    }
    free(listers);
    return error->status;
}

/* The reader has checked that columns ascend within bounds, and that weights are finite. */
static const char *find_edge_flaw(const cv_matrix *graph, int64_t row, int64_t entry) {
    const double *weights = graph->values;
    const int64_t column = graph->column_indices[entry];
    if (column == row)
        return "but a graph has no diagonal";
    if (weights[entry] < 0)
        return "but no weight can be negative";
    const int64_t end = graph->row_offsets[column + 1];
    const int64_t mirror =
        cv_lower_bound(graph->column_indices, graph->row_offsets[column], end, row);
    const bool is_mirrored =
        mirror < end && graph->column_indices[mirror] == row && weights[mirror] == weights[entry];
    return is_mirrored ? NULL : "but not the other way round, so it is not symmetric";
}

cv_status cv_copy_stored_graph(const char *path, const cv_input *input, const cv_call *maker,
                               cv_matrix *graph, cv_error *error) {
    const char *group = maker->group;
    const int64_t rows = input->matrix.rows;
    const cv_array *array = cv_find_kind(&input->stored->results, group, CV_GRAPH);
    if (!is_table(array, CV_FLOAT64, rows) || !array->row_offsets || array->shape[1] != rows)
        return cv_fail(error, CV_BAD_INPUT,
                       "%s: /%s is no sparse float64 matrix of %" PRId64 " x %" PRId64 "; " REMEDY,
                       path, group, rows, rows, maker->stage->name);
    const cv_matrix stored = cv_array_matrix(array);
    int64_t first = stored.stored;
#pragma omp parallel for reduction(min : first) if (stored.stored > 1 << 16)
    for (int64_t row = 0; row < rows; row++)
        for (int64_t entry = stored.row_offsets[row]; entry < stored.row_offsets[row + 1]; entry++)
            if (entry < first && find_edge_flaw(&stored, row, entry))
                first = entry;
    if (first < stored.stored) {
        const int64_t row = cv_row_holding(&stored, first);
        return cv_fail(error, CV_BAD_INPUT,
                       "%s: /%s has %g at row %" PRId64 ", column %" PRId32 ", %s; " REMEDY, path,
                       group, ((const double *)stored.values)[first], row + 1,
                       stored.column_indices[first] + 1, find_edge_flaw(&stored, row, first),
                       maker->stage->name);
    }
    *graph = stored;
    graph->values = copy_of(stored.values, stored.stored, sizeof(double), error);
    graph->row_offsets = copy_of(stored.row_offsets, rows + 1, sizeof(int64_t), error);
    graph->column_indices = copy_of(stored.column_indices, stored.stored, sizeof(int32_t), error);
    return error->status;
}
