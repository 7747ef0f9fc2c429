/* Computes a chain: read, upload once, run each stage. CUDA starts while the input is read, and
 * each stage's results are written while the next stage runs. */
#include "cli/chain.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "cli/calls.h"
#include "cli/findings.h"
#include "cli/messages.h"
#include "cli/outlook.h"
#include "cli/process.h"
#include "cli/progress.h"
#include "cli/ranks.h"
#include "cli/residence.h"
#include "cli/slips.h"
#include "cli/stream.h"
#include "device/digest.h"
#include "device/lazy.h"

void begin_chain(const cli_request *request, running_chain *chain) {
    *chain = (running_chain){
        .record = {.request = request, .started = time(NULL), .start_seconds = cv_seconds()}};
    chain_record *record = &chain->record;
    begin_selection(request, &record->selection);
    record->inputs = allocate_zeroed(request->file_count * sizeof *record->inputs);
    record->stages = allocate_zeroed(request->call_count * sizeof *record->stages);
    for (int i = 0; i < request->call_count; i++) {
        stage_record *stage = &record->stages[i];
        stage->call = &request->calls[i];
        memcpy(stage->values, stage->call->values, sizeof stage->values);
        stage->checksum = require_memory(XXH3_createState());
        XXH3_64bits_reset(stage->checksum);
        const cv_stage *kind = stage->call->stage;
        if (alters_matrix(kind) ||
            (kind->replaces_matrix && !alters_matrix(request->calls[chain->last_change].stage)))
            chain->last_change = i;
    }
}

/* A stage without a group, such as predict, names the groups of its outputs itself. */
static void check_free_groups(running_chain *chain, const stage_record *record) {
    const cli_request *request = chain->record.request;
    for (int output = 0; output < record->step.output_count; output++) {
        const char *path = record->step.outputs[output].path;
        const int length = (int)strcspn(path, "/");
        bool is_taken = false;
        for (int i = 0; i < chain->outcome.array_count; i++)
            is_taken = is_taken || is_in_group(chain->arrays[i].path, path, length);
        for (int i = 0; i < request->call_count; i++) {
            const char *group = request->calls[i].group;
            is_taken = is_taken || (group && is_in_group(path, group, strlen(group)));
        }
        if (is_taken)
            cv_fail(&chain->backend->error, CV_USAGE,
                    "it writes /%.*s, as another stage does; give that one its own --name GROUP",
                    length, path);
    }
}

/* Returns the path of the array that is also the next matrix, if there is one. */
static const char *harvest_outputs(running_chain *chain, stage_record *record) {
    cv_step *step = &record->step;
    const char *group = record->call->group;
    const char *matrix_path = NULL;
    if (!group)
        check_free_groups(chain, record);
    for (int i = 0; i < step->output_count; i++) {
        cv_array *array = &step->outputs[i];
        char *name = array->path;
        array->path = format_text("%s%s%s", group ? group : "", group && *name ? "/" : "", name);
        free(name);
        if (array->data == (step->next.lazy ? step->next.lazy->copy_of : step->next.values) &&
            array->data)
            matrix_path = array->path;
    }
    if (cv_step_fetch(step, chain->outcome.index_base) == CV_OK)
        for (int i = 0; i < step->output_count; i++)
            harvest_array(chain, &step->outputs[i], record->checksum);
    return matrix_path;
}

static void advance_matrix(running_chain *chain, stage_record *record, const char *array_path,
                           bool was_streamed) {
    const cv_step *step = &record->step;
    const bool is_new =
        was_streamed || step->next.values || step->next.row_offsets || step->next.lazy;
    if (is_new) {
        cv_matrix_release(chain->backend, &chain->matrix);
        chain->matrix = step->next;
        record->made_float32 = step->next.type == CV_FLOAT32;
    }
    if (is_new && !was_streamed)
        chain->on_host = NULL;
    /* An array that held the matrix no longer does once its entries go by other labels. */
    if (is_new || !chain->matrix_path || !cv_same_axis(&chain->axes[0], &step->next_rows) ||
        !cv_same_axis(&chain->axes[1], &step->next_columns)) {
        free(chain->matrix_path);
        chain->matrix_path = format_text("%s", array_path ? array_path : "matrix");
    }
    chain->axes[0] = step->next_rows;
    chain->axes[1] = step->next_columns;
    if (step->next_columns.labels)
        chain->features = step->next_columns;
    record->has_digest = !array_path;
    if (record->has_digest && !was_streamed)
        record->digest = cv_matrix_digest(chain->backend, &chain->matrix);
}

