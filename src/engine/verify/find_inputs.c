/* Finds the files that a result was made from, which may have moved with it. */
#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "engine/chain/inputs.h"
#include "engine/plan/output_paths.h"
#include "engine/verify/state.h"

enum {
    PATHS_PER_FILE = 3 /* the file, and its two files of names */
};

/* A folder to resolve relative paths in, or to look for a file's bare name in. */
typedef struct {
    const char *folder;
    bool takes_bare_name;
} search_place;

typedef enum {
    INPUT_MISSING,
    INPUT_STREAM,
    INPUT_CHANGED,
    INPUT_SAME,
} input_state;

static const char *parent_of(cv_verification *check, const char *path) {
    const char *last = strrchr(path, '/');
    return cv_arena_format(&check->arena, "%.*s", last ? (int)(last - path) : 0, path);
}

/* The working directory, had it moved along with the result. */
static const char *climb_from_output(cv_verification *check, const char *folder) {
    const cv_named_output *output = check->request.outputs;
    while (output + 1 < check->request.outputs + check->request.output_count &&
           output->holds != CV_RESULT_FILE)
        output++;
    for (const char *part = output->path, *slash = NULL;
         *output->path != '/' && (slash = strchr(part, '/')); part = slash + 1)
        if (slash > part && strncmp(part, "./", 2) != 0)
            folder = parent_of(check, folder);
    return folder;
}

static bool names_descriptor(const char *path) {
    return cv_names_stdin(path) || strncmp(path, "/dev/fd/", strlen("/dev/fd/")) == 0 ||
           strncmp(path, "/proc/self/fd/", strlen("/proc/self/fd/")) == 0;
}

static bool holds_only_files(const char *folder) {
    DIR *listing = opendir(folder);
    bool is_safe = listing;
    struct stat facts;
    for (const struct dirent *entry = NULL; is_safe && (entry = readdir(listing));)
        is_safe = fstatat(dirfd(listing), entry->d_name, &facts, 0) != 0 ||
                  S_ISREG(facts.st_mode) || S_ISDIR(facts.st_mode);
    if (listing)
        closedir(listing);
    return is_safe;
}

/* Pipes and devices are never opened: they could block, or give their bytes to us alone. */
static input_state look_at(const char *path) {
    struct stat facts;
    if (stat(path, &facts) != 0)
        return INPUT_MISSING;
    return S_ISREG(facts.st_mode) || (S_ISDIR(facts.st_mode) && holds_only_files(path))
               ? INPUT_SAME
               : INPUT_STREAM;
}

static const char *resolve(cv_verification *check, const search_place *place, const char *path) {
    const char *slash = strrchr(path, '/');
    if (place->takes_bare_name && slash && slash[1])
        path = slash + 1;
    return *path == '/' ? path : cv_arena_format(&check->arena, "%s/%s", place->folder, path);
}

static input_state compare_file(const cv_named_file *file, const json_t *recorded,
                                cv_error *error) {
    cv_input contents = {0};
    cv_error refusal = {0};
    cv_read_named_file(file, &contents, &refusal);
    json_t *checksum = cv_json_checksum(contents.checksum);
    const bool is_same = !refusal.status &&
                         json_equal(checksum, json_object_get(recorded, "checksum")) &&
                         contents.bytes == json_integer_value(json_object_get(recorded, "bytes"));
    if (refusal.status == CV_NO_MEMORY)
        *error = refusal;
    json_decref(checksum);
    cv_input_free(&contents);
    return is_same ? INPUT_SAME : INPUT_CHANGED;
}

/* Files of names are listed after all others. */
static input_state compare_names(const cv_verification *check, const char *recorded_path,
                                 const char *path, cv_error *error) {
    const json_t *inputs = json_object_get(check->provenance, "inputs");
    const cv_named_file file = {.kind = CV_OPTION_ENTRIES,
                                .options = &(cv_read_options){.path = path}};
    for (size_t i = check->request.file_count; i < json_array_size(inputs); i++) {
        const char *listed = json_string_value(json_object_get(json_array_get(inputs, i), "path"));
        if (listed && strcmp(listed, recorded_path) == 0)
            return compare_file(&file, json_array_get(inputs, i), error);
    }
    return INPUT_SAME;
}

