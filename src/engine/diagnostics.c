/* What this machine can run, and what to do if CUDA is not ready. */
#include "engine/run.h"

#include <unistd.h>

#include "device/memory.h"
#include "engine/chain/startup.h"
#include "methods/shared/self_test/self_test.h"

static json_t *describe_gpus(const cv_cuda_report *report) {
    json_t *gpus = json_array();
    for (int i = 0; i < report->gpu_count && i < CV_MAX_GPUS; i++) {
        json_t *gpu = cv_json_gpu(&report->gpus[i], i);
        int64_t free_bytes = report->gpus[i].free_bytes;
        cv_json_put(gpu, "free_bytes", free_bytes < 0 ? json_null() : json_integer(free_bytes));
        json_array_append_new(gpus, gpu);
    }
    return gpus;
}

static json_t *describe_libraries(const cv_cuda_report *report) {
    json_t *libraries = json_array();
    for (int i = 0; i < CV_CUDA_LIBRARIES && report->libraries[i].name; i++) {
        const cv_library *library = &report->libraries[i];
        int version = library->version;
        json_t *entry = json_pack("{s:s, s:b}", "name", library->name, "loaded", library->loaded);
        cv_json_put(entry, "version",
                    library->loaded ? json_sprintf("%d.%d.%d", version / 10000, version / 100 % 100,
                                                   version % 100)
                                    : json_null());
        json_array_append_new(libraries, entry);
    }
    return libraries;
}

static json_t *describe_summary(const cv_request *request, const cv_cuda_report *report) {
    if (request->device.kind == CV_DEVICE_CPU)
        return json_string("Stages run on the CPU, as asked; CUDA was not tried.");
    char text[sizeof report->problem + 64];
    if (report->reason)
        snprintf(text, sizeof text, "Only the CPU is usable, because %s.", report->problem);
    else
        snprintf(text, sizeof text, "CUDA is ready on %s.",
                 report->gpus[request->device.ordinal].name);
    return cv_json_text(text);
}

static json_t *describe_machine(const cv_request *request, const cv_cuda_report *report,
                                bool cuda_is_ready, bool cpu_passed) {
    json_t *next_steps = json_array();
    if (report->reason)
        json_array_append_new(next_steps, cv_json_text(report->remedy));
    const char *cuda_test = cuda_is_ready ? "passed" : "not_run";
    if (report->reason && strcmp(report->reason, "native_self_test_failed") == 0)
        cuda_test = "failed";

    json_t *root = json_object();
    cv_json_put(root, "status", json_string(cuda_is_ready ? "cuda_ready" : "cpu_only"));
    cv_json_put(root, "summary", describe_summary(request, report));
    cv_json_put(root, "next_steps", next_steps);
    cv_json_put(root, "version", json_string(CV_VERSION));
    cv_json_put(root, "selected_device", json_string(cuda_is_ready ? "cuda" : "cpu"));
    cv_json_put(root, "reason", json_string(cv_selection_reason(request->device, report)));
    cv_json_put(root, "cuda_available", json_boolean(cuda_is_ready));
    cv_json_put(root, "cuda_device_count", json_integer(report->gpu_count));
    cv_json_put(root, "detection_error", cv_json_text(report->reason ? report->problem : NULL));
    cv_put_cuda_versions(root, report);
    cv_json_put(root, "gpus", describe_gpus(report));
    cv_json_put(root, "libraries", describe_libraries(report));
    cv_json_put(
        root, "self_test",
        json_pack("{s:s, s:s}", "cpu", cpu_passed ? "passed" : "failed", "cuda", cuda_test));
    cv_json_put(root, "threads", json_integer(request->threads));
    cv_json_put(root, "host_bytes", json_integer(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)));
    return root;
}

json_t *cv_diagnose(const cv_request *request, cv_error *error) {
    cv_cuda_report report = {0};
    cv_backend *cuda = NULL;
    if (request->device.kind != CV_DEVICE_CPU)
        cuda = cv_cuda_open(request->device.ordinal, CV_NEEDS_EVERYTHING, &report);
    cv_backend *cpu = cv_cpu_open(error);
    if (!cpu) {
        cv_backend_close(cuda);
        return NULL;
    }
    cv_status cpu_status = cv_self_test(cpu, CV_NEEDS_EVERYTHING);

    json_t *machine = describe_machine(request, &report, cuda != NULL, cpu_status == CV_OK);
    if (!cuda && request->device.kind == CV_DEVICE_CUDA)
        cv_refuse_cuda(&report, error);
    if (cpu_status != CV_OK)
        cv_fail(error, cpu_status, "the CPU's self-test failed: %s", cpu->error.message);
    cv_backend_close(cpu);
    cv_backend_close(cuda);
    return machine;
}
