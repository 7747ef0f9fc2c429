/* Checks the stages of a command line against each other, and lists the files that they read. */
#pragma once

#include <string.h>

#include "cli/request.h"

cv_status check_calls(cli_request *request, cv_error *error);

static inline bool changes_rows(const stage_call *call) {
    return call->stage->changes_rows && call->stage->changes_rows(call->values);
}

/* Unlike convert, which only has the matrix written. */
static inline bool alters_matrix(const cv_stage *stage) {
    return stage->replaces_matrix && stage != &cv_convert_stage;
}

/* False also if the stage has no such option. */
bool is_given(const stage_call *call, const char *option);

static inline bool is_stage(const stage_call *call, const char *name) {
    return strcmp(call->stage->name, name) == 0;
}

/* Whether the array at `path` lies in the group, of whose name `length` bytes count. */
static inline bool is_in_group(const char *path, const char *group, size_t length) {
    return strncmp(path, group, length) == 0 && path[length] == '/';
}

/* NULL if there is none. An empty `member` names the array that is the group itself. */
const cv_array *find_array(const cv_array *arrays, int count, const char *group,
                           const char *member);

bool names_stdin(const char *path);

static inline const char *display_name(const char *path) {
    return strcmp(path, "-") == 0 ? "standard input" : path;
}
