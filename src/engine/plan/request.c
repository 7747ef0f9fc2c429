#include "engine/plan/request.h"

#include <ctype.h>
#include <omp.h>
#include <stdlib.h>
#include <strings.h>

#include "io/formats/result/result.h"

static void add_file(cv_request *request, cv_named_file file, cv_error *error) {
    if (!cv_grow(&request->files, &request->file_room, request->file_count + 1, sizeof file, error))
        request->files[request->file_count++] = file;
}

cv_status cv_request_init(cv_request *request, cv_error *error) {
    *request = (cv_request){.input.flag_prefix = "--",
                            .stream_descriptor = -1,
                            .threads = omp_get_num_procs(),
                            .index_base = 1};
    add_file(request, (cv_named_file){"INPUT", CV_OPTION_MATRIX, &request->input, .call = -1},
             error);
    return error->status;
}

void cv_request_free(cv_request *request) {
    free(request->calls);
    free(request->files);
    free(request->outputs);
    cv_arena_free(&request->arena);
}

/* --centers-file and --reference have the prefixes --centers- and --reference-. */
static void list_option_file(cv_request *request, const cv_option *option, int position,
                             cv_error *error) {
    cv_read_options *reading = cv_arena_alloc(&request->arena, 1, sizeof *reading);
    if (!reading)
        return;
    const char *suffix = strstr(option->name, "-file");
    const int stem = (int)(suffix ? (size_t)(suffix - option->name) : strlen(option->name));
    reading->flag_prefix = cv_arena_format(&request->arena, "%.*s-", stem, option->name);
    add_file(request,
             (cv_named_file){option->name,
                             cv_takes_matrix(option) ? CV_OPTION_MATRIX : option->kind, reading,
                             request->call_count - 1, .option = position},
             error);
}

/* Returns the latest call, or NULL after a failure or once the chain can no longer change. */
static cv_call *open_call(cv_request *request, cv_error *error) {
    if (request->is_planned || request->call_count == 0)
        cv_fail(error, CV_USAGE, "stages come before their options, and both before the run");
    return error->status ? NULL : &request->calls[request->call_count - 1];
}

cv_status cv_add_stage(cv_request *request, const cv_stage *stage, cv_error *error) {
    request->arena.error = error;
    if (!stage)
        return cv_fail(error, CV_USAGE, "there is no such stage; cv_stages lists them");
    if (error->status || cv_grow(&request->calls, &request->call_room, request->call_count + 1,
                                 sizeof(cv_call), error))
        return error->status;
    request->calls[request->call_count++] =
        (cv_call){stage, .group = stage->outputs ? stage->name : NULL};
    cv_call *call = open_call(request, error);
    for (int i = 0; call && stage->options[i].name; i++) {
        const cv_option *option = &stage->options[i];
        if (option->preset)
            cv_parse_value(option, option->preset, &call->values[i], error);
        if (cv_takes_matrix(option) || option->kind == CV_OPTION_ENTRIES ||
            option->kind == CV_OPTION_RESULT)
            list_option_file(request, option, i, error);
    }
    return error->status;
}

cv_status cv_set_option(cv_request *request, const char *name, const char *text, cv_error *error) {
    cv_call *call = open_call(request, error);
    if (!call)
        return error->status;
    const int option = cv_find_option(call->stage, name);
    if (option < 0)
        return cv_fail(error, CV_USAGE, "%s has no option %s", call->stage->name, name);
    call->values[option].given = true;
    return cv_parse_value(&call->stage->options[option], text ? text : "", &call->values[option],
                          error);
}

cv_status cv_set_group(cv_request *request, const char *group, cv_error *error) {
    bool is_plain = isalnum((unsigned char)*group);
    for (const char *c = group; *c; c++)
        is_plain = is_plain && (isalnum((unsigned char)*c) || strchr("_-.", *c));
    if (!is_plain || cv_result_reserves(group))
        return cv_fail(error, CV_USAGE, "--name is '%s'; use %s", group,
                       is_plain ? "a name that result files do not reserve"
                                : "a letter or digit, then letters, digits, '_', '-' or '.'");
    cv_call *call = open_call(request, error);
    if (call)
        call->group = group;
    return error->status;
}

cv_read_options *cv_reading_options(const cv_request *request, int option) {
    const cv_named_file *file = &request->files[request->file_count - 1];
    while (file->option != option)
        file--;
    return file->options;
}

cv_status cv_add_output(cv_request *request, const char *path, cv_error *error) {
    const char *ending = strrchr(path, '.');
    if (ending && strcasecmp(ending, ".html") == 0)
        return cv_fail(error, CV_USAGE,
                       "-o is '%s', but a page is made from a result; write -o NAME.h5, and then "
                       "run 'cudaverse report NAME.h5 -o FILE.html'",
                       path);
    cv_named_output output;
    if (!cv_name_output(path, &output, error) &&
        !cv_grow(&request->outputs, &request->output_room, request->output_count + 1, sizeof output,
                 error))
        request->outputs[request->output_count++] = output;
    request->prints_table |= strcmp(path, "-") == 0;
    return error->status;
}

bool cv_has_output(const cv_request *request, cv_output_content holds) {
    for (int i = 0; i < request->output_count; i++)
        if (request->outputs[i].holds == holds)
            return true;
    return false;
}

const char *cv_provenance_beside(const char *output, cv_arena *arena) {
    return cv_arena_format(arena, "%s.provenance.json", output);
}

bool cv_names_stdin(const char *path) {
    return path && (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdin") == 0 ||
                    strcmp(path, "/dev/fd/0") == 0);
}

const char *cv_input_name(const char *path) {
    return strcmp(path, "-") == 0 ? "standard input" : path;
}

bool cv_has_reading_flags(const cv_read_options *file) {
    return file->dataset || file->orientation != CV_ORIENTATION_UNSTATED ||
           file->header != CV_HEADER_UNSTATED || file->id_column != CV_ID_COLUMN_UNSTATED ||
           file->skipped_columns.count || file->decimal_mark || file->row_names ||
           file->column_names || file->feature_type;
}
