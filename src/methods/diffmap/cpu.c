/* The CPU form of the diffusion map's operations. */
#include "device/cpu/items.h"
#include "methods/diffmap/operations.h"

CV_DIFFMAP_ITEMS(CV_ITEM_LOOP)

CV_VECTORISED static void weigh_line(cv_kernel_tile job, int64_t line) {
    const int64_t row = job.first_row + line;
    double *entries = job.tile + line * job.columns;
#pragma omp simd
    for (int64_t column = 0; column < job.columns; column++)
        entries[column] = cv_plain_kernel(&job, entries[column]);
#pragma omp simd
    for (int64_t column = 0; column < (job.inverse_roots ? job.columns : 0); column++)
        entries[column] = cv_normalised_kernel(&job, row, column, entries[column]);
    entries[row] = cv_kernel_diagonal(&job, row);
}

static void weigh_lines(CV_UNUSED cv_backend *backend, int64_t count, const cv_kernel_tile *job) {
#pragma omp parallel for if (cv_worth_threads(count * job->columns))
    for (int64_t line = 0; line < count; line++)
        weigh_line(*job, line);
}

const cv_diffmap_operations cv_diffmap_cpu = {CV_DIFFMAP_ITEMS(CV_ITEM_ENTRY) weigh_lines};
