/* The verify command: is a result intact, are its inputs the same, and does it recompute? */
#include <stdlib.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/json.h"
#include "cli/messages.h"
#include "cli/process.h"
#include "cli/verify/verify.h"

enum {
    PROBLEMS_NAMED = 8 /* in the error line; the report has them all */
};

void add_problem(verification *check, json_t *clause) {
    json_array_append_new(json_object_get(check->report, "problems"), clause);
}

static void add_finding(verification *check, const char *kind, const char *path,
                        const char *clause) {
    char *absolute = format_text("/%s", path + (*path == '/'));
    json_t *name = text_value(absolute);
    add_problem(check, json_sprintf("%s %s", json_string_value(name), clause));
    json_array_append_new(json_object_get(json_object_get(check->report, "integrity"), kind), name);
    free(absolute);
}

static bool is_unchanged(const json_t *recorded, const json_t *found, const char *kind,
                         const char *path) {
    const json_t *then = json_object_get(json_object_get(recorded, kind), path);
    return !then || json_equal(then, json_object_get(json_object_get(found, kind), path));
}

static void check_integrity(verification *check, bool provenance_is_intact) {
    const json_t *recorded = check->provenance;
    json_t *found = cv_stored_result_checksums(check->audit, recorded);
    put(check->report, "integrity",
        json_pack("{s:I, s:[], s:[], s:[]}", "datasets",
                  (json_int_t)json_object_size(json_object_get(recorded, "datasets")), "altered",
                  "missing", "added"));
    if (!provenance_is_intact)
        add_finding(check, "altered", "provenance", "has been altered");
    json_t *then = json_object_get(recorded, "layouts");
    json_t *now = json_object_get(found, "layouts");
    const char *path = NULL;
    json_t *checksum = NULL;
    json_object_foreach(then, path, checksum) {
        if (!json_object_get(now, path))
            add_finding(check, "missing", path, "is missing");
        else if (!is_unchanged(recorded, found, "layouts", path))
            add_finding(check, "altered", path, "has an altered type, shape or attribute");
        else if (!is_unchanged(recorded, found, "datasets", path))
            add_finding(check, "altered", path, "has altered values");
    }
    json_object_foreach(now, path, checksum) {
        if (then && !json_object_get(then, path))
            add_finding(check, "added", path, "has been added");
    }
    if (!then && provenance_is_intact)
        add_problem(check, json_string("its provenance holds no checksums"));
    put(check->report, "intact",
        json_boolean(json_array_size(json_object_get(check->report, "problems")) == 0));
    json_decref(found);
}

/* The command is data: it goes through the ordinary parser, and what would write is dropped. */
static bool parse_command(verification *check) {
    const json_t *command = json_object_get(check->provenance, "command");
    const int count = (int)json_array_size(command);
    cli_request *request = &check->request;
    cv_error refusal = {0};
    bool is_text = count > 0;
    check->words = (char **)allocate_zeroed((count + 1) * sizeof *check->words);
    for (int i = 0; i < count; i++) {
        check->words[i] = (char *)json_string_value(json_array_get(command, i));
        is_text = is_text && check->words[i];
    }
    if (!is_text || (parse_request(count, check->words, request, &refusal) == CV_OK &&
                     (request->command || request->help || request->version)))
        cv_fail(&refusal, CV_USAGE, "it is no chain of stages");
    if (refusal.status) {
        char *clause = format_text("its recorded command cannot be run (%s)", refusal.message);
        add_problem(check, text_value(clause));
        free(clause);
        return false;
    }
    const char *device = json_string_value(json_object_get(check->provenance, "compute_device"));
    const bool was_on_cpu = device && strcmp(device, "cpu") == 0;
    request->device = check->asked->device;
    if (was_on_cpu && !check->asked->device_is_given)
        request->device.kind = DEVICE_CPU;
    request->threads = check->asked->threads;
    request->memory_limit = check->asked->memory_limit;
    request->quiet = check->asked->quiet;
    request->input.wants_annotations = false;
    return true;
}

