#include "cli/table_choice.h"

#include <ctype.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "cli/calls.h"
#include "cli/process.h"

static bool is_word_letter(char letter) {
    return isalnum((unsigned char)letter) || letter == '_';
}

static bool has_word(const char *text, const char *word) {
    for (const char *at = text; *word && (at = strstr(at, word)); at++)
        if ((at == text || !is_word_letter(at[-1])) && !is_word_letter(at[strlen(word)]))
            return true;
    return false;
}

static bool may_be_result(const char *path) {
    struct stat facts;
    if (names_stdin(path) || (stat(path, &facts) == 0 && S_ISFIFO(facts.st_mode)))
        return true;
    char *provenance = NULL;
    const bool has_provenance = cv_read_provenance(path, &provenance, &(cv_error){0}) == CV_OK;
    free(provenance);
    return has_provenance;
}

static cv_status check_member(const char *table, const stage_call *call, cv_error *error) {
    const char *member = table + strlen(call->group);
    const char *main_output = call->stage->main_output;
    if (*member ? has_word(call->stage->outputs, member + 1) : main_output && !*main_output)
        return CV_OK;
    return cv_fail(error, CV_USAGE, "--table is '%s'; use %s/ and one of %s", table, call->group,
                   call->stage->outputs);
}

cv_status check_table(const cli_request *request, cv_error *error) {
    const char *table = request->table;
    if (!table || strcmp(table, "observations") == 0 || strcmp(table, "features") == 0)
        return CV_OK;
    bool may_come = is_in_group(table, CV_FEATURE_SELECTIONS, strlen(CV_FEATURE_SELECTIONS));
    for (int i = 0; i < request->call_count; i++) {
        const stage_call *call = &request->calls[i];
        if (call->group && (strcmp(table, call->group) == 0 ||
                            is_in_group(table, call->group, strlen(call->group))))
            return check_member(table, call, error);
        may_come = may_come || (!call->group && call->stage->describes_rows) ||
                   (strcmp(table, "matrix") == 0 && call->stage->replaces_matrix) ||
                   (strcmp(table, "pre_pca") == 0 && is_stage(call, "pca") && request->keep_matrix);
    }
    if (may_come || may_be_result(request->input.path))
        return CV_OK;
    const char *remedy = "name a stage's result as GROUP/NAME, such as pca/rotation";
    if (strcmp(table, "matrix") == 0)
        remedy = "add 'then convert'";
    else if (strcmp(table, "pre_pca") == 0)
        remedy = "it needs pca and --keep-matrix";
    return cv_fail(error, CV_USAGE, "--table is '%s', which no stage here makes; %s", table,
                   remedy);
}

char *choose_table(const cli_request *request, const char *matrix_path) {
    const stage_call *last = &request->calls[request->call_count - 1];
    const bool is_matrix =
        request->table ? strcmp(request->table, "matrix") == 0 : last->stage->replaces_matrix;
    if (is_matrix && matrix_path)
        return format_text("%s", matrix_path);
    if (request->table)
        return format_text("%s", request->table);
    const char *member = last->stage->main_output ? last->stage->main_output : "";
    return format_text("%s%s%s", last->group, *member ? "/" : "", member);
}
