#include "engine/verify/verify.h"

#include <stdlib.h>

#include "engine/chain/find_inputs.h"
#include "engine/verify/state.h"

enum {
    PROBLEMS_NAMED = 8 /* in the error line; the report has them all */
};

static void add_damage(cv_verification *check, const char *kind, const char *path,
                       const char *clause) {
    const char *name = cv_arena_format(&check->arena, "/%s", path + (*path == '/'));
    cv_add_problem(check, cv_arena_format(&check->arena, "%s %s", name, clause));
    json_array_append_new(json_object_get(json_object_get(check->report, "integrity"), kind),
                          cv_json_text(name));
}

static bool is_unchanged(const json_t *recorded, const json_t *found, const char *kind,
                         const char *path) {
    const json_t *then = json_object_get(json_object_get(recorded, kind), path);
    return !then || json_equal(then, json_object_get(json_object_get(found, kind), path));
}

static void check_integrity(cv_verification *check, bool provenance_is_intact) {
    const json_t *recorded = check->checksums;
    json_t *found = check->anndata ? json_incref(check->anndata->found)
                                   : cv_stored_result_checksums(check->result, recorded);
    cv_json_put(check->report, "integrity",
                json_pack("{s:I, s:[], s:[], s:[]}", "datasets",
                          (json_int_t)json_object_size(json_object_get(recorded, "datasets")),
                          "altered", "missing", "added"));
    if (!provenance_is_intact)
        add_damage(check, "altered", check->anndata ? CV_RECORD "/provenance" : "provenance",
                   "has been altered");
    json_t *then = json_object_get(recorded, "layouts");
    json_t *now = json_object_get(found, "layouts");
    const char *path = NULL;
    json_t *checksum = NULL;
    json_object_foreach(then, path, checksum) {
        if (!json_object_get(now, path))
            add_damage(check, "missing", path, "is missing");
        else if (!is_unchanged(recorded, found, "layouts", path))
            add_damage(check, "altered", path, "has an altered type, shape or attribute");
        else if (!is_unchanged(recorded, found, "datasets", path))
            add_damage(check, "altered", path, "has altered values");
    }
    json_object_foreach(now, path, checksum) {
        if (then && !json_object_get(then, path))
            add_damage(check, "added", path, "has been added");
    }
    if (!then && check->anndata)
        add_damage(check, "altered", CV_RECORD "/" CV_RECORD_CHECKSUMS, "has been altered");
    else if (!then && provenance_is_intact)
        cv_add_problem(check, "its provenance holds no checksums");
    cv_json_put(check->report, "intact",
                json_boolean(json_array_size(json_object_get(check->report, "problems")) == 0));
    json_decref(found);
}

static bool rebuild_request(cv_verification *check) {
    cv_request *request = &check->request;
    cv_error refusal = {0};
    cv_recorded_request(check->provenance, check->settings->parse, request, &check->arena,
                        &refusal);
    if (refusal.status == CV_NO_MEMORY)
        cv_fail(check->arena.error, CV_NO_MEMORY, "%s", refusal.message);
    if (refusal.status) {
        cv_add_problem(check,
                       cv_arena_format(&check->arena, "its recorded command cannot be run (%s)",
                                       refusal.message));
        return false;
    }
    const cv_request *settings = check->settings;
    request->device = settings->device;
    if (!settings->device.is_given &&
        strcmp(cv_text_at(check->provenance, "compute_device"), "cpu") == 0)
        request->device.kind = CV_DEVICE_CPU;
    request->threads = settings->threads;
    request->memory_limit = settings->memory_limit;
    request->events = settings->events;
    request->parse = settings->parse;
    request->inputs_folder = settings->inputs_folder;
    return true;
}

/* A stage that now refuses its input is a problem of the result; want of memory is none. */
static void try_to_recompute(cv_verification *check, cv_error *error) {
    cv_error failure = {0};
    if (cv_recompute(check, &failure) == CV_OK)
        return;
    if (failure.status == CV_NO_CUDA || (failure.status == CV_NO_MEMORY && cv_is_intact(check)))
        *error = failure;
    else
        cv_add_problem(
            check, cv_arena_format(&check->arena, "it cannot be recomputed (%s)", failure.message));
}

static cv_status examine(cv_verification *check, cv_error *error) {
    const cv_record *record = check->anndata ? &check->anndata->record : NULL;
    bool provenance_is_intact = record && record->has_intact_provenance;
    check->provenance =
        json_loads(record ? record->provenance
                          : cv_stored_result_provenance(check->result, &provenance_is_intact),
                   0, NULL);
    check->checksums = record ? record->checksums : check->provenance;
    check_integrity(check, provenance_is_intact);
    /* An altered provenance no longer says what was run. */
    if (!error->status && provenance_is_intact && rebuild_request(check) &&
        cv_find_inputs(check, error))
        try_to_recompute(check, error);
    return error->status;
}

static void conclude(cv_verification *check, cv_error *error) {
    const json_t *problems = json_object_get(check->report, "problems");
    const size_t count = json_array_size(problems);
    cv_json_put(check->report, "verified", json_boolean(count == 0));
    const char *list = "";
    for (size_t i = 0; i < count && i < PROBLEMS_NAMED; i++)
        list = cv_arena_format(&check->arena, "%s%s%s", list, i ? ", " : "",
                               json_string_value(json_array_get(problems, i)));
    if (count > PROBLEMS_NAMED)
        list = cv_arena_format(&check->arena, "%s, and %zu more", list, count - PROBLEMS_NAMED);
    if (count > 0)
        cv_fail(error, CV_BAD_INPUT,
                "%s is not verified: %s; restore the original files, or make the result again",
                check->settings->input.path, list);
}

json_t *cv_verify(const cv_request *settings, cv_error *error) {
    const char *path = settings->input.path;
    cv_verification check = {settings, .arena.error = error};
    check.report =
        json_pack("{s:o, s:b, s:b, s:n, s:[], s:b, s:n, s:[], s:[], s:[]}", "result",
                  cv_json_text(path), "verified", false, "intact", false, "integrity", "inputs",
                  "recomputed", false, "device", "stages", "others", "problems");
    if (!check.report)
        cv_fail_allocating(error);
    json_t *report = NULL;
    if (!cv_request_init(&check.request, error))
        check.anndata = cv_open_stored_anndata(path, &check.arena);
    if (!error->status && (check.anndata || !cv_stored_result_open(path, &check.result, error)) &&
        !examine(&check, error)) {
        conclude(&check, error);
        report = json_incref(check.report);
    }
    cv_stored_result_close(check.result);
    cv_request_free(&check.request);
    json_decref(check.provenance);
    json_decref(check.report);
    cv_arena_free(&check.arena);
    return report;
}
