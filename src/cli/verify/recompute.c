/* Runs the recorded stages again, into a result that compares instead of storing, and judges each
 * stage by the tolerances in docs/results.md. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "cli/calls.h"
#include "cli/json.h"
#include "cli/process.h"
#include "cli/verify/verify.h"

/* From best to worst; a stage takes the worst of its datasets. */
typedef enum {
    IDENTICAL,
    NOT_STORED,
    AGREES,
    DIFFERS,
} verdict;

static const char *const verdicts[] = {"identical", "not_stored", "agrees", "differs"};

typedef struct {
    verification *check;
    running_chain chain;
    const cv_comparison *comparisons;
    int64_t count;
    cv_input stored; /* its arrays; read only once one is out of tolerance */
} judge;

/* A sparse matrix or array is a group of datasets. */
static bool is_part_of(const char *path, const char *whole) {
    return strcmp(path, whole) == 0 || is_in_group(path, whole, strlen(whole));
}

/* The stage whose work a dataset holds; NULL for names and for what was carried. */
static const stage_record *find_maker(const running_chain *chain, const char *path) {
    const chain_record *record = &chain->record;
    const stage_record *last = &record->stages[chain->last_change];
    if (is_part_of(path, "matrix"))
        return last->has_digest ? last : NULL;
    const cv_carried *carried = record->inputs[0].contents.carried;
    const bool is_pre_pca =
        is_part_of(path, "pre_pca") && !(carried && carried->pre_pca_axes[0].count);
    for (const stage_record *stage = record->stages;
         stage < record->stages + record->request->call_count; stage++) {
        if (is_pre_pca && is_stage(stage->call, "pca"))
            return stage;
        for (int i = stage->first_array; i < stage->end_array; i++)
            if (is_part_of(path, chain->arrays[i].path))
                return stage;
    }
    return NULL;
}

static bool takes_single_precision(const stage_record *stage) {
    const cv_option *option = stage->call->stage->options;
    const cv_value *value = stage->values;
    for (; option->name; option++, value++)
        if (strcmp(option->name, "--precision") == 0)
            return value->choice == 1;
    return false;
}

/* These give the same bits on every device, unless an earlier stage's rounding reaches them. */
static bool owes_same_bits(const running_chain *chain, const stage_record *stage) {
    return stage->call->stage->uses && !is_stage(stage->call, "diffmap") &&
           !follows_new_matrix(chain, stage);
}

/* As a share of the largest magnitude, or of 1 if that is more. */
static double relative_tolerance(const running_chain *chain, const stage_record *maker) {
    if (maker && owes_same_bits(chain, maker))
        return 0;
    double share = 1e-10;
    for (const stage_record *stage = maker ? first_cause(chain, maker) : NULL;
         maker && stage <= maker; stage++) {
        if (takes_single_precision(stage))
            share = fmax(share, 1e-3);
        else if (is_stage(stage->call, "matmul") && stage->made_float32)
            share = fmax(share, 1e-5);
        else if (stage->call->stage->needs)
            share = fmax(share, 1e-8);
    }
    return share;
}

static bool has_equivalent(judge *court, const stage_record *maker, const char *path,
                           double share) {
    if (!court->stored.format)
        cv_read_model(court->check->asked->input.path, &court->stored, &(cv_error){0});
    return court->stored.carried && court->stored.carried->feature_axis.count &&
           is_equivalent(&court->chain, maker, court->stored.carried, path, share);
}

