/* The main command: a chain of stages. */
#include <unistd.h>

#include "base/clock.h"
#include "cli/command_line.h"
#include "cli/messages.h"
#include "cli/process.h"

static void announce_end(const cv_request *request, const cv_run *run, double seconds) {
    char gpu[64] = "";
    if (cv_run_peak_gpu_bytes(run) >= 0)
        snprintf(gpu, sizeof gpu, ", %s on the GPU",
                 cv_binary_amount(cv_run_peak_gpu_bytes(run)).text);
    PRINT_NOTE("wrote %s%s; %.3f s in all; peak memory %s on the host%s",
               request->outputs->is_stdout ? "standard output" : request->outputs->path,
               request->output_count > 1 ? " and the other outputs" : "", seconds,
               cv_binary_amount(cv_peak_host_bytes()).text, gpu);
}

cv_status run_chain(const command_line *line, cv_error *error) {
    cv_request *request = line->request;
    cv_run *run = NULL;
    request->stream_descriptor = STDOUT_FILENO;
    const double start = cv_seconds();
    if (!cv_run_request(request, &run, error) && cv_writes_outputs(request))
        announce_end(request, run, cv_seconds() - start);
    if (!CV_FULL_TEARDOWN || (request->team && error->status))
        end_process(error);
    cv_run_free(run);
    return error->status;
}
