// Putting rows in order of a key, with CUB's stable radix sort.
#include <cub/device/device_radix_sort.cuh>

#include "kernels/shared/screen/score_tiles.cuh"
#include "methods/shared/search/operations.h"

namespace {

// Lowers each pair of cells' least margin. After the first few blocks a margin is seldom a new
// least, so a plain read saves most of the atomics.
template <typename Tiles>
__global__ void __launch_bounds__(Tiles::THREADS, Tiles::RESIDENT_BLOCKS)
    margins_kernel(cv_packed rows, cv_packed centers, const int32_t *labels,
                   const float *own_scores, uint32_t *margins) {
    int cells = static_cast<int>(centers.rows);
    float bases[2 * Tiles::STRIPS];
    int lines[2 * Tiles::STRIPS];
#pragma unroll
    for (int query = 0; query < 2 * Tiles::STRIPS; query++) {
        int64_t row = cv_min(int64_t{blockIdx.x} * Tiles::QUERIES + Tiles::warp_first_query() +
                                 query_offset(query),
                             rows.rows);
        bases[query] = INFINITY;
        lines[query] = 0;
        if (row < rows.rows) {
            cv_bound bound = cv_bound_for(&rows, row, &centers);
            bases[query] = cv_margin_base(&bound, own_scores[row]);
            lines[query] = labels[row] * cells;
        }
    }
    whole_walk walk = {cells};
    Tiles::run(rows, centers, tile_memory, walk, [&](auto scores, int first) {
        using patch = decltype(scores);
#pragma unroll
        for (int reference = 0; reference < patch::REFERENCES; reference++) {
            int cell = first + patch::reference_offset(reference);
            uint32_t least[patch::END_QUERY];
#pragma unroll
            for (int query = patch::FIRST_QUERY; query < patch::END_QUERY; query++)
                least[query] = cell < cells ? __ldcg(&margins[lines[query] + cell]) : 0;
#pragma unroll
            for (int query = patch::FIRST_QUERY; query < patch::END_QUERY; query++) {
                uint32_t margin = cv_sortable(scores.score(query, reference) - bases[query]);
                if (isfinite(bases[query]) && margin < least[query])
                    atomicMin(&margins[lines[query] + cell], margin);
            }
        }
    });
}

void cell_margins(cv_backend *backend, const cv_packed *rows, const cv_packed *centers,
                  const int32_t *labels, const float *scores, uint32_t *margins) {
    launch_tiles(
        backend, [](auto tiles) { return margins_kernel<decltype(tiles)>; }, *rows, *centers,
        labels, scores, margins);
}

// A warp owns a pair of cells.
__global__ void gaps_kernel(cv_packed centers, const uint32_t *query_margins,
                            const uint32_t *reference_margins, float *gaps) {
    int64_t cells = centers.rows;
    const auto *values = static_cast<const __half *>(centers.values);
    EACH_WARP (pair, cells * cells) {
        int64_t from = pair / cells;
        int64_t to = pair % cells;
        double square = 0;
        for (int64_t column = lane_index(); column < centers.columns; column += WARP)
            square += cv_squared_difference(__half2float(values[from * centers.width + column]),
                                            __half2float(values[to * centers.width + column]));
        square = warp_sum(square);
        if (lane_index() == 0)
            gaps[pair] = from == to ? 0
                                    : cv_cell_gap(query_margins[pair],
                                                  reference_margins[to * cells + from], square);
    }
}

void cell_gaps(cv_backend *backend, const cv_packed *centers, const uint32_t *query_margins,
               const uint32_t *reference_margins, float *gaps) {
    launch(backend, gaps_kernel, warp_each(backend, centers->rows * centers->rows), *centers,
           query_margins, reference_margins, gaps);
}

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

keyed_rows take_keyed_rows(scratch_span &scratch, int64_t count) {
    return {count, scratch.take<uint32_t>(count), scratch.take<int32_t>(count)};
}

// Returns the sorted keys.
int32_t *sort_rows(cv_backend *backend, scratch_span &scratch, keyed_rows input, int bits,
                   int32_t *order) {
    auto *sorted = scratch.take<uint32_t>(input.count);
    with_workspace(backend, [&](void *workspace, size_t &bytes) {
        return cub::DeviceRadixSort::SortPairs(workspace, bytes, input.keys, sorted, input.rows,
                                               order, static_cast<int>(input.count), 0, bits,
                                               gpu_of(backend)->stream);
    });
    return reinterpret_cast<int32_t *>(sorted);
}

// A warp owns a row.
__global__ void hash_kernel(cv_matrix matrix, keyed_rows out) {
    EACH_WARP (row, matrix.rows) {
        uint32_t hash = 0;
        for (int64_t column = lane_index(); column < matrix.columns; column += WARP)
            hash += cv_hash_term(&matrix, row, column);
        hash = warp_sum(hash);
        if (lane_index() == 0)
            out.set(row, hash);
    }
}

__global__ void duplicates_kernel(cv_matrix matrix, const int32_t *hashes, const int32_t *order,
                                  int64_t keep, uint8_t *duplicates) {
    EACH_THREAD (position, matrix.rows)
        duplicates[order[position]] = cv_is_duplicate(&matrix, hashes, order, position, keep);
}

void mark_duplicates(cv_backend *backend, const cv_matrix *matrix, int64_t keep,
                     uint8_t *duplicates) {
    scratch_span scratch(backend);
    keyed_rows input = take_keyed_rows(scratch, matrix->rows);
    auto *order = scratch.take<int32_t>(matrix->rows);
    launch(backend, hash_kernel, warp_each(backend, matrix->rows), *matrix, input);
    int32_t *hashes = sort_rows(backend, scratch, input, 32, order);
    launch(backend, duplicates_kernel, thread_each(backend, matrix->rows), *matrix, hashes, order,
           keep, duplicates);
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
    scratch_span scratch(backend);
    keyed_rows input = take_keyed_rows(scratch, rows);
    launch(backend, group_keys_kernel, thread_each(backend, rows), labels, duplicates, levels,
           cells, input);
    int32_t *keys = sort_rows(backend, scratch, input, 32 - __builtin_clz(groups), order);
    launch(backend, group_starts_kernel, thread_each(backend, groups + 1), keys, rows, groups,
           starts);
}

} // namespace

const cv_search_operations cv_search_cuda = {cell_margins, cell_gaps, mark_duplicates, group_rows};
