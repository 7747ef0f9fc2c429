// The CUDA back end's state: its streams, its staging buffers and the vendor libraries' handles.
#pragma once

#include <cuda_runtime.h>
#include <pthread.h>
#include <utility>

extern "C" {
#include "device/cuda.h"
#include "device/lazy.h"
}

constexpr int WARP = 32;
constexpr unsigned ALL_LANES = 0xffffffffU;
constexpr int BLOCK = 256;
constexpr int STAGING_SLOTS = 3;
constexpr int SHARED_SLOTS = 32;  // the same memory, as concurrent uploads divide it
constexpr int UPLOAD_STREAMS = 4; // one alone idles between small copies

struct shared_slot {
    pthread_mutex_t lock; // zeros are its initial state
    cudaEvent_t done;     // made on first use
};

struct gpu_backend {
    cv_backend backend;
    cv_operations operations;
    int ordinal;
    int multiprocessors;
    int major;
    size_t most_shared_bytes;
    int64_t free_at_start;
    cudaStream_t stream;
    cudaStream_t
        upload_streams[UPLOAD_STREAMS]; // made on first use; overlapped uploads take the first
    cudaEvent_t joined[2];              // mark that and `stream` at the latest join_uploads
    char *staging;                      // pinned
    cudaEvent_t slot_done[STAGING_SLOTS];
    int next_slot;
    shared_slot shared_slots[SHARED_SLOTS];
    unsigned next_shared_slot;
    struct vendor_libraries *libraries;
};

// The back end's CUDA state. Also makes its GPU current on the calling thread.
gpu_backend *gpu_of(cv_backend *backend);

// Records a failure in the back end; true while there is none.
bool cuda_ok(cv_backend *backend, cudaError_t status);

// Any failure but a lack of memory.
void fail_in_cuda(cv_error *error, cudaError_t status);

// Each file of this folder fills its part of the table.
void memory_operations(cv_operations *operations);
void matrix_operations(cv_operations *operations);
void compact_operations(cv_operations *operations);
void projection_operations(cv_operations *operations);
void transpose_operations(cv_operations *operations);
void algebra_operations(cv_operations *operations);
void moment_operations(cv_operations *operations);
void selection_operations(cv_operations *operations);
void sorting_operations(cv_operations *operations);

bool open_staging(gpu_backend *gpu);

// Every file lists one empty kernel under its folder's name, by which cv_cuda_preload loads it.
inline const struct kernel_file {
    const char *folder;
    void (*probe)();
    const kernel_file *next;
} * kernel_files;
static __global__ void probe() {
}
static const kernel_file this_file{CV_FOLDER, probe, std::exchange(kernel_files, &this_file)};

// Lasts until the end of the innermost CV_SCRATCH_SCOPE.
template <typename T>
T *take_scratch(cv_backend *backend, int64_t count) {
    return static_cast<T *>(cv_scratch(backend, count, sizeof(T)));
}

// CUB's algorithms are called twice: without a workspace, they only say how large it must be.
template <typename Algorithm>
void with_workspace(cv_backend *backend, Algorithm algorithm) {
    CV_SCRATCH_SCOPE(backend);
    size_t bytes = 0;
    if (!cv_ok(backend) || !cuda_ok(backend, algorithm(nullptr, bytes)))
        return;
    if (char *workspace = take_scratch<char>(backend, static_cast<int64_t>(bytes)))
        cuda_ok(backend, algorithm(workspace, bytes));
}

struct launch_shape {
    int64_t blocks;
    int threads = BLOCK;
    size_t shared_bytes = 0;
    int layers = 1;       // the grid's second dimension
    bool strides = false; // the kernel strides over its items, so fewer blocks will do
};

template <typename... Parameters, typename... Arguments>
void launch(cv_backend *backend, void (*kernel)(Parameters...), launch_shape shape,
            Arguments... arguments) {
    if (!cv_ok(backend) || shape.blocks == 0)
        return;
    cudaStream_t stream = gpu_of(backend)->stream;
    if (shape.shared_bytes > size_t{40} << 10) // beyond 48 KB, static included, one must opt in
        cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             static_cast<int>(shape.shared_bytes));
    if (shape.strides) // enough to fill the GPU several times, no more
        shape.blocks = cv_min(shape.blocks, int64_t{32} * gpu_of(backend)->multiprocessors);
    const dim3 grid(static_cast<unsigned>(shape.blocks), shape.layers);
    kernel<<<grid, shape.threads, shape.shared_bytes, stream>>>(arguments...);
    cuda_ok(backend, cudaGetLastError());
}

inline launch_shape thread_each(int64_t items) {
    return {cv_divide_up(items, BLOCK), BLOCK, 0, 1, true};
}

inline launch_shape warp_each(int64_t items) {
    return thread_each(items * WARP);
}

__device__ inline int64_t thread_index() {
    return int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
}

__device__ inline int64_t thread_count() {
    return int64_t{gridDim.x} * blockDim.x;
}

__device__ inline int lane_index() {
    return static_cast<int>(threadIdx.x % WARP);
}

#define EACH_THREAD(item, count)                                                                   \
    for (int64_t item = thread_index(); item < (count); item += thread_count())
#define EACH_WARP(item, count)                                                                     \
    for (int64_t item = thread_index() / WARP; item < (count); item += thread_count() / WARP)

// A fixed butterfly, so every lane gets the same bits on every run.
template <typename T, typename Combine>
__device__ T warp_reduce(T value, Combine combine) {
#pragma unroll
    for (int distance = WARP / 2; distance > 0; distance /= 2)
        value = combine(value, __shfl_xor_sync(ALL_LANES, value, distance));
    return value;
}

template <typename T>
__device__ T warp_sum(T value) {
    return warp_reduce(value, [](T a, T b) { return a + b; });
}

template <typename T>
__device__ T warp_min(T value) {
    return warp_reduce(value, [](T a, T b) { return b < a ? b : a; });
}

template <typename T>
__device__ T warp_max(T value) {
    return warp_reduce(value, [](T a, T b) { return a < b ? b : a; });
}

__device__ inline void prefetch(const void *global) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(global));
}

// CUDA's 64-bit atomics take this type, which is not uint64_t on Linux.
__device__ inline unsigned long long *atomic_word(void *address) {
    return static_cast<unsigned long long *>(address);
}
