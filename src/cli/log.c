#include "cli/log.h"

#include "base/counted.h"
#include "cli/messages.h"
#include "cli/process.h"
#include "cli/progress.h"

static void log_input(CV_UNUSED void *meter, const char *name, const cv_input *input,
                      double seconds) {
    const cv_matrix *matrix = &input->matrix;
    const cv_count_text samples = cv_counted(input->part_count, "sample");
    if (input->part_count > 1 && strcmp(name, input->parts[0].path) == 0) /* there is no sheet */
        name = samples.text;
    char storage[64] = "dense";
    if (matrix->row_offsets || (input->reader && input->reader->row_offsets))
        snprintf(storage, sizeof storage, "%" PRId64 " stored values", matrix->stored);
    if (cv_lacks_matrix(input))
        snprintf(storage, sizeof storage, "results without their matrix");
    if (matrix->rows > 0)
        PRINT_NOTE("%s%s%s: %" PRId64 " observations x %" PRId64 " features, %s, %s in %.3f s",
                   name, input->dataset ? " " : "", input->dataset ? input->dataset : "",
                   matrix->rows, matrix->columns, storage, input->reader ? "opened" : "read",
                   seconds);
    if (*input->note)
        PRINT_NOTE("%s: %s", name, input->note);
}

static void log_device(CV_UNUSED void *meter, const cv_cuda_report *report, int ordinal,
                       double seconds) {
    if (report->reason)
        PRINT_NOTE("using the CPU, because %s", report->problem);
    else
        PRINT_NOTE("using cuda:%d, %s, ready in %.3f s", ordinal, report->gpus[ordinal].name,
                   seconds);
}

static void log_stage(CV_UNUSED void *meter, const cv_stage_summary *stage) {
    char manner[64] = "";
    if (stage->job_size)
        snprintf(manner, sizeof manner, ", %d of %d ranks", stage->ranks, stage->job_size);
    else if (stage->passes > 0)
        snprintf(manner, sizeof manner, ", in blocks (passes: %" PRId64 ")", stage->passes);
    PRINT_NOTE("%-10s %8.3f s on %s%s%s%s", stage->name, stage->seconds, stage->device, manner,
               *stage->outcome ? ": " : "", stage->outcome);
}

static void log_note(CV_UNUSED void *meter, const char *text) {
    PRINT_NOTE("%s", text);
}

static void log_warning(CV_UNUSED void *meter, const char *text) {
    print_warning(text);
}

static void end_at_once(CV_UNUSED void *meter, cv_error *error) {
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
                       .note = log_note,
                       .warning = log_warning,
                       .failing = end_at_once};
}
