/* The diagnostics command: what this machine can run, and what to do if CUDA is not ready. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/json.h"
#include "cli/process.h"
#include "cli/selection.h"
#include "device/memory.h"
#include "methods/shared/self_test/self_test.h"

static json_t *describe_gpus(const cv_cuda_report *report) {
    json_t *gpus = json_array();
    for (int i = 0; i < report->gpu_count && i < CV_MAX_GPUS; i++) {
        json_t *gpu = gpu_value(&report->gpus[i], i);
        int64_t free_bytes = report->gpus[i].free_bytes;
        put(gpu, "free_bytes", free_bytes < 0 ? json_null() : json_integer(free_bytes));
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
        put(entry, "version",
            library->loaded
                ? json_sprintf("%d.%d.%d", version / 10000, version / 100 % 100, version % 100)
                : json_null());
        json_array_append_new(libraries, entry);
    }
    return libraries;
}

static json_t *describe_summary(const cli_request *request, const cv_cuda_report *report) {
    if (request->device.kind == DEVICE_CPU)
        return json_string("Stages run on the CPU, as asked; CUDA was not tried.");
    char *text =
        report->reason
            ? format_text("Only the CPU is usable, because %s.", report->problem)
            : format_text("CUDA is ready on %s.", report->gpus[request->device.ordinal].name);
    json_t *summary = text_value(text);
    free(text);
    return summary;
}

static json_t *describe_machine(const cli_request *request, const cv_cuda_report *report,
                                bool cuda_is_ready, bool cpu_passed) {
    json_t *next_steps = json_array();
    if (report->reason)
        json_array_append_new(next_steps, text_value(report->remedy));
    const char *cuda_test = cuda_is_ready ? "passed" : "not_run";
    if (report->reason && strcmp(report->reason, "native_self_test_failed") == 0)
        cuda_test = "failed";

    json_t *root = json_object();
    put(root, "status", json_string(cuda_is_ready ? "cuda_ready" : "cpu_only"));
    put(root, "summary", describe_summary(request, report));
    put(root, "next_steps", next_steps);
    put(root, "version", json_string(CV_VERSION));
    put(root, "selected_device", json_string(cuda_is_ready ? "cuda" : "cpu"));
    put(root, "reason", json_string(selection_reason(request->device, report)));
    put(root, "cuda_available", json_boolean(cuda_is_ready));
    put(root, "cuda_device_count", json_integer(report->gpu_count));
    put(root, "detection_error", text_value(report->reason ? report->problem : NULL));
    put(root, "driver_version", cuda_version_value(report->driver_version));
    put(root, "runtime_version", cuda_version_value(report->runtime_version));
    put(root, "gpus", describe_gpus(report));
    put(root, "libraries", describe_libraries(report));
    put(root, "self_test",
        json_pack("{s:s, s:s}", "cpu", cpu_passed ? "passed" : "failed", "cuda", cuda_test));
    put(root, "threads", json_integer(request->threads));
    put(root, "host_bytes", json_integer(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)));
    return root;
}

static cv_status run_diagnostics(const cli_request *request, cv_error *error) {
    cv_cuda_report report = {0};
    cv_backend *cuda = NULL;
    if (request->device.kind != DEVICE_CPU)
        cuda = cv_cuda_open(request->device.ordinal, CV_NEEDS_EVERYTHING, &report);
    cv_backend *cpu = require_memory(cv_cpu_open());
    cv_status cpu_status = cv_self_test(cpu, CV_NEEDS_EVERYTHING);

    json_t *machine = describe_machine(request, &report, cuda != NULL, cpu_status == CV_OK);
    if (request->json)
        print_json(machine);
    else
        print_fields(machine);
    if (!cuda && request->device.kind == DEVICE_CUDA)
        refuse_cuda(&report, error);
    if (cpu_status != CV_OK)
        cv_fail(error, cpu_status, "the CPU's self-test failed: %s", cpu->error.message);
    json_decref(machine);
    cv_backend_close(cpu);
    cv_backend_close(cuda);
    return error->status;
}

const cli_command diagnostics_command = {
    .name = "diagnostics",
    .summary = "check the driver, the GPUs and the libraries",
    .description =
        "Starts CUDA, loads its libraries and tests the arithmetic of the GPU and the CPU.\n"
        "Prints what it found and what to do next. With --device cuda, the exit status\n"
        "is 3 unless the GPU is ready.",
    .scope = FOR_DIAGNOSTICS,
    .run = run_diagnostics,
};
