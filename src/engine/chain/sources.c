#include "engine/chain/sources.h"

#include "base/clock.h"
#include "engine/chain/find_inputs.h"
#include "engine/chain/residence.h"
#include "engine/chain/stored_layers.h"

static cv_source_matrix *find(const cv_chain *chain, cv_matrix_ref matrix, bool is_stored_layer) {
    cv_source_matrix *source = chain->sources;
    while (source &&
           !(source->is_stored_layer == is_stored_layer && cv_same_matrix(source->ref, matrix)))
        source = source->next;
    return source;
}

cv_source_matrix *cv_find_source(const cv_chain *chain, cv_matrix_ref matrix) {
    return find(chain, matrix, false);
}

cv_source_matrix *cv_find_stored_layer(const cv_chain *chain, cv_matrix_ref matrix) {
    return find(chain, matrix, true);
}

static void free_source(void *source) {
    cv_input_free(&((cv_source_matrix *)source)->contents);
}

static void free_request(void *request) {
    cv_request_free(request);
}

static cv_request *request_of(cv_chain *chain, const json_t *run, cv_error *error) {
    cv_arena *arena = &chain->dataset.arena;
    cv_request *request = cv_arena_object(arena, sizeof *request, free_request);
    cv_error refusal = {0};
    if (request && !cv_request_init(request, &refusal) &&
        !cv_recorded_request(run, chain->request->parse, request, arena, &refusal))
        return request;
    cv_fail(error, CV_BAD_INPUT, "its recorded command cannot be read (%s); make the result again",
            refusal.message);
    return NULL;
}

/* Reads another matrix of a file that was read with these options, and checked then. */
static void read_element(const cv_chain *chain, cv_read_options options, cv_source_matrix *source,
                         cv_error *error) {
    options.dataset = source->ref.key;
    if (cv_columns_behind(&chain->lineage, source->ref) != CV_OWN_GENES)
        options.column_names = NULL;
    options.skips_checksum = true;
    source->path = options.path;
    cv_read(&options, &source->contents, error);
}

/* A file also seems changed if this one matrix of it cannot be read as the recorded one was. Then
 * that one vouches for the file. */
static cv_found_input find_element(const cv_chain *chain, const cv_input_search *search,
                                   cv_request *reader, cv_source_matrix *source, cv_error *error) {
    const cv_read_options recorded = reader->input;
    reader->input.dataset = source->ref.key;
    cv_found_input found = cv_find_input(search, reader->files, 0, &source->contents);
    if (found.state != CV_INPUT_CHANGED)
        return found;
    reader->input.dataset = recorded.dataset;
    reader->input.most_bytes = 1;
    found = cv_find_input(search, reader->files, 0, &source->contents);
    cv_input_free(&source->contents);
    reader->input.most_bytes = recorded.most_bytes;
    if (found.state == CV_INPUT_SAME)
        read_element(chain, reader->input, source, error);
    return found;
}

/* Reads the INPUT of the past command that has the call at `position`. */
static void read_again(cv_chain *chain, int position, bool needs_values, cv_source_matrix *source,
                       cv_error *error) {
    cv_arena *arena = &chain->dataset.arena;
    const json_t *run = chain->history.calls[position].run;
    const cv_request *latest = request_of(chain, chain->history.provenance, error);
    cv_request *reader = request_of(chain, run, error);
    if (!latest || !reader)
        return;
    const char *result = chain->request->input.path;
    const cv_input_search search = {
        result, cv_where_written(result, chain->history.provenance, latest, arena), run,
        chain->request->inputs_folder, arena};
    cv_plan_reading(chain->request, &reader->input);
    if (!needs_values)
        reader->input.most_bytes = 1;
    const cv_found_input found = source->ref.key
                                     ? find_element(chain, &search, reader, source, error)
                                     : cv_find_input(&search, reader->files, 0, &source->contents);
    source->path = found.path;
    if (found.state != CV_INPUT_SAME && !arena->error->status)
        cv_fail(error, CV_BAD_INPUT, "%s; %s", cv_input_problem(found, arena),
                found.state == CV_INPUT_STREAM
                    ? "save it to a file, and make the result again from that"
                    : "restore it, or name the original's folder with --inputs-from DIR");
}

/* Reading flags can turn one matrix of a file so that the others no longer share its rows. */
static void check_rows(const cv_chain *chain, const cv_source_matrix *source, cv_error *error) {
    const json_t *shape = json_object_get(chain->history.first_input, "shape");
    const int64_t rows = chain->past_count > 0 ? json_integer_value(json_array_get(shape, 0))
                                               : chain->inputs[0].rows;
    if (source->ref.key && source->contents.matrix.rows != rows)
        cv_fail(error, CV_BAD_INPUT,
                "%s: %s has %" PRId64 " rows, but the matrix that was read has %" PRId64
                "; read it with --dataset instead",
                source->path, source->ref.key, source->contents.matrix.rows, rows);
}

static cv_source_matrix *list_source(cv_chain *chain, cv_source_matrix *source, bool is_told,
                                     double start) {
    chain->read_seconds += cv_seconds() - start;
    if (is_told)
        cv_tell_read(&chain->request->events, source->path, &source->contents,
                     cv_seconds() - start);
    source->next = chain->sources;
    return chain->sources = source;
}

