// The CUDA form of the diffusion map's operations. In each kernel a thread owns one entry.
#include "kernels/device/items.cuh"
#include "methods/diffmap/operations.h"

CV_DIFFMAP_ITEMS(CV_ITEM_KERNEL)

static __global__ void weigh_lines_kernel(int64_t count, cv_kernel_tile job) {
    EACH_THREAD (item, count * job.columns) {
        int64_t row = job.first_row + item / job.columns;
        int64_t column = item % job.columns;
        double entry = cv_plain_kernel(&job, job.tile[item]);
        if (job.inverse_roots)
            entry = cv_normalised_kernel(&job, row, column, entry);
        job.tile[item] = row == column ? cv_kernel_diagonal(&job, row) : entry;
    }
}

static void weigh_lines(cv_backend *backend, int64_t count, const cv_kernel_tile *job) {
    launch(backend, weigh_lines_kernel, thread_each(count * job->columns), count, *job);
}

const cv_diffmap_operations cv_diffmap_cuda = {CV_DIFFMAP_ITEMS(CV_ITEM_ENTRY) weigh_lines};
