/* Runs the recorded stages again, into a result that compares instead of storing, and gives each
 * stage a verdict. */
#include "engine/chain/chain.h"
#include "engine/verify/state.h"
#include "methods/stage/rerun.h"

/* From best to worst; a stage takes the worst of its datasets. */
typedef enum {
    IDENTICAL,
    NOT_STORED,
    AGREES,
    DIFFERS,
} verdict;

static const char *const verdicts[] = {"identical", "not_stored", "agrees", "differs"};

typedef struct {
    cv_verification *check;
    cv_chain chain;
    const cv_comparison *comparisons;
    int64_t count;
    cv_input stored; /* its arrays; read only once one is out of tolerance */
} recomputation;

static const double least_tolerance = 1e-10;

/* The first stage whose rounding can reach this one. After a substitution, that is itself. */
static const cv_stage_record *first_cause(const cv_chain *chain, const cv_stage_record *stage) {
    const bool has_stored_matrix =
        chain->has_substituted && stage > &chain->stages[chain->last_change];
    return has_stored_matrix ? stage : chain->stages;
}

/* Whether the stage works on a matrix that was recomputed, and so may have other bits. */
static bool has_new_matrix(const cv_chain *chain, const cv_stage_record *stage) {
    for (const cv_stage_record *cause = first_cause(chain, stage); cause < stage; cause++)
        if (cv_alters_matrix(cause->call.stage))
            return true;
    return false;
}

/* As a share of an array's largest magnitude, or of 1 if that is more; docs/results.md has the
 * table. `stage` is NULL for values that no stage of this chain made. */
static double relative_tolerance(const cv_chain *chain, const cv_stage_record *stage) {
    if (!stage)
        return least_tolerance;
    if (stage->call.stage->has_portable_bits && !has_new_matrix(chain, stage))
        return 0;
    double share = least_tolerance;
    for (const cv_stage_record *cause = first_cause(chain, stage); cause <= stage; cause++)
        share = fmax(fmax(share, cause->step.tolerance),
                     cause->call.stage->needs ? CV_FLOAT64_TOLERANCE : 0);
    return share;
}

/* The stage whose work a dataset holds; NULL for names and for the results of earlier commands.
 * A sparse matrix or array is a group of datasets. */
static const cv_stage_record *find_maker(const cv_chain *chain, const char *path) {
    const cv_stage_record *last = &chain->stages[chain->last_change];
    if (cv_is_in_group(path, "matrix"))
        return last->has_digest ? last : NULL;
    const cv_dataset *stored = chain->inputs[0].contents.stored;
    const bool is_pre_pca =
        cv_is_in_group(path, "pre_pca") && !(stored && stored->layers[CV_PRE_PCA].axes[0].count);
    for (const cv_stage_record *stage = chain->stages;
         stage < chain->stages + chain->request->call_count; stage++) {
        if (is_pre_pca && cv_saves_layer(stage->call.stage, CV_PRE_PCA))
            return stage;
        for (int i = stage->first_array; i < stage->end_array; i++)
            if (cv_is_in_group(path, chain->dataset.results.items[i].path))
                return stage;
    }
    return NULL;
}

/* Asks the stage whether an array that is out of tolerance is one of several right answers. */
static bool has_equivalent(recomputation *again, const cv_stage_record *maker, const char *path,
                           double share) {
    const cv_call *call = &maker->call;
    const cv_arrays *fresh = &again->chain.dataset.results;
    if (!call->stage->is_equivalent || !cv_is_in_group(path, call->group))
        return false;
    if (!again->stored.format)
        cv_read_model(again->check->settings->input.path, &again->stored, &(cv_error){0});
    const cv_dataset *stored = again->stored.stored;
    const cv_array *array = cv_find_array(fresh, call->group, cv_leaf_name(path));
    return array && stored && stored->features.count &&
           call->stage->is_equivalent(&(cv_rerun){&stored->results, fresh, call->group, share,
                                                  has_new_matrix(&again->chain, maker),
                                                  &again->check->arena},
                                      array);
}

