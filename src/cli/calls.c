#include "cli/calls.h"

#include "cli/process.h"
#include "cli/reading_flags.h"

bool names_stdin(const char *path) {
    return path && (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdin") == 0 ||
                    strcmp(path, "/dev/fd/0") == 0);
}

bool is_given(const stage_call *call, const char *option) {
    for (int i = 0; call->stage->options[i].name; i++)
        if (strcmp(call->stage->options[i].name, option) == 0)
            return call->values[i].given;
    return false;
}

const cv_array *find_array(const cv_array *arrays, int count, const char *group,
                           const char *member) {
    const size_t length = strlen(group);
    for (int i = 0; i < count; i++) {
        const char *path = arrays[i].path;
        if (*member ? is_in_group(path, group, length) && strcmp(path + length + 1, member) == 0
                    : strcmp(path, group) == 0)
            return &arrays[i];
    }
    return NULL;
}

static cv_status list_files(cli_request *request, int position, cv_error *error) {
    stage_call *call = &request->calls[position];
    const cv_option *options = call->stage->options;
    for (int i = 0; options[i].name; i++) {
        cv_read_options *file = &call->files[i];
        const cv_option_kind kind = options[i].kind;
        file->path = call->values[i].path;
        if (file->path)
            request->files[request->file_count++] =
                (named_file){options[i].name, kind == CV_OPTION_OPERAND ? CV_OPTION_MATRIX : kind,
                             file, position, .option = i};
        else if (has_reading_flags(file))
            return cv_fail(error, CV_USAGE, "%s is told how to read a file it lacks; add %s FILE",
                           call->stage->name, options[i].name);
    }
    return CV_OK;
}

static cv_status check_order(const cli_request *request, const stage_call *call, cv_error *error) {
    const char *name = call->stage->name;
    for (const stage_call *earlier = request->calls; earlier < call; earlier++) {
        if (call->group && earlier->group && strcmp(call->group, earlier->group) == 0)
            return cv_fail(error, CV_USAGE,
                           "two stages would write /%s; give the later %s its own --name GROUP",
                           call->group, name);
        if (earlier->stage->describes_rows && changes_rows(call))
            return cv_fail(error, CV_USAGE,
                           "%s changes the rows that the results of %s describe; put %s first",
                           name, earlier->stage->name, name);
    }
    return CV_OK;
}

static cv_status check_stdin(const cli_request *request, cv_error *error) {
    int readers = 0;
    for (int i = 0; i < request->file_count; i++) {
        const cv_read_options *file = request->files[i].options;
        readers += names_stdin(file->path) + names_stdin(file->row_names) +
                   names_stdin(file->column_names);
    }
    if (readers > 0 && request->wants_ranks)
        return cv_fail(error, CV_USAGE,
                       "with --mpi every rank reads the input, so it cannot be standard input; "
                       "save it to a file");
    if (readers > 1)
        return cv_fail(error, CV_USAGE,
                       "standard input is named %d times but can be read once; save the others to "
                       "files",
                       readers);
    return CV_OK;
}

static bool needs_only_findings(const cli_request *request) {
    for (int i = 0; i < request->call_count; i++) {
        const cv_stage *stage = request->calls[i].stage;
        if (stage != &cv_graph_stage && !(stage->uses & CV_USES_GRAPH))
            return false;
    }
    return !has_reading_flags(&request->input);
}

cv_status check_calls(cli_request *request, cv_error *error) {
    request->files =
        allocate_zeroed((1 + (size_t)request->call_count * CV_MAX_OPTIONS) * sizeof(named_file));
    request->files[request->file_count++] =
        (named_file){"INPUT", CV_OPTION_MATRIX, &request->input, .call = -1,
                     .may_lack_matrix = needs_only_findings(request)};
    for (int i = 0; i < request->call_count; i++) {
        const stage_call *call = &request->calls[i];
        if (list_files(request, i, error) ||
            (call->stage->check && call->stage->check(call->values, error)) ||
            check_order(request, call, error))
            return error->status;
    }
    return check_stdin(request, error);
}
