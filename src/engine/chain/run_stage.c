#include "engine/chain/run_stage.h"

#include "base/clock.h"
#include "device/digest.h"
#include "device/half.h"
#include "engine/chain/cache.h"
#include "engine/chain/delivery.h"
#include "engine/chain/held.h"
#include "engine/chain/layers.h"
#include "engine/chain/loan.h"
#include "engine/chain/memory_check.h"
#include "engine/chain/ranks.h"
#include "engine/chain/residence.h"
#include "engine/chain/results.h"
#include "engine/chain/revise.h"
#include "engine/chain/room.h"
#include "engine/chain/row_sink.h"
#include "engine/chain/warnings.h"

/* Planning has checked the groups, except those of a stage that names them only when it runs. */
static void check_free_groups(cv_chain *chain, const cv_arrays *outputs) {
    const cv_request *request = chain->request;
    for (int output = 0; output < outputs->count; output++) {
        const char *path = outputs->items[output].path;
        const char *group =
            cv_arena_format(&chain->dataset.arena, "%.*s", cv_group_length(path), path);
        bool is_taken = cv_has_group(&chain->dataset.results, group);
        for (int i = 0; i < request->call_count && !request->replaces_groups; i++)
            is_taken |= request->calls[i].group && strcmp(request->calls[i].group, group) == 0;
        if (is_taken)
            cv_fail(&chain->backend->error, CV_USAGE,
                    "it writes /%s, as another stage does; give that one its own --name GROUP",
                    group);
    }
}

/* Returns the path of the output that is also the next matrix, if there is one. */
static const char *save_outputs(cv_chain *chain, int position) {
    cv_stage_record *record = &chain->stages[position];
    cv_step *step = &record->step;
    const void *next_values = step->next.lazy ? step->next.lazy->copy_of : step->next.values;
    const char *matrix_path = NULL;
    if (step->stage->effect != CV_KEEPS_MATRIX)
        cv_queue_job(chain->writer,
                     (cv_write_job){CV_WRITE_ROW_COUNT, .row_count = step->next_rows.count});
    cv_revise_results(chain, position);
    if (!step->group)
        check_free_groups(chain, &step->outputs);
    for (int i = 0; i < step->outputs.count; i++)
        if (next_values && step->outputs.items[i].data == next_values)
            matrix_path = cv_arena_format(&chain->dataset.arena, "%s", step->outputs.items[i].path);
    record->first_array = chain->dataset.results.count;
    if (cv_step_fetch(step, chain->dataset.index_base) == CV_OK)
        for (int i = 0; i < step->outputs.count; i++)
            cv_save_array(chain, &step->outputs.items[i], record->checksum);
    for (int i = 0; i < step->annotations.count; i++)
        cv_place_annotation(&chain->dataset.annotations, &step->annotations.items[i].axis,
                            &step->annotations.items[i].column, &chain->backend->error);
    cv_save_kept_columns(chain, position);
    record->end_array = chain->dataset.results.count;
    return matrix_path;
}

/* An array that held the matrix does so while it has the same entries, as scores that have followed
 * a selection of rows do. */
static bool still_holds_matrix(const cv_dataset *dataset, const cv_step *step) {
    const cv_array *array =
        dataset->current_path ? cv_find_array(&dataset->results, dataset->current_path, "") : NULL;
    const bool keeps_values =
        step->stage->effect == CV_WRITES_MATRIX ||
        (step->stage->effect == CV_DROPS_ENTRIES && step->next_rows.subset != step->rows.subset);
    return array && keeps_values && cv_same_axis(&array->axes[0], &step->next_rows) &&
           cv_same_axis(&array->axes[1], &step->next_columns);
}

static void advance_matrix(cv_chain *chain, cv_stage_record *record, const char *array_path,
                           bool used_sink) {
    const cv_step *step = &record->step;
    cv_dataset *dataset = &chain->dataset;
    cv_axis *axes = dataset->current.axes;
    const bool is_new = used_sink || cv_has_contents(&step->next);
    if (is_new) {
        cv_matrix_release(chain->backend, &chain->matrix);
        chain->matrix = step->next;
        chain->current_held = NULL;
    }
    if (is_new && !used_sink)
        chain->host_copy = NULL;
    if (array_path || !still_holds_matrix(dataset, step))
        dataset->current_path = array_path ? array_path : "matrix";
    axes[0] = step->next_rows;
    axes[1] = step->next_columns;
    if (step->next_columns.labels)
        dataset->features = step->next_columns;
    /* A matrix that is no output counts in the stage's checksum through a digest of its values. */
    record->has_digest = !array_path;
    if (record->has_digest && !used_sink)
        record->digest = cv_matrix_digest(chain->backend, &chain->matrix);
}

