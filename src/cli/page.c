#include "cli/page.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/counted.h"
#include "cli/messages.h"
#include "cli/process.h"

bool names_page(const char *path) {
    const char *ending = strrchr(path, '.');
    return ending && strcasecmp(ending, ".html") == 0;
}

/* A result file is the quickest to read. */
const char *result_behind_page(const cv_request *request) {
    const char *path = NULL;
    for (int i = 0; i < request->output_count; i++) {
        const cv_named_output *output = &request->outputs[i];
        if (output->holds == CV_RESULT_FILE || (output->holds == CV_WHOLE_DATASET && !path))
            path = output->path;
    }
    return path;
}

void publish_page(const char *result_path, cv_report_options options, cv_staged_file *file,
                  cv_error *error) {
    char *text = NULL;
    size_t size = 0;
    FILE *page = require_memory(open_memstream(&text, &size));
    options.warn = print_warning;
    cv_write_report(result_path, &options, page, error);
    const bool is_whole = !ferror(page);
    fclose(page);
    require_memory(is_whole ? text : NULL);
    const int cause = error->status ? 0 : cv_write_at(file->descriptor, 0, (int64_t)size, text);
    free(text);
    if (cause)
        cv_fail_writing(file->path, cause, error);
    if (!error->status && !cv_staged_sync(file, error) && !cv_staged_finish(file, error) &&
        !cv_staged_publish(file, error))
        PRINT_NOTE("wrote %s, %s", file->path, cv_binary_amount((int64_t)size).text);
}
