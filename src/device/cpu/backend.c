/* Opening the CPU back end, and its memory. */
#include <stdlib.h>

#include "device/cpu/blas.h"
#include "device/cpu/cpu.h"

typedef struct {
    cv_backend backend;
    cv_operations operations;
    int64_t ceiling;
} cpu_backend;

static void close_backend(cv_backend *backend) {
    free(backend);
}

static void *allocate(cv_backend *backend, size_t bytes) {
    return cv_host_alloc((int64_t)bytes, 1, &backend->error);
}

static void release(CV_UNUSED cv_backend *backend, void *memory) {
    free(memory);
}

static int64_t free_bytes(cv_backend *backend) {
    return ((cpu_backend *)backend)->ceiling - backend->allocated_bytes;
}

static void copy(CV_UNUSED cv_backend *backend, void *to, const void *from, size_t bytes) {
    cv_parallel_copy(to, from, bytes);
}

static void copy_concurrently(CV_UNUSED cv_backend *backend, void *to, const void *from,
                              size_t bytes, CV_UNUSED cv_error *error) {
    memcpy(to, from, bytes);
}

/* Threads share the page faults of fresh memory. */
static void fill(CV_UNUSED cv_backend *backend, void *to, int byte, size_t bytes) {
    const int64_t chunk = 4 << 20;
    if ((int64_t)bytes <= 4 * chunk) {
        memset(to, byte, bytes);
        return;
    }
#pragma omp parallel for
    for (int64_t first = 0; first < (int64_t)bytes; first += chunk)
        memset((char *)to + first, byte, (size_t)cv_min(chunk, (int64_t)bytes - first));
}

static void finish(CV_UNUSED cv_backend *backend) {
}

cv_backend *cv_cpu_open(cv_error *error) {
    cpu_backend *cpu = cv_host_zeroed(1, sizeof *cpu, error);
    if (!cpu)
        return NULL;
    cpu->operations = (cv_operations){.shares_host_memory = true,
                                      .close = close_backend,
                                      .allocate = allocate,
                                      .release = release,
                                      .free_bytes = free_bytes,
                                      .upload = copy,
                                      .upload_overlapped = copy,
                                      .join_uploads = finish,
                                      .upload_concurrently = copy_concurrently,
                                      .download = copy,
                                      .copy = copy,
                                      .fill = fill,
                                      .finish = finish};
    cv_cpu_matrix_operations(&cpu->operations);
    cv_cpu_compact_operations(&cpu->operations);
    cv_cpu_selection_operations(&cpu->operations);
    cv_cpu_algebra_operations(&cpu->operations);
    cv_cpu_sorting_operations(&cpu->operations);
    cpu->backend =
        (cv_backend){.operations = &cpu->operations, .device = "cpu", .name = "openblas"};
    cpu->ceiling = (int64_t)fmin(cv_memory_ceiling().bytes, 0x1p62);
    cv_open_blas(&cpu->backend.error);
    return &cpu->backend;
}
