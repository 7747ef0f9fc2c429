#include "cli/selection.h"

#include <omp.h>

#include "base/clock.h"
#include "cli/messages.h"
#include "cli/process.h"
#include "methods/shared/self_test/self_test.h"

cv_status refuse_cuda(const cv_cuda_report *report, cv_error *error) {
    return cv_fail(error, CV_NO_CUDA, "CUDA is not ready: %s; %s, or use --device cpu",
                   report->problem, report->remedy);
}

/* The ranks on a node take its GPUs in turn. */
static int choose_gpu(const cli_request *request) {
    if (request->device.has_ordinal || request->local_rank == 0)
        return request->device.ordinal;
    const int count = cv_cuda_count();
    return count > 0 ? request->local_rank % count : 0;
}

static void *open_cuda(void *argument) {
    device_selection *selection = argument;
    device_choice choice = selection->request->device;
    omp_set_num_threads(selection->request->threads);
    double start = cv_seconds();
    selection->ordinal = choose_gpu(selection->request);
    selection->backend = cv_cuda_open(selection->ordinal, selection->needs, &selection->report);
    selection->startup_seconds = cv_seconds() - start;
    if (!selection->backend && choice.kind == DEVICE_CUDA) {
        cv_error error = {0};
        refuse_cuda(&selection->report, &error);
        sem_wait(&selection->may_exit);
        end_process(&error);
    }
    return NULL;
}

void begin_selection(const cli_request *request, device_selection *selection) {
    *selection = (device_selection){.request = request};
    for (int i = 0; i < request->call_count; i++)
        selection->needs |= request->calls[i].stage->needs;
    sem_init(&selection->may_exit, 0, 0);
    if (request->device.kind != DEVICE_CPU)
        selection->thread = start_thread(open_cuda, selection);
}

void allow_early_exit(device_selection *selection) {
    sem_post(&selection->may_exit);
}

void finish_selection(device_selection *selection) {
    if (selection->request->device.kind != DEVICE_CPU)
        pthread_join(selection->thread, NULL);
    if (!selection->backend)
        selection->backend = require_memory(cv_cpu_open());
    selection->backend->memory_limit = selection->request->memory_limit;
}

void announce_selection(const device_selection *selection) {
    const cli_request *request = selection->request;
    const cv_cuda_report *report = &selection->report;
    if (report->reason)
        print_note("using the CPU, because %s", report->problem);
    else if (request->device.kind != DEVICE_CPU)
        print_note("using cuda:%d, %s, ready in %.3f s", selection->ordinal,
                   report->gpus[selection->ordinal].name, selection->startup_seconds);
}

const char *selection_reason(device_choice choice, const cv_cuda_report *report) {
    if (choice.kind == DEVICE_CPU)
        return "explicit_cpu";
    if (report->reason)
        return report->reason;
    return choice.kind == DEVICE_CUDA ? "explicit_cuda" : "native_auto_eligible";
}
