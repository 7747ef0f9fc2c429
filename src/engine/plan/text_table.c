#include "engine/plan/text_table.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "engine/plan/plan.h"
#include "engine/plan/table_names.h"
#include "io/tables/table.h"

static bool may_be_result(const char *path) {
    struct stat facts;
    if (cv_names_stdin(path) || (stat(path, &facts) == 0 && S_ISFIFO(facts.st_mode)))
        return true;
    char *provenance = NULL;
    const bool has_provenance = cv_read_provenance(path, &provenance, &(cv_error){0}) == CV_OK;
    free(provenance);
    return has_provenance;
}

static cv_status check_member(const char *table, const cv_call *call, cv_error *error) {
    const char *member = table + strlen(call->group);
    const char *main_output = call->stage->main_output;
    if (*member ? member[1] && cv_find_output(call->stage, member + 1)
                : main_output && !*main_output)
        return CV_OK;
    cv_arena arena = {.error = error};
    cv_fail(error, CV_USAGE, "--table is '%s'; use %s/ and one of %s", table, call->group,
            cv_output_names(call->stage, &arena));
    cv_arena_free(&arena);
    return error->status;
}

/* The table that the last stage names outside its group, or NULL. A group cannot stand in for it.
 */
static const char *own_main_table(const cv_request *request) {
    const cv_call *last = &request->calls[request->call_count - 1];
    const char *table = last->stage->main_table ? last->stage->main_table(last->values) : NULL;
    if (table && cv_names_frame(table))
        return strstr(table, "obs") ? "_obs" : "_var";
    return table;
}

/* A group that the input carries may have the name too, which shows only once that is read. */
static cv_status check_frame(const cv_request *request, const char *table, cv_error *error) {
    for (int i = 0; i < request->output_count && !error->status; i++) {
        cv_error refusal = {0};
        if (cv_check_holds_frame(&request->outputs[i], table, &refusal) &&
            (*table == '_' || !may_be_result(request->input.path)))
            *error = refusal;
    }
    return error->status;
}

static cv_status check_listing(const cv_request *request, const cv_call *call, cv_error *error) {
    for (int i = 0; i < request->output_count && !*call->stage->main_output && !error->status; i++)
        cv_check_holds_frame(&request->outputs[i], call->group, error);
    return error->status;
}

static cv_status check_sparse(const cv_request *request, const char *table, cv_error *error) {
    for (int i = 0; i < request->output_count && !error->status; i++)
        cv_check_holds_sparse(&request->outputs[i], table, error);
    return error->status;
}

static cv_status check_graph(const cv_request *request, cv_error *error) {
    cv_arena arena = {.error = error};
    const char *table = cv_choose_table(request, "matrix", &arena);
    const cv_output *output = NULL;
    for (const cv_call *call = request->calls; call < request->calls + request->call_count; call++)
        if (call->group && cv_is_in_group(table, call->group))
            output = cv_find_output(call->stage, strchr(table, '/') ? cv_leaf_name(table) : "");
    if (output && output->kind == CV_GRAPH)
        check_sparse(request, table, error);
    cv_arena_free(&arena);
    return error->status;
}

cv_status cv_check_sparse_input(const cv_request *request, cv_error *error) {
    for (const cv_call *call = request->calls; call < request->calls + request->call_count; call++)
        if (call->stage->effect > CV_DROPS_ENTRIES || cv_chooses_matrix(call))
            return CV_OK;
    cv_arena arena = {.error = error};
    if (strcmp(cv_choose_table(request, "matrix", &arena), "matrix") == 0)
        check_sparse(request, "matrix", error);
    cv_arena_free(&arena);
    return error->status;
}

cv_status cv_check_table(const cv_request *request, cv_error *error) {
    if (cv_check_table_names(request, error) || check_graph(request, error))
        return error->status;
    const cv_call *last = &request->calls[request->call_count - 1];
    if (!request->table && last->stage->tabulate)
        return check_listing(request, last, error);
    const char *table = request->table ? request->table : own_main_table(request);
    if (!table || strcmp(table, "observations") == 0 || strcmp(table, "features") == 0)
        return CV_OK;
    const bool is_matrix = strcmp(table, "matrix") == 0;
    const bool is_pre_pca = strcmp(table, "pre_pca") == 0;
    bool may_come = (cv_is_in_group(table, CV_FEATURE_SELECTIONS) && strchr(table, '/')) ||
                    (is_pre_pca && request->keep_matrix && cv_chain_saves(request, CV_PRE_PCA));
    for (int i = 0; i < request->call_count; i++) {
        const cv_call *call = &request->calls[i];
        if (call->group && call->stage->tabulate && strcmp(table, call->group) == 0)
            return check_listing(request, call, error);
        if (call->group && cv_is_in_group(table, call->group))
            return check_member(table, call, error);
        /* A stage with results but no group of its own names their groups only when it runs. */
        may_come = may_come || (!call->group && call->stage->describes_rows) ||
                   (is_matrix && call->stage->effect != CV_KEEPS_MATRIX);
    }
    if (cv_names_frame(table))
        return check_frame(request, table, error);
    if (may_come || !request->table || may_be_result(request->input.path))
        return CV_OK;
    const char *remedy = "name a stage's result as GROUP/NAME, such as pca/rotation, or obs or var";
    if (is_matrix || is_pre_pca)
        remedy = is_matrix ? "add 'then convert'" : "it needs pca and --keep-matrix";
    return cv_fail(error, CV_USAGE, "--table is '%s', which no stage here makes; %s", table,
                   remedy);
}

const char *cv_choose_table(const cv_request *request, const char *current_path, cv_arena *arena) {
    const cv_call *last = &request->calls[request->call_count - 1];
    if (!request->table && own_main_table(request))
        return own_main_table(request);
    const bool is_matrix = request->table ? strcmp(request->table, "matrix") == 0
                                          : last->stage->effect != CV_KEEPS_MATRIX;
    if (is_matrix && current_path)
        return current_path;
    if (request->table)
        return request->table;
    const char *member =
        last->stage->main_output && !last->stage->tabulate ? last->stage->main_output : "";
    return cv_arena_format(arena, "%s%s%s", last->group, *member ? "/" : "", member);
}