/* `found` starts as the recorded options. `at_fault` becomes the path that stands in the way. */
static input_state try_place(cv_verification *check, const search_place *place, cv_named_file found,
                             const json_t *recorded, const char **at_fault, cv_error *error) {
    const char **const paths[PATHS_PER_FILE] = {&found.options->path, &found.options->row_names,
                                                &found.options->column_names};
    for (int i = 0; i < PATHS_PER_FILE; i++) {
        if (!*paths[i])
            continue;
        *at_fault = *paths[i];
        if (names_descriptor(*paths[i]))
            return INPUT_STREAM;
        *paths[i] = resolve(check, place, *paths[i]);
        input_state state = look_at(*paths[i]);
        if (state == INPUT_SAME && i > 0)
            state = compare_names(check, *at_fault, *paths[i], error);
        if (state == INPUT_CHANGED)
            *at_fault = *paths[i];
        if (state != INPUT_SAME)
            return state;
    }
    *at_fault = found.options->path;
    return compare_file(&found, recorded, error);
}

static void report_input(cv_verification *check, const cv_named_file *file, const char *path,
                         input_state state, const char *at_fault) {
    static const char *const states[] = {"missing", "stream", "changed", "same"};
    const char *remark = NULL;
    if (state == INPUT_MISSING)
        remark = cv_arena_format(&check->arena, "the input %s is missing", at_fault);
    else if (state == INPUT_STREAM)
        remark =
            cv_arena_format(&check->arena,
                            "the input %s is standard input, a pipe or a device, which cannot be "
                            "read again",
                            at_fault);
    else if (state == INPUT_CHANGED)
        remark = cv_arena_format(&check->arena, "the input %s has changed", at_fault);
    if (remark)
        cv_add_problem(check, remark);
    else
        remark = cv_arena_format(&check->arena, "found at %s", at_fault);
    json_array_append_new(json_object_get(check->report, "inputs"),
                          json_pack("{s:s, s:o, s:s, s:o, s:o}", "role", file->role, "path",
                                    cv_json_text(path), "status", states[state], "found",
                                    cv_json_text(state >= INPUT_CHANGED ? at_fault : NULL),
                                    "remark", cv_json_text(remark)));
}

static bool find_input(cv_verification *check, const search_place *places, int place_count,
                       int position, cv_error *error) {
    const cv_named_file *file = &check->request.files[position];
    const json_t *recorded = json_array_get(json_object_get(check->provenance, "inputs"), position);
    const char *path = file->options->path;
    const char *at_fault = NULL;
    input_state best = INPUT_MISSING;
    for (int i = 0; i < place_count && best != INPUT_SAME && !error->status; i++) {
        cv_read_options options = *file->options;
        cv_named_file found = *file;
        const char *fault = NULL;
        found.options = &options;
        /* The same changed file is not read once for each way of reaching it. */
        if (best == INPUT_CHANGED && !options.row_names && !options.column_names &&
            cv_reads_file(&(cv_read_options){.path = at_fault}, resolve(check, &places[i], path)))
            continue;
        const input_state state = try_place(check, &places[i], found, recorded, &fault, error);
        if (state > best || !at_fault) {
            best = state;
            at_fault = fault;
        }
        if (state == INPUT_SAME)
            *file->options = options;
    }
    report_input(check, file, path, best, at_fault);
    return best == INPUT_SAME;
}

bool cv_find_inputs(cv_verification *check, cv_error *error) {
    const char *recorded =
        json_string_value(json_object_get(check->provenance, "working_directory"));
    const char *beside = parent_of(check, cv_true_path(check->settings->input.path, &check->arena));
    const search_place places[] = {{recorded ? recorded : ".", false},
                                   {climb_from_output(check, beside), false},
                                   {beside, false},
                                   {cv_true_path(".", &check->arena), false},
                                   {beside, true}};
    const int place_count = sizeof places / sizeof *places;
    bool all_same = true;
    for (int i = 0; i < check->request.file_count; i++)
        all_same = find_input(check, places, place_count, i, error) && all_same;
    return all_same && !error->status;
}
