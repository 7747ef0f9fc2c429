#include "engine/chain/chain.h"

#include "base/clock.h"
#include "engine/chain/cache.h"
#include "engine/chain/delivery.h"
#include "engine/chain/held.h"
#include "engine/chain/inputs.h"
#include "engine/chain/name_check.h"
#include "engine/chain/output_layers.h"
#include "engine/chain/ranks.h"
#include "engine/chain/results.h"
#include "engine/chain/resume.h"
#include "engine/chain/revise.h"
#include "engine/chain/run_stage.h"
#include "engine/chain/sources.h"
#include "engine/plan/plan.h"
#include "io/source/checksum.h"

/* A stage that only has the matrix written counts unless an earlier one changed it. */
static int find_last_change(const cv_request *request) {
    int last = 0;
    for (int i = 0; i < request->call_count; i++) {
        const cv_stage *stage = request->calls[i].stage;
        if (cv_alters_matrix(stage) || cv_chooses_matrix(&request->calls[i]) ||
            (stage->effect == CV_WRITES_MATRIX && !cv_alters_matrix(request->calls[last].stage)))
            last = i;
    }
    return last;
}

void cv_begin_chain(const cv_request *request, cv_chain *chain, cv_error *error) {
    *chain = (cv_chain){.request = request,
                        .started = time(NULL),
                        .start_seconds = cv_seconds(),
                        .last_change = find_last_change(request),
                        .dataset = {.matrices = request->matrices,
                                    .index_base = request->index_base,
                                    .arena.error = error,
                                    .warn = request->events.warning,
                                    .listener = request->events.context}};
    cv_begin_startup(request, &chain->startup, error);
    cv_arena *arena = &chain->dataset.arena;
    chain->inputs = cv_arena_alloc(arena, request->file_count, sizeof *chain->inputs);
    chain->stages = cv_arena_alloc(arena, request->call_count, sizeof *chain->stages);
    for (int i = 0; chain->stages && i < request->call_count; i++) {
        cv_stage_record *stage = &chain->stages[i];
        stage->call = request->calls[i];
        if (!(stage->checksum = XXH3_createState()) || XXH3_64bits_reset(stage->checksum))
            cv_fail_allocating(error);
    }
}

/* Everything that overlaps the start of CUDA. */
static void prepare(cv_chain *chain, cv_error *error) {
    if (cv_check_names_early(chain, error) || cv_read_inputs(chain, error))
        return;
    const cv_input *input = &chain->inputs[0].contents;
    cv_dataset *dataset = &chain->dataset;
    dataset->current.axes[0] = cv_rows_of(input);
    dataset->current.axes[1] = dataset->features = dataset->genes = cv_columns_of(input);
    chain->lacks_matrix = cv_lacks_matrix(input);
    if (cv_trace_chain(chain, input, error))
        return;
    chain->gene_kind = cv_columns_behind(&chain->lineage, cv_state_before(chain, 0)->expression);
    chain->last_revision = cv_plan_revisions(chain, error);
    chain->holds_back_results = true;
    if (error->status || (input->stored && cv_resume(chain, input->stored, error)) ||
        cv_check_names(chain, error) || cv_read_sources(chain, error) ||
        cv_choose_output_layers(chain, error))
        return;
    chain->writer =
        cv_start_writer(chain->files, chain->file_count, chain->request->threads, error);
    if (!chain->writer)
        return;
    cv_queue_job(chain->writer,
                 (cv_write_job){CV_WRITE_ROW_COUNT, .row_count = dataset->current.axes[0].count});
    if (input->stored)
        cv_save_stored_parts(chain, input->stored);
    if (chain->last_revision < 0)
        cv_write_waiting_arrays(chain);
}

static void run_stages(cv_chain *chain, cv_error *error) {
    const cv_request *request = chain->request;
    const cv_startup *startup = &chain->startup;
    cv_backend *backend = chain->backend;
    backend->team = request->team && request->team->size > 1 ? request->team : NULL;
    backend->listen = request->events.progress;
    backend->note = request->events.note;
    backend->listener = request->events.context;
    if (request->device.kind != CV_DEVICE_CPU)
        CV_NOTIFY(&request->events, device_chosen, &startup->report, startup->ordinal,
                  startup->seconds);
    cv_warn_of_mistakes(request);
    /* While a stage runs, every failure goes to the back end, so that the rest of it is skipped. */
    chain->dataset.arena.error = &backend->error;
    for (int i = 0;
         i < request->call_count && !error->status && !cv_writer_has_failed(chain->writer); i++)
        if (!cv_run_stage(chain, i, error))
            cv_deliver_layers(chain, i, error);
    chain->dataset.arena.error = error;
}

cv_status cv_compute_chain(cv_chain *chain, cv_error *error) {
    sem_post(&chain->startup.may_report);
    if (!error->status)
        prepare(chain, error);
    chain->backend = cv_finish_startup(&chain->startup, error);
    if (!error->status && !cv_compare_ranks(chain, error))
        run_stages(chain, error);
    cv_stop_writer(chain->writer, &chain->write_seconds, error);
    if (chain->inputs)
        cv_finish_checksum(&chain->unfinished_checksum, &chain->inputs[0].contents, error);
    if (error->status)
        return error->status;
    for (int i = 0; i < chain->request->call_count; i++)
        if (chain->stages[i].has_digest)
            XXH3_64bits_update(chain->stages[i].checksum, &chain->stages[i].digest,
                               sizeof(uint64_t));
    return CV_OK;
}

void cv_free_chain(cv_chain *chain) {
    const cv_request *request = chain->request;
    if (chain->backend)
        cv_matrix_release(chain->backend, &chain->matrix);
    chain->met_need = CV_NEEDED_TO_END;
    cv_release_held(chain, request->call_count);
    cv_backend_close(chain->backend);
    cv_free_host_cache(chain);
    cv_matrix_free(&chain->substitute);
    for (int i = request->input_in_memory ? 1 : 0; chain->inputs && i < request->file_count; i++)
        cv_input_free(&chain->inputs[i].contents);
    for (int i = 0; chain->stages && i < request->call_count; i++) {
        XXH3_freeState(chain->stages[i].checksum);
        cv_arena_free(&chain->stages[i].step.arena);
    }
    cv_dataset_free(&chain->dataset);
}

json_t *cv_stage_parameters(const cv_stage_record *stage) {
    cv_call call = stage->call;
    for (int i = 0; call.stage->options[i].name; i++)
        if (stage->step.resolved[i].given)
            call.values[i] = stage->step.resolved[i];
    return cv_values_to_json(call.stage->options, call.values);
}
