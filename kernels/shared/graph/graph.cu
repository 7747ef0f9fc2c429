// The CUDA form of the operations on graphs.
#include "kernels/device/items.cuh"
#include "methods/shared/graph/operations.h"

CV_GRAPH_ITEMS(CV_ITEM_KERNEL)

// A block keeps its own counts in shared memory, since most values have the same first digit. The
// barriers separate clearing, counting and adding to the global counts.
static __global__ void count_digits_kernel(int64_t count, cv_digit_count job) {
    __shared__ unsigned counts[CV_DIGITS];
    for (unsigned digit = threadIdx.x; digit < CV_DIGITS; digit += blockDim.x)
        counts[digit] = 0;
    __syncthreads();
    EACH_THREAD (item, count)
        if (int digit = cv_digit_of(&job, item); digit >= 0)
            atomicAdd(counts + digit, 1U);
    __syncthreads();
    for (unsigned digit = threadIdx.x; digit < CV_DIGITS; digit += blockDim.x)
        if (counts[digit])
            cv_atomic_add(job.counts + digit, counts[digit]);
}

static void count_digits(cv_backend *backend, int64_t count, const cv_digit_count *job) {
    int64_t blocks = cv_min(cv_divide_up(count, CV_DIGITS), 2 * gpu_of(backend)->multiprocessors);
    launch(backend, count_digits_kernel, {blocks, 1024}, count, *job);
}

const cv_graph_operations cv_graph_cuda = {CV_GRAPH_ITEMS(CV_ITEM_ENTRY) count_digits};