static cv_status add_stored_layer(cv_chain *chain, cv_matrix_ref ref, cv_error *error) {
    if (cv_find_stored_layer(chain, ref))
        return CV_OK;
    cv_source_matrix *source = cv_arena_object(&chain->dataset.arena, sizeof *source, free_source);
    if (!source)
        return cv_fail_allocating(error);
    const double start = cv_seconds();
    source->ref = ref;
    if (cv_read_stored_layer(chain, source, error))
        chain->needs_sources = true; /* an output may lack an absent input, but not hide damage */
    else
        list_source(chain, source, true, start);
    return error->status;
}

cv_source_matrix *cv_add_source(cv_chain *chain, cv_matrix_ref ref, int position, bool needs_values,
                                cv_error *error) {
    cv_source_matrix *source = cv_find_source(chain, ref);
    if (source || !(source = cv_arena_object(&chain->dataset.arena, sizeof *source, free_source)))
        return source;
    const double start = cv_seconds();
    source->ref = ref;
    if (chain->past_count > 0)
        read_again(chain, position, needs_values, source, error);
    else
        read_element(chain, chain->request->input, source, error);
    if (!error->status)
        check_rows(chain, source, error);
    if (error->status || chain->dataset.arena.error->status)
        return NULL;
    return list_source(chain, source, needs_values, start);
}

static bool rows_change(const cv_chain *chain, int first, int end) {
    for (int i = first; i < end; i++)
        if (!chain->history.calls[i].call.stage || cv_changes_rows(&chain->history.calls[i].call))
            return true;
    return false;
}

bool cv_mixed_all_rows(const cv_chain *chain) {
    int last = chain->past_count - 1;
    while (last >= 0 && !cv_mixes_rows(&chain->history.calls[last].call))
        last--;
    return !rows_change(chain, 0, last);
}

/* A selection is replayed from its stored list, and any other stage by running it again. That takes
 * the rows that it saw, and no second file. */
static bool can_replay(const cv_chain *chain, int position) {
    const cv_call *call = &chain->history.calls[position].call;
    if (!call->stage || cv_replaces_rows(call) || call->stage->effect == CV_MAKES_SCORES)
        return false;
    for (int i = 0; call->stage->options[i].name; i++)
        if (cv_takes_matrix(&call->stage->options[i]) && call->values[i].text)
            return false;
    return !cv_mixes_rows(call) || cv_mixed_all_rows(chain) ||
           !rows_change(chain, position + 1, chain->past_count);
}

/* Past a stage that cannot be replayed, an earlier result that holds the matrix serves. */
static void add_earlier_result(cv_chain *chain, cv_matrix_ref wanted, cv_matrix_ref obstacle,
                               cv_error *error) {
    const cv_past_call *calls = chain->history.calls;
    for (int i = obstacle.after + 1; i < chain->past_count; i++) {
        const cv_matrix_ref held = cv_state_after(&chain->lineage, i)->current;
        if (calls[i].run != calls[i - 1].run && cv_descends_from(&chain->lineage, wanted, held) &&
            cv_descends_from(&chain->lineage, held, obstacle)) {
            cv_add_source(chain, held, i, true, error);
            return;
        }
    }
    cv_fail(error, CV_BAD_INPUT,
            "they went through %s, which cannot be replayed; end a command after %s, and go on "
            "from its result",
            calls[obstacle.after].name, calls[obstacle.after].name);
}

cv_status cv_provide_matrix(cv_chain *chain, cv_matrix_ref matrix, cv_error *error) {
    if (cv_is_at_hand(chain, matrix))
        return CV_OK;
    if (cv_input_stores(chain, matrix))
        return add_stored_layer(chain, matrix, error);
    cv_matrix_ref start = matrix;
    while (cv_is_derived(start) && can_replay(chain, start.after))
        start = chain->lineage.links[start.after].input;
    if (start.after == CV_FROM_INPUT)
        cv_add_source(chain, start, 0, true, error);
    else
        add_earlier_result(chain, matrix, start, error);
    return error->status;
}

void cv_fail_for_lack(const cv_chain *chain, const char *needer, const char *what,
                      const cv_error *cause, cv_error *error) {
    if (cause->status && chain->past_count == 0)
        cv_fail(error, cause->status, "%s", cause->message);
    else if (cause->status)
        cv_fail(error, cause->status, "%s needs the %s behind %s, but %s", needer, what,
                chain->request->input.path, cause->message);
}

bool cv_lies_along(const cv_axis *axis, const cv_input *file) {
    const cv_axis columns = cv_columns_of(file);
    bool fits = axis->labels && !cv_axis_id(axis, 0) == !cv_axis_id(&columns, 0);
    for (int64_t i = 0; fits && i < axis->count; i++)
        fits = cv_axis_origin(axis, i) < columns.count &&
               (!cv_axis_id(axis, i) ||
                strcmp(cv_axis_id(axis, i), cv_axis_id(&columns, cv_axis_origin(axis, i))) == 0);
    return fits;
}

cv_status cv_read_sources(cv_chain *chain, cv_error *error) {
    for (int i = chain->past_count; i < chain->history.count && !error->status; i++) {
        const cv_past_call *past = &chain->history.calls[i];
        const char *key = cv_key_used_by(&past->call);
        cv_error cause = {0};
        if (!key && chain->lacks_matrix && cv_needs_matrix(chain, i - chain->past_count))
            key = "matrix";
        if (key && !cv_is_among_results(chain, chain->lineage.links[i].input))
            cv_provide_matrix(chain, chain->lineage.links[i].input, &cause);
        if (!cause.status && cv_provide_matrix(chain, chain->lineage.links[i].counts, &cause))
            key = CV_COUNTS_KEY;
        cv_fail_for_lack(chain, past->name, key, &cause, error);
    }
    return error->status;
}
