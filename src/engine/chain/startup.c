#include "engine/chain/startup.h"

#include <omp.h>

#include "base/clock.h"
#include "methods/shared/self_test/self_test.h"

cv_status cv_refuse_cuda(const cv_cuda_report *report, cv_error *error) {
    return cv_fail(error, CV_NO_CUDA, "CUDA is not ready: %s; %s, or use --device cpu",
                   report->problem, report->remedy);
}

/* The ranks on a node take its GPUs in turn. */
static int choose_gpu(const cv_request *request) {
    if (request->device.has_ordinal || request->local_rank == 0)
        return request->device.ordinal;
    const int count = cv_cuda_count();
    return count > 0 ? request->local_rank % count : 0;
}

static void *open_cuda(void *argument) {
    cv_startup *startup = argument;
    const cv_request *request = startup->request;
    unsigned needs = 0;
    for (int i = 0; i < request->call_count; i++)
        needs |= request->calls[i].stage->needs;
    omp_set_num_threads(request->threads);
    const double start = cv_seconds();
    startup->ordinal = choose_gpu(request);
    startup->backend = cv_cuda_open(startup->ordinal, needs, &startup->report);
    for (int i = 0; startup->backend && i < request->call_count; i++)
        cv_cuda_preload(request->calls[i].stage->name);
    startup->seconds = cv_seconds() - start;
    if (!startup->backend && request->device.kind == CV_DEVICE_CUDA) {
        cv_error error = {0};
        cv_refuse_cuda(&startup->report, &error);
        cv_wait_for(&startup->may_report);
        CV_NOTIFY(&request->events, failing, &error);
    }
    return NULL;
}

void cv_begin_startup(const cv_request *request, cv_startup *startup, cv_error *error) {
    *startup = (cv_startup){.request = request};
    sem_init(&startup->may_report, 0, 0);
    startup->has_thread = request->device.kind != CV_DEVICE_CPU &&
                          !cv_start_thread(&startup->thread, open_cuda, startup, error);
}

cv_backend *cv_finish_startup(cv_startup *startup, cv_error *error) {
    if (startup->has_thread)
        pthread_join(startup->thread, NULL);
    if (!startup->backend && startup->request->device.kind == CV_DEVICE_CUDA)
        cv_refuse_cuda(&startup->report, error);
    else if (!startup->backend)
        startup->backend = cv_cpu_open(error);
    if (startup->backend)
        startup->backend->memory_limit = startup->request->memory_limit;
    return startup->backend;
}

const char *cv_selection_reason(cv_device_choice choice, const cv_cuda_report *report) {
    if (choice.kind == CV_DEVICE_CPU)
        return "explicit_cpu";
    if (report->reason)
        return report->reason;
    return choice.kind == CV_DEVICE_CUDA ? "explicit_cuda" : "native_auto_eligible";
}

json_t *cv_json_gpu(const cv_gpu *gpu, int ordinal) {
    return json_pack("{s:i, s:o, s:o, s:I}", "ordinal", ordinal, "name", cv_json_text(gpu->name),
                     "compute_capability", json_sprintf("%d.%d", gpu->major, gpu->minor),
                     "total_bytes", (json_int_t)gpu->total_bytes);
}

/* CUDA's major * 1000 + minor * 10 as "13.0", and 0 as null. */
static json_t *describe_version(int version) {
    return version ? json_sprintf("%d.%d", version / 1000, version % 1000 / 10) : json_null();
}

void cv_put_cuda_versions(json_t *object, const cv_cuda_report *report) {
    cv_json_put(object, "driver_version", describe_version(report->driver_version));
    cv_json_put(object, "runtime_version", describe_version(report->runtime_version));
}
