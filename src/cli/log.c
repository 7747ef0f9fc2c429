#include "cli/log.h"

#include "cli/messages.h"
#include "cli/process.h"
#include "cli/progress.h"

static void log_input(void *meter, const char *name, const cv_input *input, double seconds) {
    (void)meter;
    const cv_matrix *matrix = &input->matrix;
    char storage[64] = "dense";
    if (matrix->row_offsets || (input->reader && input->reader->row_offsets))
        snprintf(storage, sizeof storage, "%" PRId64 " stored values", matrix->stored);
    if (cv_lacks_matrix(input))
        snprintf(storage, sizeof storage, "results without their matrix");
    if (matrix->rows > 0)
        print_note("%s%s%s: %" PRId64 " observations x %" PRId64 " features, %s, read in %.3f s",
                   name, input->dataset ? " " : "", input->dataset ? input->dataset : "",
                   matrix->rows, matrix->columns, storage, seconds);
    if (input->reader)
        print_note("%s: stays on disk, and is read by blocks of rows", name);
    if (*input->note)
        print_note("%s: %s", name, input->note);
}

static void log_device(void *meter, const cv_cuda_report *report, int ordinal, double seconds) {
    (void)meter;
    if (report->reason)
        print_note("using the CPU, because %s", report->problem);
    else
        print_note("using cuda:%d, %s, ready in %.3f s", ordinal, report->gpus[ordinal].name,
                   seconds);
}

static void log_stage(void *meter, const cv_stage_summary *stage) {
    (void)meter;
    char manner[64] = "";
    if (stage->job_size)
        snprintf(manner, sizeof manner, ", %d of %d ranks", stage->ranks, stage->job_size);
    else if (stage->passes > 0)
        snprintf(manner, sizeof manner, ", in blocks (passes: %" PRId64 ")", stage->passes);
    print_note("%-10s %8.3f s on %s%s", stage->name, stage->seconds, stage->device, manner);
}

static void log_warning(void *meter, const char *text) {
    (void)meter;
    print_warning("%s", text);
}

static void end_at_once(void *meter, cv_error *error) {
    (void)meter;
    end_process(error);
}

cv_events log_events(bool quiet) {
    static progress_meter meter;
    return (cv_events){.context = &meter,
                       .input_read = log_input,
                       .device_chosen = log_device,
                       .stage_started = start_meter,
                       .progress = quiet ? NULL : show_progress,
                       .stage_finished = log_stage,
                       .warning = log_warning,
                       .failing = end_at_once};
}