static verdict judge_dataset(recomputation *again, const cv_stage_record *maker,
                             const cv_comparison *found, json_t *list) {
    if (found->fits && found->different == 0)
        return IDENTICAL;
    const double share = relative_tolerance(&again->chain, maker);
    const double tolerance = found->is_real ? share * fmax(1, found->largest_value) : 0;
    verdict result = AGREES;
    json_t *remark = NULL;
    if (!found->fits) {
        result = DIFFERS;
        remark = json_string("is not stored with that type and shape");
    } else if (found->is_real && found->largest_error <= tolerance) {
        remark = json_sprintf("is off by %.3g, within %.3g", found->largest_error, tolerance);
    } else if (maker && has_equivalent(again, maker, found->path, share)) {
        remark = json_string("differs only in the choice among ties");
    } else {
        result = DIFFERS;
        remark = found->is_real
                     ? json_sprintf("is off by %.3g, beyond %.3g", found->largest_error, tolerance)
                     : json_sprintf("differs in %" PRId64 " of its values", found->different);
    }
    const char *path = cv_arena_format(&again->check->arena, "/%s", found->path);
    json_array_append_new(
        list, json_pack("{s:o, s:s, s:I, s:o, s:o, s:o}", "path", cv_json_text(path), "status",
                        verdicts[result], "different", (json_int_t)found->different,
                        "largest_error", cv_json_number(found->largest_error), "tolerance",
                        cv_json_number(tolerance), "remark", remark));
    return result;
}

/* Judges the datasets of `maker` into the row, whose remark becomes that of the first worst one.
 * Returns whether there were any. */
static bool judge_datasets(recomputation *again, const cv_stage_record *maker, json_t *row,
                           verdict *worst) {
    json_t *list = json_array();
    bool has_any = false;
    for (int64_t i = 0; i < again->count; i++) {
        if (find_maker(&again->chain, again->comparisons[i].path) != maker)
            continue;
        has_any = true;
        const verdict result = judge_dataset(again, maker, &again->comparisons[i], list);
        const json_t *latest = json_array_get(list, json_array_size(list) - 1);
        if (result > *worst) {
            *worst = result;
            cv_json_put(
                row, "remark",
                json_sprintf("%s %s", cv_text_at(latest, "path"), cv_text_at(latest, "remark")));
        }
    }
    cv_json_put(row, "datasets", list);
    return has_any;
}

static void add_row(recomputation *again, const char *list, const char *name, json_t *row,
                    verdict result) {
    cv_json_put(row, "status", json_string(verdicts[result]));
    if (result == DIFFERS)
        cv_add_problem(again->check, cv_arena_format(&again->check->arena, "recomputing %s, %s",
                                                     name, cv_text_at(row, "remark")));
    json_array_append_new(json_object_get(again->check->report, list), row);
}

