#include "engine/chain/inputs.h"

#include "base/clock.h"
#include "engine/chain/residence.h"
#include "engine/plan/output_paths.h"
#include "engine/plan/text_table.h"

/* A stage that borrows its matrix writes none, yet a chain may be split after it. The next command
 * then reads the recorded input again. */
static bool can_read_again(const cv_named_file *file, const cv_dataset *stored, cv_error *error) {
    cv_arena arena = {.error = error};
    const cv_history history = cv_read_history(stored->provenance, &arena);
    bool has_borrowed = false;
    for (int i = 0; i < history.count; i++)
        has_borrowed |= cv_borrows_matrix(&history.calls[i].call);
    cv_arena_free(&arena);
    return has_borrowed && file->call < 0 && !cv_has_reading_flags(file->options);
}

cv_status cv_read_named_file(const cv_named_file *file, cv_input *contents, cv_error *error) {
    if (file->kind == CV_OPTION_ENTRIES)
        return cv_read_names(file->options->path, contents, error);
    if (file->kind == CV_OPTION_TABLE)
        return cv_read_annotation_table(file->options->path, contents, error);
    if (file->kind == CV_OPTION_SETS)
        return cv_read_gene_sets(file->options->path, contents, error);
    if (file->kind == CV_OPTION_RESULT)
        return cv_read_model(file->options->path, contents, error);
    /* The path of a stack is that of its first sample, which cannot stand for the rest. */
    if (cv_read(file->options, contents, error) != CV_BAD_INPUT ||
        cv_is_stacked(&file->options->samples) ||
        !cv_result_lacks_matrix(file->options->path, error))
        return error->status;
    const cv_error refusal = *error;
    *error = (cv_error){0};
    if (cv_read_model(file->options->path, contents, error))
        return error->status;
    contents->matrix = (cv_matrix){.rows = contents->stored->current.axes[0].count,
                                   .columns = contents->stored->current.axes[1].count};
    if (!file->may_lack_matrix && !can_read_again(file, contents->stored, error))
        *error = refusal;
    return error->status;
}

/* Whether --use names scores of this command or of the result that is its input. */
static bool names_scores(const cv_chain *chain, int position, const char *key) {
    const cv_dataset *stored = chain->inputs[0].contents.stored;
    bool is_scores = stored && cv_find_kind(&stored->results, key, CV_SCORES);
    for (const cv_call *call = chain->request->calls; call < chain->request->calls + position;
         call++)
        is_scores |=
            call->stage->effect == CV_MAKES_SCORES && call->group && strcmp(call->group, key) == 0;
    return is_scores;
}

/* Whether the stage's matrix is scores that a stage made, in this command or an earlier one. */
static bool works_on_scores(const cv_chain *chain, int position) {
    for (int i = position; i >= 0; i--) {
        const cv_call *call = &chain->request->calls[i];
        if (i < position && call->stage->effect == CV_MAKES_SCORES)
            return true;
        if (i < position && call->stage->effect == CV_MAKES_VALUES)
            return false;
        if (i == position ? cv_key_used_by(call) != NULL : cv_chooses_matrix(call))
            return names_scores(chain, i, cv_key_used_by(call));
    }
    const cv_dataset *stored = chain->inputs[0].contents.stored;
    for (int i = 0; stored && i < stored->results.count; i++)
        if (cv_is_kind(&stored->results.items[i], CV_SCORES) &&
            strcmp(stored->results.items[i].axes[1].word, stored->current.axes[1].word) == 0)
            return true;
    return false;
}

cv_status cv_read_inputs(cv_chain *chain, cv_error *error) {
    const cv_request *request = chain->request;
    cv_plan_reading(request, request->files[0].options);
    for (int i = 0; i < request->file_count; i++) {
        const cv_named_file *file = &request->files[i];
        cv_input_record *input = &chain->inputs[i];
        const double start = cv_seconds();
        if (file->call >= 0)
            file->options->prefers_scores = works_on_scores(chain, file->call);
        cv_read_options options = *file->options;
        options.unfinished_checksum = i == 0 ? &chain->unfinished_checksum : NULL;
        options.keeps_half = cv_keeps_half(request, file);
        cv_named_file own = *file;
        own.options = &options;
        if (i == 0 && request->input_in_memory) {
            const cv_input *given = request->input_in_memory;
            input->contents = (cv_input){"memory", .matrix = given->matrix, .rows = given->rows,
                                         .columns = given->columns};
        } else if (cv_read_named_file(&own, &input->contents, error) ||
                   cv_check_sample_paths(request, &input->contents, error)) {
            return error->status;
        }
        const double seconds = cv_seconds() - start;
        chain->read_seconds += seconds;
        input->rows = input->contents.matrix.rows;
        input->columns = input->contents.matrix.columns;
        if (file->call >= 0)
            chain->stages[file->call].call.values[file->option].file = &input->contents;
        cv_tell_read(&request->events, cv_input_name(file->options->path), &input->contents,
                     seconds);
    }
    const cv_input *first = &chain->inputs[0].contents;
    const bool is_sparse = first->reader ? first->reader->row_offsets : first->matrix.row_offsets;
    return is_sparse ? cv_check_sparse_input(request, error) : CV_OK;
}