/* verify has the stages after the last change work on the stored matrix: see state.h. */
static void substitute_matrix(cv_chain *chain) {
    const cv_matrix *own = &chain->matrix;
    cv_matrix *other = &chain->substitute;
    if (other->rows != own->rows || other->columns != own->columns ||
        other->type != cv_type_without_half(own->type) || cv_is_sparse(other) != cv_is_sparse(own))
        return;
    cv_matrix_release(chain->backend, &chain->matrix);
    chain->matrix = cv_place_matrix(chain, other, true);
    chain->current_held = NULL;
    chain->has_substituted = true;
}

/* Returns whether the stage, as the last one, handed its matrix over in blocks (row_sink.h). */
static bool run_and_time(cv_chain *chain, int position) {
    cv_stage_record *record = &chain->stages[position];
    const bool has_sink =
        position == chain->request->call_count - 1 && record->call.stage->effect == CV_MAKES_VALUES;
    cv_row_sink sink = {0};
    if (has_sink)
        cv_open_sink(&sink, chain, &record->step);
    const double start = cv_seconds();
    cv_step_run(&record->step);
    record->seconds += cv_seconds() - start - sink.seconds;
    if (has_sink)
        cv_close_sink(&sink, &record->digest);
    return sink.rows > 0;
}

/* If the step ran out of memory and some can be freed, resets it to `fresh` and returns true. */
static bool makes_room(cv_chain *chain, int position, const cv_step *fresh) {
    cv_step *step = &chain->stages[position].step;
    cv_backend *backend = chain->backend;
    const cv_error failure = backend->error;
    if (failure.status != CV_NO_MEMORY)
        return false;
    cv_matrix_release(backend, &step->operand);
    cv_matrix_release(backend, &step->next);
    cv_step_free_outputs(step);
    cv_arena_free(&step->arena);
    *step = *fresh;
    backend->error = (cv_error){0};
    if (!cv_free_more(chain, position))
        backend->error = failure;
    return cv_ok(backend);
}

/* The genes are the columns of the expression, less any that a selection among them drops. */
static void follow_genes(cv_chain *chain, int position) {
    cv_dataset *dataset = &chain->dataset;
    const cv_lineage_state *state = &cv_link_of(chain, position)->after;
    if (cv_same_matrix(state->current, state->expression) ||
        (state->has_all_genes && dataset->current.axes[1].labels == dataset->genes.labels))
        dataset->genes = dataset->current.axes[1];
    chain->gene_kind = cv_columns_behind(&chain->lineage, state->expression);
}

/* --keep-matrix keeps what went into the first scores that no later stage replaces. */
static bool keeps_its_input(const cv_chain *chain, int position) {
    const cv_request *request = chain->request;
    const cv_call *call = &request->calls[position];
    bool keeps = request->keep_matrix && !chain->has_saved_pre_pca &&
                 cv_saves_layer(call->stage, CV_PRE_PCA);
    for (const cv_call *later = call + 1; keeps && later < request->calls + request->call_count;
         later++)
        keeps = !later->group || strcmp(later->group, call->group) != 0;
    return keeps;
}

static void run_and_save(cv_chain *chain, int position, cv_loan *loan) {
    cv_backend *backend = chain->backend;
    cv_stage_record *record = &chain->stages[position];
    const cv_stage *stage = record->call.stage;
    const cv_step fresh = record->step;
    cv_leave_room(chain);
    if (cv_ok(backend))
        cv_prepare_matrix(chain, stage);
    if (cv_ok(backend))
        cv_hold_input(chain, position);
    if (cv_ok(backend) && keeps_its_input(chain, position))
        cv_save_pre_pca(chain, NULL);
    if (cv_ok(backend))
        cv_furnish_stage(chain, position);
    if (!cv_ok(backend))
        return;
    const char *doubt = NULL;
    bool used_sink = false;
    do {
        cv_matrix counts = cv_counts_beside(chain, position);
        record->step.counts = counts.rows ? &counts : NULL;
        doubt = cv_check_units(chain, position);
        used_sink = !cv_step_prepare(&record->step) && run_and_time(chain, position);
        record->step.counts = NULL;
        cv_matrix_release(backend, &counts);
    } while (makes_room(chain, position, &fresh));
    if (doubt)
        cv_add_doubt(chain, &record->step, doubt);
    if (!cv_ok(backend)) {
        cv_matrix_release(backend, &record->step.next);
        return;
    }
    cv_close_loan(chain, position, loan);
    record->ranks = stage->streams && backend->team ? backend->team->size : 1;
    cv_retire_cache(chain, position);
    const char *array_path = save_outputs(chain, position);
    if (stage->effect != CV_KEEPS_MATRIX && !chain->lacks_matrix)
        advance_matrix(chain, record, array_path, used_sink);
    follow_genes(chain, position);
    if (position != chain->last_change || !cv_ok(backend))
        return;
    cv_complete_layers(chain);
    cv_save_last_matrix(chain);
    if (chain->substitute.rows > 0)
        substitute_matrix(chain);
}

