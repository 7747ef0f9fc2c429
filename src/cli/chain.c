/* Runs a chain: read, upload once, run each stage, publish. CUDA starts while the input is read,
 * and each stage's results are written while the next stage runs. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cli/carry.h"
#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/process.h"
#include "cli/progress.h"
#include "cli/record.h"
#include "cli/slips.h"

typedef struct {
    chain_record record;
    result_writer *writer;
    cv_backend *backend;
    cv_matrix matrix;  /* the current matrix, resident */
    char *matrix_path; /* where the result holds it; NULL for the untouched input */
    cv_axis rows;
    cv_axis columns;
    bool wants_pre_pca;
    int last_change; /* the stage after which the matrix stays as it is */
} running_chain;

static cv_status read_file(chain_record *record, const cv_read_options *options, const char *role,
                           cv_option_kind kind, cv_error *error) {
    input_record *input = &record->inputs[record->input_count++];
    *input = (input_record){.options = options, .role = role};
    double start = cv_seconds();
    if (kind == CV_OPTION_ENTRIES)
        cv_read_names(options->path, &input->contents, error);
    else if (kind == CV_OPTION_RESULT)
        cv_read_model(options->path, &input->contents, error);
    else
        cv_read(options, &input->contents, error);
    record->read_seconds += cv_seconds() - start;
    if (error->status == CV_OK && *input->contents.note)
        print_note("%s: %s", options->path, input->contents.note);
    input->rows = input->contents.matrix.rows;
    input->columns = input->contents.matrix.columns;
    return error->status;
}

static cv_status read_files(chain_record *record, cv_error *error) {
    const cli_request *request = record->request;
    if (read_file(record, &request->input, "INPUT", CV_OPTION_MATRIX, error))
        return error->status;
    for (int i = 0; i < request->call_count; i++) {
        const stage_call *call = &request->calls[i];
        cv_value *values = record->stages[i].values;
        for (int option = 0; call->stage->options[option].name; option++) {
            values[option] = call->values[option];
            if (!values[option].path)
                continue;
            values[option].file = &record->inputs[record->input_count].contents;
            if (read_file(record, &call->files[option], call->stage->options[option].name,
                          call->stage->options[option].kind, error))
                return error->status;
        }
    }
    return CV_OK;
}

static void announce_input(const chain_record *record) {
    const input_record *input = &record->inputs[0];
    const cv_input *contents = &input->contents;
    char storage[64] = "dense";
    if (contents->matrix.row_offsets)
        snprintf(storage, sizeof storage, "%" PRId64 " stored values", contents->matrix.stored);
    print_note("%s%s%s: %" PRId64 " observations x %" PRId64 " features, %s, read in %.3f s",
               input->options->path, contents->dataset ? " " : "",
               contents->dataset ? contents->dataset : "", input->rows, input->columns, storage,
               record->read_seconds);
}

/* Everything that overlaps the start of CUDA. */
static cv_status prepare(running_chain *chain, cv_error *error) {
    chain_record *record = &chain->record;
    const cli_request *request = record->request;
    create_writer(request, &chain->writer, error);
    allow_early_exit(&record->selection);
    if (error->status != CV_OK || read_files(record, error))
        return error->status;

    cv_input *input = &record->inputs[0].contents;
    const cv_carried *carried = input->carried;
    chain->rows = cv_file_axis("observation", input->matrix.rows, &input->rows);
    chain->columns = cv_file_axis("feature", input->matrix.columns, &input->columns);
    chain->wants_pre_pca = request->keep_matrix && !(carried && carried->pre_pca.rows > 0);
    if (carried)
        chain->matrix_path = format_text("%s", carried->matrix_path);
    for (int i = 0; i < request->call_count; i++)
        if (request->calls[i].stage->replaces_matrix)
            chain->last_change = i;
    if (carry_forward(request, input, chain->writer, error))
        return error->status;
    start_writer(chain->writer);
    return CV_OK;
}

static void save_matrix(running_chain *chain, const char *path) {
    cv_matrix host = {0};
    if (cv_matrix_download(chain->backend, &chain->matrix, &host) == CV_OK)
        write_matrix(chain->writer, path, &host);
    cv_matrix_free(&host);
}

static void save_arrays(running_chain *chain, stage_record *record) {
    if (cv_step_fetch(&record->step, chain->record.request->index_base))
        return;
    for (int i = 0; i < record->step.output_count; i++) {
        cv_array *array = &record->step.outputs[i];
        char *path = format_text("%s/%s", record->call->group, array->path);
        free(array->path);
        array->path = path;
        write_array(chain->writer, array, record->checksum);
    }
}

static void advance_matrix(running_chain *chain, stage_record *record) {
    const cv_stage *stage = record->call->stage;
    bool is_new = record->step.next.values != NULL;
    if (is_new) {
        cv_matrix_release(chain->backend, &chain->matrix);
        chain->matrix = record->step.next;
    }
    if (is_new || !chain->matrix_path) {
        free(chain->matrix_path);
        chain->matrix_path = stage->matrix_output
                                 ? format_text("%s/%s", record->call->group, stage->matrix_output)
                                 : format_text("matrix");
    }
    chain->rows = record->step.next_rows;
    chain->columns = record->step.next_columns;
    if (has_digest(stage))
        record->digest = cv_matrix_digest(chain->backend, &chain->matrix);
}

