/* Finding and starting a GPU (in kernels/device/start.cu), or saying why there is none. */
#pragma once

#include "device/backend.h"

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

/* The number of visible GPUs, without starting one; 0 if there is no driver. */
int cv_cuda_count(void);

/* Loads the kernels in kernels/FOLDER now. Otherwise each file adds 0.2 ms to its first use. */
void cv_cuda_preload(const char *folder);

/* Starts GPU `ordinal` and loads the libraries that `needs` names. The report must start zeroed. */
cv_backend *cv_cuda_start(int ordinal, unsigned needs, cv_cuda_report *report);

/* Records in the report why CUDA is not usable, and returns NULL. */
cv_backend *cv_cuda_refuse(cv_cuda_report *report, const char *reason, const char *remedy,
                           const char *problem_format, ...) __attribute__((format(printf, 4, 5)));
