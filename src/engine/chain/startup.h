/* Opens the device that a request asks for. CUDA takes some 0.3 s to start, so it does that on a
 * thread of its own while the input is read. */
#pragma once

#include "base/threads.h"
#include "engine/plan/request.h"

typedef struct {
    const cv_request *request;
    int ordinal; /* of the GPU */
    pthread_t thread;
    bool has_thread;
    /* Post this before cv_finish_startup, once every temporary file exists. It lets the thread send
     * the `failing` event, on which the program may remove those files and end. */
    sem_t may_report;
    cv_backend *backend;
    cv_cuda_report report;
    double seconds;
} cv_startup;

void cv_begin_startup(const cv_request *request, cv_startup *startup, cv_error *error);

/* Waits for CUDA, and opens the CPU if that may serve. The caller closes what it returns. */
cv_backend *cv_finish_startup(cv_startup *startup, cv_error *error);

cv_status cv_refuse_cuda(const cv_cuda_report *report, cv_error *error);

/* For JSON, in the R package's terms: why a choice that led to this report got its device. */
const char *cv_selection_reason(cv_device_choice choice, const cv_cuda_report *report);
json_t *cv_json_gpu(const cv_gpu *gpu, int ordinal);

/* Adds the versions of the driver and the runtime to a JSON object. */
void cv_put_cuda_versions(json_t *object, const cv_cuda_report *report);
