// Hopper's warpgroup products: four warps multiply 64 queries by N references over 16 columns,
// reading the references from shared memory. A thread's sums are laid out as for mma.sync.
#pragma once

#include "kernels/shared/screen/tensor_core.cuh"

constexpr int WARPGROUP = 128; // threads

// Barrier 0 is the block's.
__device__ inline void sync_warpgroup() {
    asm volatile("bar.sync %0, %1;" ::"r"(1 + threadIdx.x / WARPGROUP), "n"(WARPGROUP) : "memory");
}

#define SUM_NAMES_32                                                                               \
    "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15"                         \
    ", %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31"
#define SUM_NAMES_64                                                                               \
    SUM_NAMES_32                                                                                   \
    ", %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47"             \
    ", %48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
#define SUM_NAMES_128                                                                              \
    SUM_NAMES_64                                                                                   \
    ", %64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79"             \
    ", %80, %81, %82, %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95"             \
    ", %96, %97, %98, %99, %100, %101, %102, %103, %104, %105, %106, %107, %108, %109, %110, %111" \
    ", %112, %113, %114, %115, %116, %117, %118, %119, %120, %121, %122, %123, %124, %125, %126, " \
    "%127"
#define SUMS_4(kind, at) kind(sums[at]), kind(sums[at + 1]), kind(sums[at + 2]), kind(sums[at + 3])
#define SUMS_16(kind, at)                                                                          \
    SUMS_4(kind, at), SUMS_4(kind, at + 4), SUMS_4(kind, at + 8), SUMS_4(kind, at + 12)
#define SUMS_32(kind, at) SUMS_16(kind, at), SUMS_16(kind, at + 16)
#define SUMS_64(kind, at) SUMS_32(kind, at), SUMS_32(kind, at + 32)

// Describes rows of 64 halves under the 128-byte swizzle, with 1024 bytes to each eight rows.
__device__ inline uint64_t describe_tile(const __half *tile) {
    constexpr uint64_t layout = uint64_t{1} << 62 | uint64_t{1024 / 16} << 32 | 1 << 16;
    return layout | (shared_address(tile) & 0x3ffff) / 16;
}

// With `adding` false, the product replaces the sums.
__device__ inline void start_product(float (&sums)[32], const uint32_t (&queries)[4],
                                     uint64_t references, int adding) {
    asm volatile("{ .reg .pred adding; setp.ne.b32 adding, %37, 0;"
                 "wgmma.mma_async.sync.aligned.m64n64k16.f32.f16.f16 {" SUM_NAMES_32
                 "}, {%32, %33, %34, %35}, %36, adding, 1, 1, 0; }"
                 : SUMS_32("+f", 0)
                 : "r"(queries[0]), "r"(queries[1]), "r"(queries[2]), "r"(queries[3]),
                   "l"(references), "r"(adding));
}

__device__ inline void start_product(float (&sums)[64], const uint32_t (&queries)[4],
                                     uint64_t references, int adding) {
    asm volatile("{ .reg .pred adding; setp.ne.b32 adding, %69, 0;"
                 "wgmma.mma_async.sync.aligned.m64n128k16.f32.f16.f16 {" SUM_NAMES_64
                 "}, {%64, %65, %66, %67}, %68, adding, 1, 1, 0; }"
                 : SUMS_64("+f", 0)
                 : "r"(queries[0]), "r"(queries[1]), "r"(queries[2]), "r"(queries[3]),
                   "l"(references), "r"(adding));
}

__device__ inline void start_product(float (&sums)[128], uint64_t queries, uint64_t references,
                                     int adding) {
    asm volatile("{ .reg .pred adding; setp.ne.b32 adding, %130, 0;"
                 "wgmma.mma_async.sync.aligned.m64n256k16.f32.f16.f16 {" SUM_NAMES_128
                 "}, %128, %129, adding, 1, 1, 0, 0; }"
                 : SUMS_64("+f", 0), SUMS_64("+f", 64)
                 : "l"(queries), "l"(references), "r"(adding));
}

// With integer sums, each half is read as two signed bytes, so a product covers 32 columns.
__device__ inline void start_product(int32_t (&sums)[128], uint64_t queries, uint64_t references,
                                     int adding) {
    asm volatile("{ .reg .pred adding; setp.ne.b32 adding, %130, 0;"
                 "wgmma.mma_async.sync.aligned.m64n256k32.s32.s8.s8 {" SUM_NAMES_128
                 "}, %128, %129, adding; }"
                 : SUMS_64("+r", 0), SUMS_64("+r", 64)
                 : "l"(queries), "l"(references), "r"(adding));
}

// Keeps the compiler from moving a use of the sum across this point.
__device__ inline void pin_sum(float &sum) {
    asm volatile("" : "+f"(sum)::"memory");
}

__device__ inline void pin_sum(int32_t &sum) {
    asm volatile("" : "+r"(sum)::"memory");
}

__device__ inline void open_products() {
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

__device__ inline void commit_products() {
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

// Waits for all but the latest `PENDING` groups of products.
template <int PENDING>
__device__ void await_products() {
    asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(PENDING) : "memory");
}
