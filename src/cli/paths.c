#include "cli/paths.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/process.h"

static bool same_inode(const char *a, const char *b) {
    struct stat first;
    struct stat second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

/* Also for files that do not exist yet, however their folders are spelled. */
static bool same_destination(const char *a, const char *b) {
    if (strcmp(basename(a), basename(b)) != 0)
        return false;
    char *a_folder = format_text("%.*s.", (int)(basename(a) - a), a);
    char *b_folder = format_text("%.*s.", (int)(basename(b) - b), b);
    bool same = same_inode(a_folder, b_folder);
    free(a_folder);
    free(b_folder);
    return same;
}

static bool is_input(const cli_request *request, const char *path) {
    const char *input = request->input.path;
    bool found = same_inode(path, strcmp(input, "-") == 0 ? "/dev/stdin" : input);
    for (const stage_call *call = request->calls; call < request->calls + request->call_count;
         call++)
        for (int i = 0; i < CV_MAX_OPTIONS; i++)
            found = found || (call->files[i].path && same_inode(path, call->files[i].path));
    return found;
}

cv_status check_output_paths(const cli_request *request, cv_error *error) {
    const path_list *outputs = &request->outputs;
    for (int i = 0; i <= outputs->count; i++) {
        const char *path = i < outputs->count ? outputs->paths[i] : request->provenance_path;
        if (is_input(request, path))
            return cv_fail(error, CV_USAGE,
                           "%s is both an input and an output; write to another file", path);
        for (int earlier = 0; earlier < i; earlier++)
            if (same_destination(path, outputs->paths[earlier]))
                return cv_fail(error, CV_USAGE,
                               "%s would be written twice; give each output its own name", path);
    }
    return CV_OK;
}
