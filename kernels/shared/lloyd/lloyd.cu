// Gathering rows and keeping the clusters' sums, on the GPU.
#include "kernels/device/context.cuh"
#include "methods/shared/lloyd/operations.h"

static __global__ void gather_kernel(cv_points points, const uint64_t *ids, int64_t count,
                                     double *rows) {
    EACH_THREAD (at, count * points.columns)
        rows[at] = cv_coordinate(&points, static_cast<uint32_t>(ids[at / points.columns]),
                                 at % points.columns);
}

static void gather_rows(cv_backend *backend, const cv_points *points, const uint64_t *ids,
                        int64_t count, double *rows) {
    launch(backend, gather_kernel, thread_each(count * points->columns), *points, ids, count, rows);
}

static __device__ void add_integer(int64_t *total, int64_t amount) {
    atomicAdd(atomic_word(total), static_cast<unsigned long long>(amount));
}

constexpr int TALLIED_CLUSTERS = 1024;

// A warp looks at 32 labels, and then its lanes share the columns of the rows that moved. Sizes
// lie in a few cache lines that every block would queue for, so a block first tallies its changes
// in shared memory, between two barriers.
static __global__ void move_kernel(cv_matrix matrix, const int32_t *labels, cv_cluster_sums sums) {
    __shared__ int tallies[TALLIED_CLUSTERS];
    int columns = static_cast<int>(matrix.columns);
    int tallied = static_cast<int>(cv_min(sums.clusters, TALLIED_CLUSTERS));
    auto resize = [&](int32_t cluster, int change) {
        if (cluster >= tallied)
            add_integer(&sums.sizes[cluster], change);
        else if (cluster >= 0)
            atomicAdd(&tallies[cluster], change);
    };
    for (int cluster = threadIdx.x; cluster < tallied; cluster += BLOCK)
        tallies[cluster] = 0;
    __syncthreads();
    EACH_WARP (group, cv_divide_up(matrix.rows, WARP)) {
        int64_t own = group * WARP + lane_index();
        int copy = static_cast<int>(group) % sums.copies;
        int32_t own_from = own < matrix.rows ? sums.members[own] : 0;
        int32_t own_to = own < matrix.rows ? labels[own] : 0;
        if (own_from != own_to) {
            sums.members[own] = own_to;
            resize(own_to, 1);
            resize(own_from, -1);
        }
        for (uint32_t moved = __ballot_sync(ALL_LANES, own_from != own_to); moved;
             moved &= moved - 1) {
            int lane = __ffs(static_cast<int>(moved)) - 1;
            int32_t from = __shfl_sync(ALL_LANES, own_from, lane);
            int32_t to = __shfl_sync(ALL_LANES, own_to, lane);
            for (int column = lane_index(); column < columns; column += WARP) {
                cv_split_value split =
                    cv_split(cv_stored_at(&matrix, (group * WARP + lane) * columns + column));
#pragma unroll
                for (int part = 0; part < CV_LIMBS_PER_VALUE; part++) {
                    if (split.parts[part] == 0)
                        continue;
                    add_integer(cv_limb(&sums, copy, split.limb + part, to, column),
                                split.parts[part]);
                    if (from >= 0)
                        add_integer(cv_limb(&sums, copy, split.limb + part, from, column),
                                    -split.parts[part]);
                }
            }
        }
    }
    __syncthreads();
    for (int cluster = threadIdx.x; cluster < tallied; cluster += BLOCK)
        if (tallies[cluster])
            add_integer(&sums.sizes[cluster], tallies[cluster]);
}

static void move_rows(cv_backend *backend, const cv_matrix *matrix, const int32_t *labels,
                      const cv_cluster_sums *sums) {
    int64_t resident_threads = int64_t{2048} * gpu_of(backend)->multiprocessors;
    launch(backend, move_kernel, thread_each(cv_min(matrix->rows, resident_threads)), *matrix,
           labels, *sums);
}

// Changes are not negative, so their bits order as they do.
static __global__ void update_kernel(cv_cluster_sums sums, bool mean, double *out, double *change) {
    double largest = 0;
    const int64_t entries = sums.clusters * sums.columns;
    EACH_THREAD (entry, entries) {
        // The limbs are added one after another, which would otherwise wait for each in turn.
        for (int plane = 0; plane < sums.copies * sums.limb_count; plane++)
            prefetch(sums.limbs + plane * entries + entry);
        prefetch(out + entry);
        largest = fmax(largest, cv_update_cluster(&sums, entry, mean, out));
    }
    largest = warp_max(largest);
    if (lane_index() == 0 && largest > __ldcg(change))
        atomicMax(atomic_word(change), cv_bits(largest));
}

static void update_clusters(cv_backend *backend, const cv_cluster_sums *sums, bool mean,
                            double *out, double *change) {
    launch(backend, update_kernel, thread_each(sums->clusters * sums->columns), *sums, mean, out,
           change);
}

const cv_lloyd_operations cv_lloyd_cuda = {gather_rows, move_rows, update_clusters};
