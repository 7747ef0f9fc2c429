// The few instructions behind the score tiles, with their sm_75 forms.
#pragma once

#include <cuda_fp16.h>
#include <stdint.h>

__device__ inline uint32_t shared_address(const void *pointer) {
    return static_cast<uint32_t>(__cvta_generic_to_shared(pointer));
}

// Sixteen bytes from global to shared memory; they have arrived after await_copies.
__device__ inline void start_copy(void *shared, const void *global) {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared_address(shared)),
                 "l"(global)
                 : "memory");
#else
    *static_cast<uint4 *>(shared) = *static_cast<const uint4 *>(global);
#endif
}

__device__ inline void commit_copies() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

// Waits for all but the latest `PENDING` groups of this thread's copies.
template <int PENDING>
__device__ void await_copies() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
#endif
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
    // Warpgroup products read shared memory by another path, which must see the copies too.
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
#endif
}

// Four 8 x 8 matrices; each lane names one row of eight halves.
__device__ inline void load_fragments(uint32_t (&fragments)[4], const __half *row) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(fragments[0]), "=r"(fragments[1]), "=r"(fragments[2]), "=r"(fragments[3])
                 : "r"(shared_address(row))
                 : "memory");
}

__device__ inline void multiply_half_step(float *sums, uint32_t upper, uint32_t lower,
                                          uint32_t references) {
    asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, "
                 "{%6}, {%0, %1, %2, %3};"
                 : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
                 : "r"(upper), "r"(lower), "r"(references));
}

// Adds the products of 16 queries and 8 references over 16 columns. A lane's four sums are for
// queries lane / 4 and lane / 4 + 8, each with references 2 * (lane % 4) and the next.
__device__ inline void multiply_step(float *sums, const uint32_t (&queries)[4],
                                     const uint32_t *references) {
#if __CUDA_ARCH__ >= 800
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, "
                 "{%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                 : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
                 : "r"(queries[0]), "r"(queries[1]), "r"(queries[2]), "r"(queries[3]),
                   "r"(references[0]), "r"(references[1]));
#else
    multiply_half_step(sums, queries[0], queries[1], references[0]);
    multiply_half_step(sums, queries[2], queries[3], references[1]);
#endif
}
