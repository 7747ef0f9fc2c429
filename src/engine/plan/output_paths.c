#include "engine/plan/output_paths.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>

const char *cv_true_path(const char *path, cv_arena *arena) {
    char found[PATH_MAX];
    if (realpath(path, found))
        return cv_arena_format(arena, "%s", found);
    int end = (int)strlen(path);
    while (end > 0 && path[end - 1] == '/')
        end--;
    int start = end;
    while (start > 0 && path[start - 1] != '/')
        start--;
    if (end == 0 || (start == 0 && strcmp(path, ".") == 0))
        return path;
    const char *folder = start ? cv_arena_format(arena, "%.*s", start, path) : ".";
    return cv_arena_format(arena, "%s/%.*s", cv_true_path(folder, arena), end - start,
                           path + start);
}

/* Also true of the folder itself. */
static bool lies_in(const char *path, const char *folder, cv_arena *arena) {
    return cv_is_in_group(cv_true_path(path, arena), cv_true_path(folder, arena));
}

static void check_folder(const cv_request *request, const char *folder, cv_arena *arena) {
    for (int i = 0; i < request->file_count; i++) {
        const cv_read_options *file = request->files[i].options;
        const char *const paths[] = {file->path, file->row_names, file->column_names};
        for (size_t k = 0; k < sizeof paths / sizeof *paths; k++)
            if (paths[k] &&
                lies_in(cv_names_stdin(paths[k]) ? "/dev/stdin" : paths[k], folder, arena))
                cv_fail(arena->error, CV_USAGE,
                        "%s is both an input and an output, since %s would be replaced; write to "
                        "another folder",
                        paths[k], folder);
    }
}

static void check_file(const cv_request *request, const char *path, const char *name,
                       cv_error *error) {
    for (int i = 0; i < request->file_count; i++)
        if (cv_reads_file(request->files[i].options, path))
            cv_fail(error, CV_USAGE, "%s is both an input and an output; write to another file",
                    name);
}

static void check_against_inputs(const cv_request *request, const cv_named_output *output,
                                 cv_arena *arena) {
    struct stat facts;
    if (output->holds == CV_ALL_TABLES) {
        check_folder(request, output->path, arena);
    } else if (!output->is_stdout) {
        /* An earlier provenance beside it is removed, wherever the new one goes. */
        const char *beside = cv_provenance_beside(output->path, arena);
        check_file(request, output->path, output->path, arena->error);
        check_file(request, beside, beside, arena->error);
    } else if (stat("/dev/stdout", &facts) == 0 && S_ISREG(facts.st_mode)) {
        /* Only a regular file matters, since a terminal may rightly be both. */
        check_file(request, "/dev/stdout", "standard output", arena->error);
    }
}

static void check_apart(const char *a, const char *b, cv_arena *arena) {
    const bool a_in_b = lies_in(a, b, arena);
    const bool b_in_a = lies_in(b, a, arena);
    if (a_in_b && b_in_a)
        cv_fail(arena->error, CV_USAGE, "%s would be written twice; give each output its own name",
                a);
    else if (a_in_b || b_in_a)
        cv_fail(arena->error, CV_USAGE,
                "%s lies in %s, which is replaced as a whole; put it somewhere else",
                a_in_b ? a : b, a_in_b ? b : a);
}

cv_status cv_check_output_paths(const cv_request *request, cv_error *error) {
    cv_arena arena = {.error = error};
    const cv_named_output *outputs = request->outputs;
    const char *provenance = request->provenance_path;
    for (int i = 0; i < request->output_count && !error->status; i++) {
        check_against_inputs(request, &outputs[i], &arena);
        for (int earlier = 0; earlier < i; earlier++)
            check_apart(outputs[i].path, outputs[earlier].path, &arena);
        if (provenance)
            check_apart(provenance, outputs[i].path, &arena);
    }
    if (provenance)
        check_file(request, provenance, provenance, error);
    cv_arena_free(&arena);
    return error->status;
}
