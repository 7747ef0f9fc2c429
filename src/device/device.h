/* Opening a back end, and moving data to and from it. */
#pragma once

#include "base/matrix.h"
#include "device/team.h"

/* What a chain will use, so that a back end loads and tests only that. */
enum {
    CV_NEEDS_SEARCH = 1,
    CV_NEEDS_ALGEBRA = 2,
    CV_NEEDS_EVERYTHING = 7, /* also the libraries that are otherwise opened on first use */
};

/* The first failure stays in `error` and turns every later operation into a no-op, so callers
 * check only where they are about to use a result on the host. One thread at a time. */
typedef struct cv_backend {
    const struct cv_operations *operations;
    bool is_cuda;       /* picks among the tables of a method: see method_table.h */
    const char *device; /* "cpu" or "cuda" */
    const char *name;   /* the implementation, for the provenance */
    cv_error error;
    int64_t memory_limit; /* cap on allocated_bytes; 0 for none */
    int64_t allocated_bytes;
    int64_t peak_bytes;
    int64_t bytes_to_device; /* counted at each copy; both stay 0 on the CPU */
    int64_t bytes_to_host;
    int64_t passes; /* over matrices that are not resident */
    cv_team *team;  /* NULL unless several ranks share those passes */
    /* If set, hears now and then what share of the named work is done. */
    void (*listen)(void *listener, const char *work, double share);
    void *listener;
    struct cv_allocation *allocations;
} cv_backend;

enum {
    CV_MAX_GPUS = 16,
    CV_CUDA_LIBRARIES = 3,
};

typedef struct {
    char name[256];
    int major; /* compute capability */
    int minor;
    int64_t total_bytes;
    int64_t free_bytes; /* -1 unless this is the opened GPU */
} cv_gpu;

typedef struct {
    const char *name;
    bool loaded;
    int version; /* major * 10000 + minor * 100 + patch */
} cv_library;

/* What opening CUDA found. Fields that it did not reach stay zero. */
typedef struct {
    /* NULL when usable; else unsupported_platform (built without CUDA), driver_unavailable,
     * kernel_unavailable, backend_error, native_runtime_incomplete or native_self_test_failed. */
    const char *reason;
    char problem[512];  /* what is missing, as a clause */
    char remedy[256];   /* what to do about it, as a clause */
    int driver_version; /* major * 1000 + minor * 10 */
    int runtime_version;
    int gpu_count;
    cv_gpu gpus[CV_MAX_GPUS];
    cv_library libraries[CV_CUDA_LIBRARIES];
} cv_cuda_report;

/* Works on OpenMP's current thread count. NULL only when out of memory; a missing library
 * shows as the back end's error. */
cv_backend *cv_cpu_open(void);

/* Starts GPU `ordinal`, loads what `needs` names and self-tests it; NULL, with the cause in the
 * report, if any of that fails. Takes some 0.3 s and may run on another thread than later calls. */
cv_backend *cv_cuda_open(int ordinal, unsigned needs, cv_cuda_report *report);

/* Checks the back end's arithmetic against direct float64 loops, and zeroes its counters. */
cv_status cv_self_test(cv_backend *backend, unsigned needs);

/* Frees the back end with everything still allocated on it. Accepts NULL. */
void cv_backend_close(cv_backend *backend);

/* Moves a host matrix to the back end and leaves `host` zeroed, also on failure. */
cv_status cv_matrix_upload(cv_backend *backend, cv_matrix *host, cv_matrix *resident);

/* The same for a host matrix that stays the caller's. The CPU works on it in place, so there it
 * must outlast the resident matrix and those that stages make from it. */
cv_status cv_matrix_copy_in(cv_backend *backend, const cv_matrix *host, cv_matrix *resident);

/* Copies a resident matrix into new host memory. */
cv_status cv_matrix_download(cv_backend *backend, const cv_matrix *resident, cv_matrix *host);

void cv_matrix_release(cv_backend *backend, cv_matrix *resident);

/* A digest of a resident matrix's shape, pattern and value bits, computed where it lies: equal
 * matrices give the same digest on every back end. */
uint64_t cv_matrix_digest(cv_backend *backend, const cv_matrix *resident);

/* That digest, from the sums of the terms of the values, the row offsets and the columns. */
uint64_t cv_fold_digest(int64_t rows, int64_t columns, const uint64_t parts[3]);