/* Returns whether the stage handed its matrix over in blocks. */
static bool run_step(running_chain *chain, stage_record *record) {
    const cli_request *request = chain->record.request;
    const cv_stage *stage = record->call->stage;
    const bool may_stream = record->call == &request->calls[request->call_count - 1] &&
                            stage->replaces_matrix && !stage->matrix_output;
    row_stream stream = {0};
    progress_meter meter = {0};
    if (may_stream)
        open_stream(&stream, chain, &record->step);
    if (!request->quiet)
        start_meter(&meter, chain->backend, stage->name);
    const double start = cv_seconds();
    cv_step_run(stage, &record->step);
    record->seconds += cv_seconds() - start - stream.seconds;
    stop_meter(&meter, chain->backend);
    if (may_stream)
        close_stream(&stream, &record->digest);
    return stream.rows > 0;
}

static void substitute_matrix(running_chain *chain) {
    const cv_matrix *own = &chain->matrix;
    cv_matrix *other = &chain->substitute;
    if (other->rows != own->rows || other->columns != own->columns || other->type != own->type ||
        cv_is_sparse(other) != cv_is_sparse(own))
        return;
    cv_matrix_release(chain->backend, &chain->matrix);
    place_matrix(chain, other, true);
    chain->has_substituted = true;
}

static stage_traffic traffic_so_far(const running_chain *chain) {
    const cv_backend *backend = chain->backend;
    const cv_row_reader *reader = chain->record.inputs[0].contents.reader;
    return (stage_traffic){backend->bytes_to_device, backend->bytes_to_host,
                           reader ? reader->bytes_read : 0,
                           backend->team ? backend->team->bytes_sent : 0, backend->passes};
}

static stage_traffic traffic_since(const running_chain *chain, stage_traffic then) {
    const stage_traffic now = traffic_so_far(chain);
    return (stage_traffic){now.to_device - then.to_device, now.to_host - then.to_host,
                           now.from_disk - then.from_disk, now.to_ranks - then.to_ranks,
                           now.passes - then.passes};
}

static void announce_stage(const running_chain *chain, const stage_record *record) {
    const cv_team *team = chain->backend->team;
    char manner[64] = "";
    if (team)
        snprintf(manner, sizeof manner, ", %d of %d ranks", record->ranks, team->size);
    else if (record->traffic.passes > 0)
        snprintf(manner, sizeof manner, ", in blocks (passes: %" PRId64 ")",
                 record->traffic.passes);
    print_note("%-10s %8.3f s on %s%s", record->call->stage->name, record->seconds,
               chain->backend->device, manner);
}

static void run_and_harvest(running_chain *chain, int position) {
    stage_record *record = &chain->record.stages[position];
    const cv_error *error = &chain->backend->error;
    const cv_step fresh = record->step;
    if (runs_on_one_rank(record->call->stage) && !writes_outputs(chain->record.request))
        return;
    if (!error->status)
        settle_matrix(chain, record->call->stage);
    if (!error->status)
        harvest_before(chain, record->call);
    if (!error->status)
        supply_findings(chain, position);
    if (error->status)
        return;
    bool was_streamed = false;
    do {
        was_streamed =
            !cv_step_prepare(record->call->stage, &record->step) && run_step(chain, record);
    } while (retreat_to_blocks(chain, record, &fresh));
    if (error->status) {
        cv_matrix_release(chain->backend, &record->step.next);
        return;
    }
    record->ranks =
        record->call->stage->streams && chain->backend->team ? chain->backend->team->size : 1;
    retire_findings(chain, position);
    record->first_array = chain->outcome.array_count;
    const char *array_path = harvest_outputs(chain, record);
    note_kept_columns(chain, record);
    record->end_array = chain->outcome.array_count;
    if (record->call->stage->replaces_matrix)
        advance_matrix(chain, record, array_path, was_streamed);
    if (position != chain->last_change || error->status)
        return;
    harvest_final_matrix(chain);
    if (chain->substitute.rows > 0)
        substitute_matrix(chain);
}