/* What has moved since the run began, less `earlier`. */
static cv_traffic traffic_since(const cv_chain *chain, cv_traffic earlier) {
    const cv_backend *backend = chain->backend;
    const cv_row_reader *reader = chain->inputs[0].contents.reader;
    return (cv_traffic){backend->bytes_to_device - earlier.to_device,
                        backend->bytes_to_host - earlier.to_host,
                        (reader ? reader->bytes_read : 0) - earlier.from_disk,
                        (backend->team ? backend->team->bytes_sent : 0) - earlier.to_ranks,
                        backend->passes - earlier.passes};
}

static void announce(cv_chain *chain, const cv_stage_record *record) {
    const cv_events *events = &chain->request->events;
    const cv_backend *backend = chain->backend;
    const char *name = record->call.stage->name;
    if (*record->step.warning)
        cv_tell_warning(chain, record->call.stage, record->step.warning);
    const cv_stage_summary summary = {name,
                                      record->step.outcome,
                                      backend->device,
                                      record->seconds,
                                      record->traffic.passes,
                                      record->ranks,
                                      backend->team ? backend->team->size : 0};
    CV_NOTIFY(events, stage_finished, &summary);
}

/* Outputs that omit the current matrix as such still hold it if it is the expression. */
static bool is_unwritten(const cv_chain *chain, int position) {
    const cv_lineage_state *state = &cv_link_of(chain, position)->after;
    return cv_passes_matrix_on(chain->request->calls[position].stage) &&
           !cv_needs_matrix(chain, position) &&
           (chain->lacks_matrix || !cv_same_matrix(state->current, state->expression));
}

cv_status cv_run_stage(cv_chain *chain, int position, cv_error *error) {
    const cv_request *request = chain->request;
    cv_backend *backend = chain->backend;
    cv_stage_record *record = &chain->stages[position];
    const cv_stage *stage = record->call.stage;
    CV_NOTIFY(&request->events, stage_started, stage->name);
    const cv_traffic earlier = traffic_since(chain, (cv_traffic){0});
    const double start = cv_seconds() - chain->read_seconds; /* reading is no transfer */
    if (position == 0 && (!cv_switches_matrix(chain, 0) || cv_borrows_matrix(&record->call) ||
                          cv_is_wanted(chain, cv_state_before(chain, 0)->current, 0)))
        cv_place_input(chain);
    cv_loan loan = cv_open_loan(chain, position);
    if (cv_ok(backend))
        cv_switch_matrix(chain, position);
    const cv_matrix_ref root = cv_root_of(&chain->lineage, cv_link_of(chain, position)->input);
    const double log_base = cv_units_of(chain, cv_link_of(chain, position)->input).marked_base;
    record->step = (cv_step){.stage = stage,
                             .group = record->call.group,
                             .backend = backend,
                             .values = record->call.values,
                             .matrix = &chain->matrix,
                             .rows = chain->dataset.current.axes[0],
                             .columns = chain->dataset.current.axes[1],
                             .is_matrix_unwritten = is_unwritten(chain, position),
                             .dataset = &chain->dataset,
                             .input = &chain->inputs[0].contents,
                             .root_path = root.key,
                             .log_base = log_base == M_E ? 0 : log_base,
                             .seed = (uint64_t)request->seed,
                             .cache = &chain->cache};
    if (!(cv_ok(backend) && cv_check_memory(chain, position, error)) &&
        cv_runs_here(request, position))
        run_and_save(chain, position, &loan);
    cv_close_loan(chain, position, &loan);
    if (error->status)
        return error->status;
    cv_step_free_outputs(&record->step);
    record->transfer_seconds = cv_seconds() - chain->read_seconds - start - record->seconds;
    record->traffic = traffic_since(chain, earlier);
    if (cv_ok(backend))
        announce(chain, record);
    if (!cv_ok(backend))
        cv_fail(error, backend->error.status, "%s on %s: %s", stage->name, cv_subject_of(request),
                backend->error.message);
    return error->status;
}
