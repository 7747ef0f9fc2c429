/* Runs a chain and delivers its results in every form that -o asks for. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/chain.h"
#include "cli/commands.h"
#include "cli/json.h"
#include "cli/messages.h"
#include "cli/outputs.h"
#include "cli/paths.h"
#include "cli/process.h"
#include "cli/publication.h"
#include "cli/ranks.h"
#include "cli/table_choice.h"

typedef struct {
    running_chain chain;
    publication staged;
    cv_result_file **files; /* one for each NAME.h5 */
    json_t *contents;       /* what the provenance says that the outputs hold */
    char *table;
    char *provenance;
} delivery;

static harvest_needs find_needs(const cli_request *request) {
    const bool has_folder = has_output(request, FORM_FOLDER);
    const bool has_anndata = has_output(request, FORM_ANNDATA);
    char *table = choose_table(request, "matrix");
    const bool has_text = has_text_output(request);
    const harvest_needs needs = {.arrays = has_text || has_folder || has_anndata,
                                 .matrix = has_folder || (has_text && strcmp(table, "matrix") == 0),
                                 .pre_pca = has_folder || has_anndata ||
                                            (has_text && strcmp(table, "pre_pca") == 0),
                                 .anndata = has_anndata};
    free(table);
    return needs;
}

static cv_destination destination_of(const staged_output *output) {
    return (cv_destination){output->file.descriptor, output->file.path};
}

static void open_outputs(delivery *run, const cli_request *request, cv_error *error) {
    running_chain *chain = &run->chain;
    chain->needs = find_needs(request);
    chain->files = run->files =
        (cv_result_file **)allocate_zeroed(request->outputs.count * sizeof(cv_result_file *));
    stage_outputs(request, &run->staged, error);
    for (int i = 0; i < run->staged.count && !error->status; i++)
        if (run->staged.outputs[i].named->form == FORM_RESULT)
            cv_result_create(destination_of(&run->staged.outputs[i]), request->index_base,
                             &run->files[chain->file_count++], error);
}

static cv_status print_table(const delivery *run, cv_error *error) {
    return cv_write_table(&run->chain.outcome, CV_TSV, false,
                          (cv_destination){STDOUT_FILENO, "standard output"}, error);
}

static bool only_prints(const delivery *run) {
    return run->staged.count == 1 && has_output(run->chain.record.request, FORM_STDOUT);
}

static void write_tables(delivery *run, staged_output *output, cv_error *error) {
    const cv_outcome *outcome = &run->chain.outcome;
    const named_output *named = output->named;
    if (named->form == FORM_TEXT)
        cv_write_table(outcome, named->text, named->gzip, destination_of(output), error);
    if (named->form == FORM_FOLDER &&
        !cv_write_all_tables(outcome, cv_folder_add, &output->folder, error)) {
        put(run->contents, CV_FOLDER_TABLES, json_copy(output->folder.names));
        cv_folder_sync(&output->folder, error);
    }
    if (only_prints(run) && !withdraw_provenance(&run->staged, error))
        print_table(run, error);
}

/* All that the provenance describes is written first, so that it can state the time that took. */
static cv_status write_contents(delivery *run, cv_error *error) {
    running_chain *chain = &run->chain;
    const double start = cv_seconds();
    for (int i = 0; i < chain->file_count && !error->status; i++) {
        json_t *checksums = NULL;
        cv_result_seal(run->files[i], chain->matrix_path, &checksums, error);
        json_object_update(run->contents, checksums);
        json_decref(checksums);
    }
    for (int i = 0; i < run->staged.count && !error->status; i++) {
        staged_output *output = &run->staged.outputs[i];
        const output_form form = output->named->form;
        write_tables(run, output, error);
        if ((form == FORM_TEXT || form == FORM_RESULT) && !error->status)
            cv_staged_sync(&output->file, error);
    }
    chain->record.write_seconds += cv_seconds() - start;
    return error->status;
}

static void describe_so_far(delivery *run) {
    free(run->provenance);
    run->provenance = describe_chain(&run->chain.record, run->contents);
    run->chain.outcome.provenance = run->provenance;
}

/* AnnData is laid out from the provenance, so its own copy cannot count the time that takes. */
static cv_status write_anndata(delivery *run, cv_error *error) {
    for (int i = 0; i < run->staged.count && !error->status; i++) {
        staged_output *output = &run->staged.outputs[i];
        if (output->named->form != FORM_ANNDATA)
            continue;
        describe_so_far(run);
        const double start = cv_seconds();
        if (!cv_write_h5ad(&run->chain.outcome, destination_of(output), error))
            cv_staged_sync(&output->file, error);
        run->chain.record.write_seconds += cv_seconds() - start;
    }
    return error->status;
}

static cv_status write_provenance(delivery *run, cv_error *error) {
    describe_so_far(run);
    for (int i = 0; i < run->chain.file_count && !error->status; i++)
        cv_result_finish(run->files[i], run->provenance, error);
    return error->status ? error->status : complete_outputs(&run->staged, run->provenance, error);
}

/* Standard output comes after the files, so that a reader that stops early costs none of them. */
static cv_status publish(delivery *run, cv_error *error) {
    if (publish_outputs(&run->staged, error) || only_prints(run) ||
        !has_output(run->chain.record.request, FORM_STDOUT))
        return error->status;
    return print_table(run, error);
}

static void announce_end(const chain_record *record) {
    const output_list *outputs = &record->request->outputs;
    char device[64] = "";
    if (ran_on_cuda(record))
        snprintf(device, sizeof device, ", %s on the GPU",
                 format_size(record->selection.backend->peak_bytes).text);
    print_note("wrote %s%s; %.3f s in all; peak memory %s on the host%s",
               outputs->items->form == FORM_STDOUT ? "standard output" : outputs->items->path,
               outputs->count > 1 ? " and the other outputs" : "",
               cv_seconds() - record->start_seconds, format_size(peak_host_bytes()).text, device);
}

static void free_delivery(delivery *run) {
    for (int i = 0; i < run->chain.file_count; i++)
        cv_result_close(run->files[i]);
    free((void *)run->files);
    discard_outputs(&run->staged);
    free_chain(&run->chain);
    json_decref(run->contents);
    free(run->table);
    free(run->provenance);
}

cv_status run_chain(const cli_request *request, cv_error *error) {
    const bool writes = writes_outputs(request);
    if (writes && (check_output_paths(request, error) || check_table(request, error)))
        return error->status;
    delivery run = {.contents = json_object()};
    begin_chain(request, &run.chain);
    if (writes)
        open_outputs(&run, request, error);
    if (!compute_chain(&run.chain, error) && !meet_ranks(request, error) && writes) {
        run.chain.outcome.table = run.table = choose_table(request, run.chain.matrix_path);
        if (!write_contents(&run, error) && !write_anndata(&run, error) &&
            !write_provenance(&run, error) && !publish(&run, error))
            announce_end(&run.chain.record);
    }
    if (!CV_FULL_TEARDOWN || (request->team && error->status))
        end_process(error);
    free_delivery(&run);
    return error->status;
}
