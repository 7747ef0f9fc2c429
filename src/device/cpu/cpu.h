/* The CPU back end. Work is cut by shape alone, so the thread count never changes a bit. */
#pragma once

#include <omp.h>

#include "device/memory.h"

/* Waking the threads costs microseconds, or milliseconds on busy cores: too much for a small loop
 * that runs in every iteration. */
static inline bool cv_worth_threads(int64_t values) {
    return values > 1 << 15;
}

/* Each file of this folder fills its part of the table. */
void cv_cpu_matrix_operations(cv_operations *operations);
void cv_cpu_compact_operations(cv_operations *operations);
void cv_cpu_selection_operations(cv_operations *operations);
void cv_cpu_algebra_operations(cv_operations *operations);
void cv_cpu_sorting_operations(cv_operations *operations);

/* Scratch with `count` elements for each thread, and a thread's part of it. */
static inline void *cv_thread_scratch(cv_backend *backend, int64_t count, size_t size) {
    return cv_scratch(backend, count * omp_get_max_threads(), size);
}

static inline int64_t cv_thread_offset(int64_t count) {
    return count * omp_get_thread_num();
}
