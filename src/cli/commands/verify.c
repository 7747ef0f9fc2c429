/* The verify command: prints what the engine finds out about a result. */
#include "cli/command_line.h"
#include "cli/messages.h"
#include "cli/output.h"

static void print_rows(const json_t *rows, const char *kind, const char *name_key) {
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        const char *remark = cv_text_at(row, "remark");
        print_line(stdout, "%-6s %-10s %s%s%s", kind, cv_text_at(row, "status"),
                   cv_text_at(row, name_key), *remark ? ": " : "", remark);
    }
}

static void print_report(const char *path, const json_t *report) {
    json_t *integrity = json_object_get(report, "integrity");
    if (json_is_true(json_object_get(report, "intact")))
        print_line(stdout, "%-6s %-10s %s: every dataset matches its checksum", "file", "intact",
                   path);
    const char *kind = NULL;
    json_t *paths = NULL;
    json_object_foreach(integrity, kind, paths) {
        for (size_t i = 0; i < json_array_size(paths); i++)
            print_line(stdout, "%-6s %-10s %s", "file", kind,
                       json_string_value(json_array_get(paths, i)));
    }
    print_rows(json_object_get(report, "inputs"), "input", "path");
    print_rows(json_object_get(report, "stages"), "stage", "stage");
    print_rows(json_object_get(report, "others"), "other", "name");
}

static cv_status run_verify(const command_line *line, cv_error *error) {
    json_t *report = cv_verify(line->request, error);
    if (report && line->json)
        print_json(report);
    else if (report)
        print_report(line->request->input.path, report);
    json_decref(report);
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
        "is given.\n"
        "RESULT is a .h5, .h5ad or .zarr. An .h5ad takes temporary room in TMPDIR.",
    .scope = FOR_VERIFY,
    .run = run_verify,
};
