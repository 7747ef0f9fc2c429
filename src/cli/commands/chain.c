/* The main command: a chain of stages. */
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/command_line.h"
#include "cli/messages.h"
#include "cli/page.h"
#include "cli/process.h"
#include "engine/plan/output_paths.h"
#include "io/atomic/locks.h"
#include "report/shell_line.h"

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

static void announce_recipe(const command_line *line) {
    if (line->note)
        PRINT_NOTE("%s", line->note);
    for (int i = 0; i < line->warnings.count; i++)
        print_warning(line->warnings.items[i]);
}

static cv_status print_expansion(char *const *words, cv_error *error) {
    cv_text_buffer text = {0};
    for (; *words; words++)
        cv_put_shell_word(&text, *words);
    puts(require_memory(text.failed ? NULL : text.bytes));
    free(text.bytes);
    return error->status;
}

/* No other run replaces the result meanwhile, so the last page is always that of the last result.
 */
static void add_page(const char *result, cv_staged_file *page, cv_error *error) {
    char path[PATH_MAX];
    cv_name_lock lock = {.target = realpath(result, path) ? path : result};
    if (!cv_lock_names(&lock, 1, CV_LOCK_PATIENCE, error))
        publish_page(result, (cv_report_options){0}, page, error);
    cv_unlock_names(&lock, 1);
}

cv_status run_chain(const command_line *line, cv_error *error) {
    cv_request *request = line->request;
    if (cv_writes_outputs(request))
        announce_recipe(line);
    if (line->is_dry_run)
        return print_expansion(request->expansion, error);
    const bool draws_page = line->page_path && cv_writes_outputs(request);
    cv_staged_file page = {0};
    cv_run *run = NULL;
    request->stream_descriptor = STDOUT_FILENO;
    const double start = cv_seconds();
    if (draws_page && !cv_check_further_output(request, line->page_path, error))
        cv_staged_create(line->page_path, &page, error);
    if (!error->status && !cv_run_request(request, &run, error) && draws_page)
        add_page(result_behind_page(request), &page, error);
    cv_staged_discard(&page);
    if (!error->status && cv_writes_outputs(request))
        announce_end(request, run, cv_seconds() - start);
    if (!CV_FULL_TEARDOWN || (request->team && error->status))
        end_process(error);
    cv_run_free(run);
    return error->status;
}