/* Brings back what the stage at `position` adds to the result. */
static void collect_results(running_chain *chain, int position) {
    stage_record *record = &chain->record.stages[position];
    const cv_stage *stage = record->call->stage;
    save_arrays(chain, record);
    if (stage == &cv_pca_stage && chain->wants_pre_pca) {
        save_matrix(chain, "pre_pca");
        chain->wants_pre_pca = false;
    }
    if (stage->replaces_matrix)
        advance_matrix(chain, record);
    if (position == chain->last_change && chain->matrix_path &&
        strcmp(chain->matrix_path, "matrix") == 0)
        save_matrix(chain, "matrix");
}

static cv_status run_stage(running_chain *chain, int position, cv_error *error) {
    const cli_request *request = chain->record.request;
    cv_backend *backend = chain->backend;
    cv_input *input = &chain->record.inputs[0].contents;
    stage_record *record = &chain->record.stages[position];
    record->call = &request->calls[position];
    record->checksum = require_memory(XXH3_createState());
    XXH3_64bits_reset(record->checksum);
    record->step = (cv_step){.backend = backend,
                             .values = record->values,
                             .matrix = &chain->matrix,
                             .rows = chain->rows,
                             .columns = chain->columns,
                             .seed = (uint64_t)request->seed};
    const cv_stage *stage = record->call->stage;
    int64_t earlier_to_device = backend->bytes_to_device;
    int64_t earlier_to_host = backend->bytes_to_host;

    double start = cv_seconds();
    if (position > 0 || cv_matrix_upload(backend, &input->matrix, &chain->matrix) == CV_OK) {
        double run_start = cv_seconds();
        progress_meter meter = {0};
        if (!request->quiet)
            start_meter(&meter, backend, stage->name);
        cv_status status = cv_step_run(stage, &record->step);
        stop_meter(&meter, backend);
        record->seconds = cv_seconds() - run_start;
        if (status == CV_OK)
            collect_results(chain, position);
    }
    cv_step_free(&record->step);
    record->transfer_seconds = cv_seconds() - start - record->seconds;
    record->bytes_to_device = backend->bytes_to_device - earlier_to_device;
    record->bytes_to_host = backend->bytes_to_host - earlier_to_host;

    if (backend->error.status != CV_OK)
        return cv_fail(error, backend->error.status, "%s on %s: %s", stage->name,
                       request->input.path, backend->error.message);
    if (*record->step.warning)
        print_warning("%s: %s", stage->name, record->step.warning);
    print_note("%-10s %8.3f s on %s", stage->name, record->seconds, backend->device);
    return CV_OK;
}

static void announce_end(const chain_record *record) {
    const path_list *outputs = &record->request->outputs;
    char device[64] = "";
    if (ran_on_cuda(record))
        snprintf(device, sizeof device, ", %s on the GPU",
                 format_size(record->selection.backend->peak_bytes).text);
    print_note("wrote %s%s; %.3f s in all; peak memory %s on the host%s", outputs->paths[0],
               outputs->count > 1 ? " and the other outputs" : "",
               cv_seconds() - record->start_seconds, format_size(peak_host_bytes()).text, device);
}

static void run_and_publish(running_chain *chain, cv_error *error) {
    chain_record *record = &chain->record;
    announce_input(record);
    announce_selection(&record->selection);
    warn_of_slips(record->request);
    for (int i = 0; i < record->request->call_count && !writer_has_failed(chain->writer); i++)
        if (run_stage(chain, i, error))
            return;
    if (stop_writer(chain->writer, &record->write_seconds, error))
        return;
    char *provenance = describe_chain(record);
    if (publish_results(chain->writer, chain->matrix_path, provenance, error) == CV_OK)
        announce_end(record);
    free(provenance);
}

static void free_chain(running_chain *chain) {
    chain_record *record = &chain->record;
    free_writer(chain->writer);
    cv_backend_close(chain->backend);
    for (int i = 0; i < record->input_count; i++)
        cv_input_free(&record->inputs[i].contents);
    for (int i = 0; i < record->request->call_count; i++)
        XXH3_freeState(record->stages[i].checksum);
    free(record->inputs);
    free(record->stages);
    free(chain->matrix_path);
}

cv_status run_chain(const cli_request *request, cv_error *error) {
    running_chain chain = {
        .record = {.request = request, .started = time(NULL), .start_seconds = cv_seconds()}};
    chain_record *record = &chain.record;
    begin_selection(request, &record->selection);
    size_t stage_count = (size_t)request->call_count;
    record->stages = allocate_zeroed(stage_count * sizeof *record->stages);
    record->inputs = allocate_zeroed((1 + stage_count * CV_MAX_OPTIONS) * sizeof *record->inputs);
    prepare(&chain, error);
    finish_selection(&record->selection);
    chain.backend = record->selection.backend;
    if (error->status == CV_OK)
        run_and_publish(&chain, error);
    if (!CV_FULL_TEARDOWN)
        end_process(error);
    free_chain(&chain);
    return error->status;
}
