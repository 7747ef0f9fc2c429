/* Chooses the device. CUDA starts on a thread of its own while the input is read. */
#pragma once

#include <pthread.h>
#include <semaphore.h>

#include "cli/request.h"
#include "device/cuda.h"

typedef struct {
    const cli_request *request;
    unsigned needs;
    int ordinal; /* of the GPU */
    pthread_t thread;
    sem_t may_exit;
    cv_backend *backend;
    cv_cuda_report report;
    double startup_seconds;
} device_selection;

void begin_selection(const cli_request *request, device_selection *selection);

/* From here on, a GPU that is required but unusable ends the process without waiting for the input
 * to be read. Call it once every temporary file exists, so that all of them are removed. */
void allow_early_exit(device_selection *selection);

/* Waits for CUDA, and takes the CPU if there is none. */
void finish_selection(device_selection *selection);

void announce_selection(const device_selection *selection);

/* For a choice that led to this report, in the R package's terms. */
const char *selection_reason(device_choice choice, const cv_cuda_report *report);

cv_status refuse_cuda(const cv_cuda_report *report, cv_error *error);