static cv_status run_stage(running_chain *chain, int position, cv_error *error) {
    const cli_request *request = chain->record.request;
    cv_backend *backend = chain->backend;
    stage_record *record = &chain->record.stages[position];
    const char *name = record->call->stage->name;
    record->step = (cv_step){.backend = backend,
                             .values = record->values,
                             .matrix = &chain->matrix,
                             .rows = chain->axes[0],
                             .columns = chain->axes[1],
                             .seed = (uint64_t)request->seed,
                             .cache = &chain->found};
    const stage_traffic earlier = traffic_so_far(chain);
    const double start = cv_seconds();
    if (position == 0)
        upload_input(chain);
    if (cv_ok(backend) && check_forecast(chain, position, error))
        return error->status;
    run_and_harvest(chain, position);
    cv_step_free(&record->step);
    record->transfer_seconds = cv_seconds() - start - record->seconds;
    record->traffic = traffic_since(chain, earlier);

    if (backend->error.status != CV_OK)
        return cv_fail(error, backend->error.status, "%s on %s: %s", name,
                       display_name(request->input.path), backend->error.message);
    if (*record->step.warning)
        print_warning("%s: %s", name, record->step.warning);
    announce_stage(chain, record);
    return CV_OK;
}

/* Everything that overlaps the start of CUDA. */
static cv_status prepare(running_chain *chain, cv_error *error) {
    if (read_inputs(&chain->record, error) || check_carried(chain, error) ||
        take_carried_findings(chain, error))
        return error->status;
    const cv_input *input = &chain->record.inputs[0].contents;
    chain->axes[0] = cv_file_axis("observation", input->matrix.rows, &input->rows);
    chain->axes[1] = chain->features =
        cv_file_axis("feature", input->matrix.columns, &input->columns);
    chain->writer = start_writer(chain->files, chain->file_count, chain->record.request->threads);
    prepare_harvest(chain);
    carry_forward(chain);
    return CV_OK;
}

cv_status compute_chain(running_chain *chain, cv_error *error) {
    chain_record *record = &chain->record;
    allow_early_exit(&record->selection);
    if (error->status == CV_OK)
        prepare(chain, error);
    finish_selection(&record->selection);
    chain->backend = record->selection.backend;
    if (error->status != CV_OK || compare_ranks(record, error))
        return error->status;
    cv_team *team = record->request->team;
    chain->backend->team = team && team->size > 1 ? team : NULL;
    announce_selection(&record->selection);
    warn_of_slips(record->request);
    for (int i = 0; i < record->request->call_count && !writer_has_failed(chain->writer); i++)
        if (run_stage(chain, i, error))
            break;
    return stop_writer(chain->writer, &record->write_seconds, error);
}

void free_chain(running_chain *chain) {
    chain_record *record = &chain->record;
    if (chain->backend)
        cv_matrix_release(chain->backend, &chain->matrix);
    cv_backend_close(chain->backend);
    free_harvest(chain);
    free_carried_findings(chain);
    cv_matrix_free(&chain->substitute);
    for (int i = 0; i < record->input_count; i++)
        cv_input_free(&record->inputs[i].contents);
    for (int i = 0; i < record->request->call_count; i++) {
        XXH3_freeState(record->stages[i].checksum);
        cv_step_free_picks(&record->stages[i].step);
    }
    free(record->inputs);
    free(record->stages);
    free(chain->matrix_path);
}
