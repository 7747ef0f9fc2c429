/* Checks that the files that a result was made from are as they were. */
#include "engine/chain/find_inputs.h"
#include "engine/verify/state.h"

static void report_input(cv_verification *check, const char *role, const char *path,
                         cv_found_input found) {
    static const char *const states[] = {"missing", "stream", "changed", "same"};
    const char *remark = cv_input_problem(found, &check->arena);
    if (remark)
        cv_add_problem(check, remark);
    else
        remark = cv_arena_format(&check->arena, "found at %s", found.path);
    json_array_append_new(
        json_object_get(check->report, "inputs"),
        json_pack("{s:s, s:o, s:s, s:o, s:o}", "role", role, "path", cv_json_text(path), "status",
                  states[found.state], "found",
                  cv_json_text(found.state >= CV_INPUT_CHANGED ? found.path : NULL), "remark",
                  cv_json_text(remark)));
}

bool cv_find_inputs(cv_verification *check, cv_error *error) {
    const char *result = check->settings->input.path;
    const cv_input_search search = {
        result, cv_where_written(result, check->provenance, &check->request, &check->arena),
        check->provenance, check->settings->inputs_folder, &check->arena};
    bool all_same = true;
    for (int i = 0; i < check->request.file_count && !error->status; i++) {
        const cv_named_file *file = &check->request.files[i];
        const char *path = file->options->path;
        cv_input contents = {0};
        const cv_found_input found = cv_find_input(&search, file, i, &contents);
        cv_input_free(&contents);
        if (!error->status)
            report_input(check, file->role, path, found);
        all_same &= found.state == CV_INPUT_SAME;
    }
    return all_same && !error->status;
}