static verdict judge_dataset(judge *court, const stage_record *maker, const cv_comparison *found,
                             json_t *list) {
    if (found->fits && found->different == 0)
        return IDENTICAL;
    const double share = relative_tolerance(&court->chain, maker);
    const double tolerance = found->is_real ? share * fmax(1, found->largest_value) : 0;
    verdict result = AGREES;
    json_t *remark = NULL;
    if (!found->fits) {
        result = DIFFERS;
        remark = json_string("is not stored with that type and shape");
    } else if (found->is_real && found->largest_error <= tolerance) {
        remark = json_sprintf("is off by %.3g, within %.3g", found->largest_error, tolerance);
    } else if (maker && has_equivalent(court, maker, found->path, share)) {
        remark = json_string("differs only in the choice among ties");
    } else {
        result = DIFFERS;
        remark = found->is_real
                     ? json_sprintf("is off by %.3g, beyond %.3g", found->largest_error, tolerance)
                     : json_sprintf("differs in %" PRId64 " of its values", found->different);
    }
    char *path = format_text("/%s", found->path);
    json_array_append_new(list, json_pack("{s:o, s:s, s:I, s:o, s:o, s:o}", "path",
                                          text_value(path), "status", verdicts[result], "different",
                                          (json_int_t)found->different, "largest_error",
                                          number_value(found->largest_error), "tolerance",
                                          number_value(tolerance), "remark", remark));
    free(path);
    return result;
}

/* Judges the datasets of `maker` into the row, whose remark becomes that of the first worst one.
 * Returns whether there were any. */
static bool judge_datasets(judge *court, const stage_record *maker, json_t *row, verdict *worst) {
    json_t *list = json_array();
    bool has_any = false;
    for (int64_t i = 0; i < court->count; i++) {
        if (find_maker(&court->chain, court->comparisons[i].path) != maker)
            continue;
        has_any = true;
        const verdict result = judge_dataset(court, maker, &court->comparisons[i], list);
        const json_t *latest = json_array_get(list, json_array_size(list) - 1);
        if (result > *worst) {
            *worst = result;
            put(row, "remark",
                json_sprintf("%s %s", json_string_value(json_object_get(latest, "path")),
                             json_string_value(json_object_get(latest, "remark"))));
        }
    }
    put(row, "datasets", list);
    return has_any;
}

static void file_row(judge *court, const char *list, const char *name, json_t *row,
                     verdict result) {
    put(row, "status", json_string(verdicts[result]));
    if (result == DIFFERS)
        add_problem(court->check, json_sprintf("recomputing %s, %s", name,
                                               json_string_value(json_object_get(row, "remark"))));
    json_array_append_new(json_object_get(court->check->report, list), row);
}

/* A number that the stage took from the data may have been rounded another way. */
static bool has_parameters(const running_chain *chain, const stage_record *stage,
                           const json_t *recorded) {
    json_t *parameters = describe_parameters(stage);
    bool fits = json_object_size(parameters) == json_object_size(recorded);
    int option = 0;
    const char *key = NULL;
    const json_t *value = NULL;
    json_object_foreach(parameters, key, value) {
        const json_t *then = json_object_get(recorded, key);
        const bool is_measured = stage->step.resolved[option].given &&
                                 !stage->values[option].given && json_is_number(value);
        const double number = json_number_value(value);
        fits = fits && (json_equal(value, then) ||
                        (is_measured && json_is_number(then) &&
                         fabs(json_number_value(then) - number) <=
                             relative_tolerance(chain, stage) * fmax(1, fabs(number))));
        option++;
    }
    json_decref(parameters);
    return fits;
}

static void judge_stage(judge *court, int position) {
    const stage_record *stage = &court->chain.record.stages[position];
    const char *name = stage->call->stage->name;
    const json_t *recorded =
        json_array_get(json_object_get(court->check->provenance, "stages"), position);
    json_t *checksum = checksum_value(stage_checksum(stage));
    const bool has_checksum = json_equal(checksum, json_object_get(recorded, "checksum"));
    json_decref(checksum);
    json_t *row = json_pack("{s:s, s:o, s:n, s:n}", "stage", name, "group",
                            text_value(stage->call->group), "status", "remark");
    verdict worst = IDENTICAL;
    const bool has_datasets = judge_datasets(court, stage, row, &worst);
    if (worst == IDENTICAL && !has_checksum) {
        const bool is_unseen = stage->has_digest && position != court->chain.last_change;
        worst = is_unseen || !has_datasets ? NOT_STORED : DIFFERS;
        put(row, "remark",
            json_string(
                worst == NOT_STORED
                    ? "its matrix has other bytes but is not stored, so later stages stand for it"
                    : "its recorded checksum is not that of its datasets"));
    }
    if (!has_parameters(&court->chain, stage, json_object_get(recorded, "parameters"))) {
        worst = DIFFERS;
        put(row, "remark", json_string("its recorded parameters are not those of the command"));
    }
    file_row(court, "stages", name, row, worst);
}

