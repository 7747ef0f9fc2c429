// The search's operations on the GPU. Rows are put in order with CUB's stable radix sort.
#include <cub/device/device_radix_sort.cuh>

#include "kernels/device/items.cuh"
#include "methods/shared/search/operations.h"

namespace {

// Keys and row numbers on their way into the sort.
struct keyed_rows {
    int64_t count;
    uint32_t *keys;
    int32_t *rows;

    __device__ void set(int64_t row, uint32_t key) const {
        keys[row] = key;
        rows[row] = static_cast<int32_t>(row);
    }
};

keyed_rows take_keyed_rows(cv_backend *backend, int64_t count) {
    return {count, take_scratch<uint32_t>(backend, count), take_scratch<int32_t>(backend, count)};
}

// Returns the sorted keys.
int32_t *sort_rows(cv_backend *backend, keyed_rows input, int bits, int32_t *order) {
    auto *sorted = take_scratch<uint32_t>(backend, input.count);
    with_workspace(backend, [&](void *workspace, size_t &bytes) {
        return cub::DeviceRadixSort::SortPairs(workspace, bytes, input.keys, sorted, input.rows,
                                               order, static_cast<int>(input.count), 0, bits,
                                               gpu_of(backend)->stream);
    });
    return reinterpret_cast<int32_t *>(sorted);
}

// A warp owns a row.
__global__ void hash_kernel(cv_points points, keyed_rows out) {
    EACH_WARP (row, points.rows) {
        uint32_t hash = 0;
        for (int64_t column = lane_index(); column < points.columns; column += WARP)
            hash += cv_hash_term(&points, row, column);
        hash = warp_sum(hash);
        if (lane_index() == 0)
            out.set(row, hash);
    }
}

__global__ void duplicates_kernel(cv_points points, const int32_t *hashes, const int32_t *order,
                                  int64_t keep, uint8_t *duplicates) {
    EACH_THREAD (position, points.rows)
        duplicates[order[position]] = cv_is_duplicate(&points, hashes, order, position, keep);
}

void mark_duplicates(cv_backend *backend, const cv_points *points, int64_t keep,
                     uint8_t *duplicates) {
    CV_SCRATCH_SCOPE(backend);
    keyed_rows input = take_keyed_rows(backend, points->rows);
    auto *order = take_scratch<int32_t>(backend, points->rows);
    launch(backend, hash_kernel, warp_each(points->rows), *points, input);
    int32_t *hashes = sort_rows(backend, input, 32, order);
    launch(backend, duplicates_kernel, thread_each(points->rows), *points, hashes, order, keep,
           duplicates);
}

__global__ void group_keys_kernel(const int32_t *labels, const uint8_t *duplicates, int levels,
                                  int cells, keyed_rows out) {
    EACH_THREAD (row, out.count)
        out.set(row, cv_group_key(row, labels, duplicates, levels, cells));
}

__global__ void group_starts_kernel(const int32_t *keys, int64_t rows, int groups,
                                    int32_t *starts) {
    EACH_THREAD (group, groups + 1)
        starts[group] = static_cast<int32_t>(cv_lower_bound(keys, 0, rows, group));
}

void group_rows(cv_backend *backend, int64_t rows, const int32_t *labels, const uint8_t *duplicates,
                int levels, int cells, int32_t *order, int32_t *starts) {
    int groups = levels * cells;
    CV_SCRATCH_SCOPE(backend);
    keyed_rows input = take_keyed_rows(backend, rows);
    launch(backend, group_keys_kernel, thread_each(rows), labels, duplicates, levels, cells, input);
    int32_t *keys = sort_rows(backend, input, 32 - __builtin_clz(groups), order);
    launch(backend, group_starts_kernel, thread_each(groups + 1), keys, rows, groups, starts);
}

CV_SEARCH_ITEMS(CV_ITEM_KERNEL)

} // namespace

const cv_search_operations cv_search_cuda = {CV_SEARCH_ITEMS(CV_ITEM_ENTRY) mark_duplicates,
                                             group_rows};
