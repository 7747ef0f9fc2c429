// Hopper's bulk copy engine, and a ring of stages in shared memory that it keeps full.
#pragma once

#include <cuda.h>
#include <dlfcn.h>

#include "kernels/shared/screen/score_patch.cuh"

constexpr int PANEL = 64; // columns that one copy brings, and that the swizzle spans

// Describes packed rows to the engine, for copies of `box_rows` x PANEL. Past the `used` columns
// it supplies zeros and reads nothing.
inline CUtensorMap map_rows(cv_backend *backend, const cv_packed &packed, int64_t used,
                            unsigned box_rows) {
    static const auto encode = reinterpret_cast<decltype(&cuTensorMapEncodeTiled)>(
        dlsym(dlopen("libcuda.so.1", RTLD_LAZY), "cuTensorMapEncodeTiled"));
    const cuuint64_t sizes[2] = {static_cast<cuuint64_t>(used),
                                 static_cast<cuuint64_t>(packed.rows + CV_PACKED_PADDING)};
    const cuuint64_t pitch = packed.width * sizeof(__half);
    const cuuint32_t box[2] = {PANEL, box_rows};
    const cuuint32_t steps[2] = {1, 1};
    CUtensorMap map = {};
    if (cv_ok(backend) &&
        encode(&map, CU_TENSOR_MAP_DATA_TYPE_FLOAT16, 2, packed.values, sizes, &pitch, box, steps,
               CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B,
               CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE))
        cuda_ok(backend, cudaErrorInvalidValue);
    return map;
}

// The warps take the stages in turn, each at its own pace, and the last to leave a stage has it
// filled again. So there is no barrier, and one warpgroup's products overlap another's tests.
template <int STAGES, int STAGE_HALVES, int WARPS>
struct tile_ring {
    static constexpr unsigned SWIZZLE_BYTES = 1024; // a stage starts at a multiple of this
    static constexpr size_t BYTES = STAGES * STAGE_HALVES * sizeof(__half) + SWIZZLE_BYTES;

    static __device__ __half *stage(unsigned turn) {
        return tile_memory + (0 - shared_address(tile_memory)) % SWIZZLE_BYTES / sizeof(__half) +
               turn % STAGES * STAGE_HALVES;
    }
    static __device__ uint32_t barrier(unsigned turn) {
        __shared__ uint64_t filled[STAGES];
        return shared_address(filled + turn % STAGES);
    }
    static __device__ unsigned *leavers(unsigned turn) {
        __shared__ unsigned counts[STAGES];
        return counts + turn % STAGES;
    }

    // racecheck reports a refill's write here as racing with the reads before it, since it does not
    // see atomics as an order. Each warp has used what it read before it counts itself in leave().
    static __device__ int *first_in(unsigned turn) {
        __shared__ int firsts[STAGES];
        return firsts + turn % STAGES;
    }

    // The fence and the barrier also end whatever use the kernel made of the memory before.
    static __device__ void open() {
        if (threadIdx.x < STAGES) {
            *leavers(threadIdx.x) = 0;
            asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(barrier(threadIdx.x))
                         : "memory");
        }
        asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
        __syncthreads();
    }

    // One thread says which reference the stage starts with and how many halves it will get, and
    // then starts their copies. A negative reference, with no halves, ends the walk.
    static __device__ void expect(unsigned turn, int first, int halves) {
        *first_in(turn) = first;
        asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier(turn)),
                     "r"(first < 0 ? 0 : 2 * halves)
                     : "memory");
    }
    static __device__ void copy(unsigned turn, int place, const CUtensorMap &map, int row,
                                int column) {
        asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes "
                     "[%0], [%1, {%2, %3}], [%4];" ::"r"(shared_address(stage(turn) + place)),
                     "l"(&map), "r"(column), "r"(row), "r"(barrier(turn))
                     : "memory");
    }

    // Returns the stage's first reference, which the shuffle shows the compiler to be uniform.
    static __device__ int await(unsigned turn) {
        asm volatile("{ .reg .pred full; again:"
                     "mbarrier.try_wait.parity.shared::cta.b64 full, [%0], %1;"
                     "@!full bra again; }" ::"r"(barrier(turn)),
                     "r"(turn / STAGES % 2)
                     : "memory");
        return __shfl_sync(ALL_LANES, *first_in(turn), 0);
    }

    // Once the warp's products are done with the stage. True for the thread that is to refill it.
    static __device__ bool leave(unsigned turn) {
        return lane_index() == 0 && atomicInc(leavers(turn), WARPS - 1) == WARPS - 1;
    }
};