/* A number that the stage took from the data may have been rounded another way. */
static bool has_parameters(const cv_chain *chain, const cv_stage_record *stage,
                           const json_t *recorded) {
    json_t *parameters = cv_stage_parameters(stage);
    bool fits = json_object_size(parameters) == json_object_size(recorded);
    int option = 0;
    const char *key = NULL;
    const json_t *value = NULL;
    json_object_foreach(parameters, key, value) {
        const json_t *then = json_object_get(recorded, key);
        const bool is_measured = stage->step.resolved[option].given &&
                                 !stage->call.values[option].given && json_is_number(value);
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

static void judge_stage(recomputation *again, int position) {
    const cv_stage_record *stage = &again->chain.stages[position];
    const char *name = stage->call.stage->name;
    const json_t *recorded =
        json_array_get(json_object_get(again->check->provenance, "stages"), position);
    json_t *checksum = cv_json_checksum(XXH3_64bits_digest(stage->checksum));
    const bool has_checksum = json_equal(checksum, json_object_get(recorded, "checksum"));
    json_decref(checksum);
    json_t *row = json_pack("{s:s, s:o, s:n, s:n}", "stage", name, "group",
                            cv_json_text(stage->call.group), "status", "remark");
    verdict worst = IDENTICAL;
    const bool has_datasets = judge_datasets(again, stage, row, &worst);
    if (worst == IDENTICAL && !has_checksum) {
        const bool is_unseen = stage->has_digest && position != again->chain.last_change;
        worst = is_unseen || !has_datasets ? NOT_STORED : DIFFERS;
        cv_json_put(
            row, "remark",
            json_string(
                worst == NOT_STORED
                    ? "its matrix has other bytes but is not stored, so later stages stand for it"
                    : "its recorded checksum is not that of its datasets"));
    }
    if (!has_parameters(&again->chain, stage, json_object_get(recorded, "parameters"))) {
        worst = DIFFERS;
        cv_json_put(row, "remark",
                    json_string("its recorded parameters are not those of the command"));
    }
    add_row(again, "stages", name, row, worst);
}

static bool was_recomputed(const recomputation *again, const char *path) {
    for (int64_t i = 0; i < again->count; i++)
        if (strcmp(again->comparisons[i].path, path) == 0)
            return true;
    return false;
}

static void judge_others(recomputation *again) {
    static const char name[] = "names and carried results";
    json_t *row = json_pack("{s:s, s:n, s:n}", "name", name, "status", "remark");
    verdict worst = IDENTICAL;
    bool has_any = judge_datasets(again, NULL, row, &worst);
    const char *path = NULL;
    json_t *checksum = NULL;
    json_object_foreach(json_object_get(again->check->provenance, "layouts"), path, checksum) {
        if (worst != DIFFERS && !was_recomputed(again, path) &&
            !cv_stored_result_is_group(again->check->result, path)) {
            has_any = true;
            worst = DIFFERS;
            cv_json_put(row, "remark",
                        json_sprintf("/%s does not come out of the recorded command", path));
        }
    }
    if (!cv_stored_result_has_header(again->check->result, again->check->request.index_base,
                                     again->chain.dataset.current_path)) {
        has_any = true;
        worst = DIFFERS;
        cv_json_put(
            row, "remark",
            json_string("its index_base or current_matrix is not that of the recorded command"));
    }
    if (has_any)
        add_row(again, "others", name, row, worst);
    else
        json_decref(row);
}

/* Rounding can change a neighbour, or the whole course of k-means. So the stages that only read
 * the last matrix get it as stored, and it is judged itself like any other dataset. */
static void read_substitute(const cv_verification *check, cv_chain *chain, cv_error *error) {
    const cv_request *request = &check->request;
    if (chain->last_change == request->call_count - 1 ||
        request->calls[chain->last_change].stage->effect == CV_KEEPS_MATRIX || !cv_is_intact(check))
        return;
    cv_input stored = {0};
    cv_error refusal = {0};
    if (!cv_read(&(cv_read_options){.path = check->settings->input.path, .flag_prefix = "--"},
                 &stored, &refusal)) {
        chain->substitute = stored.matrix;
        stored.matrix = (cv_matrix){0};
    }
    if (refusal.status == CV_NO_MEMORY)
        *error = refusal;
    cv_input_free(&stored);
}

cv_status cv_recompute(cv_verification *check, cv_error *error) {
    cv_request *request = &check->request;
    request->output_count = 0;
    request->provenance_path = NULL;
    recomputation again = {.check = check};
    cv_chain *chain = &again.chain;
    cv_result_file *comparing = NULL;
    json_t *unused = NULL;
    cv_begin_chain(request, chain, error);
    read_substitute(check, chain, error);
    cv_result_create_comparing(check->result, request->index_base, &comparing, error);
    chain->kept.results = true;
    chain->files = &comparing;
    chain->file_count = 1;
    if (!cv_compute_chain(chain, error) &&
        !cv_result_seal(comparing, chain->dataset.current_path, &unused, error)) {
        again.comparisons = cv_stored_result_comparisons(check->result, &again.count);
        cv_json_put(check->report, "recomputed", json_true());
        cv_json_put(check->report, "device", json_string(chain->backend->device));
        for (int i = 0; i < request->call_count; i++)
            judge_stage(&again, i);
        judge_others(&again);
    }
    json_decref(unused);
    cv_result_close(comparing);
    cv_input_free(&again.stored);
    cv_free_chain(chain);
    return error->status;
}