static void print_rows(const json_t *rows, const char *kind, const char *name_key) {
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        const char *remark = json_string_value(json_object_get(row, "remark"));
        print_line(stdout, "%-6s %-10s %s%s%s", kind,
                   json_string_value(json_object_get(row, "status")),
                   json_string_value(json_object_get(row, name_key)), remark ? ": " : "",
                   remark ? remark : "");
    }
}

static void print_report(const verification *check) {
    json_t *integrity = json_object_get(check->report, "integrity");
    if (json_is_true(json_object_get(check->report, "intact")))
        print_line(stdout, "%-6s %-10s %s: every dataset matches its checksum", "file", "intact",
                   check->asked->input.path);
    const char *kind = NULL;
    json_t *paths = NULL;
    json_object_foreach(integrity, kind, paths) {
        for (size_t i = 0; i < json_array_size(paths); i++)
            print_line(stdout, "%-6s %-10s %s", "file", kind,
                       json_string_value(json_array_get(paths, i)));
    }
    print_rows(json_object_get(check->report, "inputs"), "input", "path");
    print_rows(json_object_get(check->report, "stages"), "stage", "stage");
    print_rows(json_object_get(check->report, "others"), "other", "name");
}

static void conclude(const verification *check, cv_error *error) {
    json_t *problems = json_object_get(check->report, "problems");
    const size_t count = json_array_size(problems);
    put(check->report, "verified", json_boolean(count == 0));
    if (check->asked->json)
        print_json(check->report);
    else
        print_report(check);
    if (count == 0)
        return;
    json_t *named = json_array();
    for (size_t i = 0; i < count && i < PROBLEMS_NAMED; i++)
        json_array_append(named, json_array_get(problems, i));
    if (count > PROBLEMS_NAMED)
        json_array_append_new(named, json_sprintf("and %zu more", count - PROBLEMS_NAMED));
    char *list = plain_text(named);
    cv_fail(error, CV_BAD_INPUT,
            "%s is not verified: %s; restore the original files, or make the result again",
            check->asked->input.path, list);
    free(list);
    json_decref(named);
}

/* A stage that now refuses its input is a finding too; want of memory is none. */
static void try_to_recompute(verification *check, cv_error *error) {
    cv_error failure = {0};
    if (recompute(check, &failure) == CV_OK)
        return;
    if (failure.status == CV_NO_MEMORY && json_is_true(json_object_get(check->report, "intact"))) {
        *error = failure;
        return;
    }
    char *clause = format_text("it cannot be recomputed (%s)", failure.message);
    add_problem(check, text_value(clause));
    free(clause);
}

static void examine(verification *check, cv_error *error) {
    bool provenance_is_intact = false;
    check->provenance =
        json_loads(cv_stored_result_provenance(check->audit, &provenance_is_intact), 0, NULL);
    check_integrity(check, provenance_is_intact);
    /* An altered provenance no longer says what was run. */
    if (!error->status && provenance_is_intact && parse_command(check) && find_inputs(check, error))
        try_to_recompute(check, error);
    if (!error->status)
        conclude(check, error);
}

static cv_status run_verify(const cli_request *request, cv_error *error) {
    verification check = {.asked = request, .found_paths = json_array()};
    check.report =
        json_pack("{s:o, s:b, s:b, s:n, s:[], s:b, s:n, s:[], s:[], s:[]}", "result",
                  text_value(request->input.path), "verified", false, "intact", false, "integrity",
                  "inputs", "recomputed", false, "device", "stages", "others", "problems");
    if (cv_stored_result_open(request->input.path, &check.audit, error) == CV_OK)
        examine(&check, error);
    cv_stored_result_close(check.audit);
    free_request(&check.request);
    free((void *)check.words);
    json_decref(check.provenance);
    json_decref(check.found_paths);
    json_decref(check.report);
    return error->status;
}

const cli_command verify_command = {
    .name = "verify",
    .operand = "RESULT",
    .summary = "check a result file against its checksums, inputs and a new run",
    .description =
        "Checks every dataset of RESULT and every input against the checksums in its\n"
        "provenance, runs the recorded stages again, and says for each whether it gives\n"
        "the same bytes or agrees within tolerance. It writes nothing, and exits with 1\n"
        "unless all is well. A result from the CPU is recomputed there unless --device\n"
        "is given.",
    .scope = FOR_VERIFY,
    .run = run_verify,
};