static bool was_recomputed(const judge *court, const char *path) {
    for (int64_t i = 0; i < court->count; i++)
        if (strcmp(court->comparisons[i].path, path) == 0)
            return true;
    return false;
}

static void judge_others(judge *court) {
    static const char name[] = "names and carried results";
    json_t *row = json_pack("{s:s, s:n, s:n}", "name", name, "status", "remark");
    verdict worst = IDENTICAL;
    bool has_any = judge_datasets(court, NULL, row, &worst);
    const char *path = NULL;
    json_t *checksum = NULL;
    json_object_foreach(json_object_get(court->check->provenance, "layouts"), path, checksum) {
        if (worst != DIFFERS && !was_recomputed(court, path) &&
            !cv_stored_result_is_group(court->check->audit, path)) {
            has_any = true;
            worst = DIFFERS;
            put(row, "remark", json_sprintf("/%s does not come out of the recorded command", path));
        }
    }
    if (!cv_stored_result_has_header(court->check->audit, court->check->request.index_base,
                                     court->chain.matrix_path)) {
        has_any = true;
        worst = DIFFERS;
        put(row, "remark",
            json_string("its index_base or current_matrix is not that of the recorded command"));
    }
    if (has_any)
        file_row(court, "others", name, row, worst);
    else
        json_decref(row);
}

/* Rounding can change a neighbour, or the whole course of k-means. So the stages that only read
 * the last matrix get it as stored, and it is judged itself like any other dataset. */
static void read_substitute(const verification *check, running_chain *chain, cv_error *error) {
    const cli_request *request = &check->request;
    if (chain->last_change == request->call_count - 1 ||
        !request->calls[chain->last_change].stage->replaces_matrix ||
        !json_is_true(json_object_get(check->report, "intact")))
        return;
    cv_input stored = {0};
    cv_error refusal = {0};
    if (!cv_read(&(cv_read_options){.path = check->asked->input.path, .flag_prefix = "--"}, &stored,
                 &refusal)) {
        chain->substitute = stored.matrix;
        stored.matrix = (cv_matrix){0};
    }
    if (refusal.status == CV_NO_MEMORY)
        *error = refusal;
    cv_input_free(&stored);
}

cv_status recompute(verification *check, cv_error *error) {
    cli_request *request = &check->request;
    request->outputs.count = 0;
    request->provenance_path = NULL;
    judge court = {.check = check};
    running_chain *chain = &court.chain;
    cv_result_file *shadow = NULL;
    json_t *unused = NULL;
    begin_chain(request, chain);
    read_substitute(check, chain, error);
    cv_result_create_comparing(check->audit, request->index_base, &shadow, error);
    chain->needs.arrays = true;
    chain->files = &shadow;
    chain->file_count = 1;
    if (!compute_chain(chain, error) &&
        !cv_result_seal(shadow, chain->matrix_path, &unused, error)) {
        court.comparisons = cv_stored_result_comparisons(check->audit, &court.count);
        put(check->report, "recomputed", json_true());
        put(check->report, "device", json_string(chain->backend->device));
        for (int i = 0; i < request->call_count; i++)
            judge_stage(&court, i);
        judge_others(&court);
    }
    json_decref(unused);
    cv_result_close(shadow);
    cv_input_free(&court.stored);
    free_chain(chain);
    return error->status;
}
