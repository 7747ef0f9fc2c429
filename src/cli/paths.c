#include "cli/paths.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "cli/calls.h"
#include "cli/outputs.h"
#include "cli/process.h"

char *true_path(const char *path) {
    char *found = realpath(path, NULL);
    if (found)
        return found;
    int end = (int)strlen(path);
    while (end > 0 && path[end - 1] == '/')
        end--;
    int start = end;
    while (start > 0 && path[start - 1] != '/')
        start--;
    if (end == 0 || (start == 0 && strcmp(path, ".") == 0))
        return format_text("%s", path);
    char *folder = start ? format_text("%.*s", start, path) : format_text(".");
    char *true_folder = true_path(folder);
    found = format_text("%s/%.*s", true_folder, end - start, path + start);
    free(true_folder);
    free(folder);
    return found;
}

/* Also true of the folder itself. */
static bool lies_in(const char *path, const char *folder) {
    char *inner = true_path(path);
    char *outer = true_path(folder);
    const bool inside = strcmp(inner, outer) == 0 || is_in_group(inner, outer, strlen(outer));
    free(inner);
    free(outer);
    return inside;
}

static cv_status check_folder(const cli_request *request, const char *folder, cv_error *error) {
    for (int i = 0; i < request->file_count; i++) {
        const cv_read_options *file = request->files[i].options;
        const char *const paths[] = {file->path, file->row_names, file->column_names};
        for (size_t k = 0; k < sizeof paths / sizeof *paths; k++)
            if (paths[k] && lies_in(names_stdin(paths[k]) ? "/dev/stdin" : paths[k], folder))
                return cv_fail(error, CV_USAGE,
                               "%s is both an input and an output, since %s would be replaced; "
                               "write to another folder",
                               paths[k], folder);
    }
    return CV_OK;
}

static cv_status check_file(const cli_request *request, const char *path, const char *name,
                            cv_error *error) {
    for (int i = 0; i < request->file_count; i++)
        if (cv_reads_file(request->files[i].options, path))
            return cv_fail(error, CV_USAGE,
                           "%s is both an input and an output; write to another file", name);
    return CV_OK;
}

static cv_status check_against_inputs(const cli_request *request, const named_output *output,
                                      cv_error *error) {
    struct stat facts;
    if (output->form == FORM_FOLDER)
        return check_folder(request, output->path, error);
    if (output->form == FORM_STDOUT) /* a terminal may be both */
        return stat("/dev/stdout", &facts) == 0 && S_ISREG(facts.st_mode)
                   ? check_file(request, "/dev/stdout", "standard output", error)
                   : CV_OK;
    /* An earlier provenance beside it is removed, wherever the new one goes. */
    char *beside = provenance_beside(output->path);
    check_file(request, output->path, output->path, error);
    check_file(request, beside, beside, error);
    free(beside);
    return error->status;
}

static cv_status check_apart(const char *a, const char *b, cv_error *error) {
    const bool a_in_b = lies_in(a, b);
    const bool b_in_a = lies_in(b, a);
    if (a_in_b && b_in_a)
        return cv_fail(error, CV_USAGE, "%s would be written twice; give each output its own name",
                       a);
    if (a_in_b || b_in_a)
        return cv_fail(error, CV_USAGE,
                       "%s lies in %s, which is replaced as a whole; put it somewhere else",
                       a_in_b ? a : b, a_in_b ? b : a);
    return CV_OK;
}

cv_status check_output_paths(const cli_request *request, cv_error *error) {
    const named_output *outputs = request->outputs.items;
    const char *provenance = request->provenance_path;
    for (int i = 0; i < request->outputs.count && !error->status; i++) {
        check_against_inputs(request, &outputs[i], error);
        for (int earlier = 0; earlier < i; earlier++)
            check_apart(outputs[i].path, outputs[earlier].path, error);
        if (provenance)
            check_apart(provenance, outputs[i].path, error);
    }
    if (provenance)
        check_file(request, provenance, provenance, error);
    return error->status;
}
