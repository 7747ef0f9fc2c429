#include "engine/output/outputs.h"

#include <stdlib.h>

#include "base/clock.h"
#include "engine/output/provenance.h"
#include "engine/plan/text_table.h"

static cv_kept_values find_kept_values(const cv_request *request, cv_arena *arena) {
    const bool has_all = request->returns_dataset || cv_has_output(request, CV_FORM_FOLDER);
    const bool has_anndata = cv_has_output(request, CV_FORM_ANNDATA);
    const char *table =
        cv_has_text_output(request) ? cv_choose_table(request, "matrix", arena) : "";
    return (cv_kept_values){.results = has_all || has_anndata || *table,
                            .current = has_all || strcmp(table, "matrix") == 0,
                            .pre_pca = has_all || has_anndata || strcmp(table, "pre_pca") == 0,
                            .layers = has_anndata};
}

static cv_destination destination_of(const cv_staged_output *output) {
    return (cv_destination){output->file.descriptor, output->file.path};
}

void cv_open_outputs(cv_outputs *outputs, cv_chain *chain, cv_error *error) {
    const cv_request *request = chain->request;
    cv_arena *arena = &chain->dataset.arena;
    *outputs = (cv_outputs){chain, .contents = json_object()};
    chain->kept = find_kept_values(request, arena);
    chain->files = cv_arena_alloc(arena, request->output_count, sizeof(cv_result_file *));
    cv_stage_outputs(request, &outputs->staged, error);
    for (int i = 0; i < outputs->staged.count && !error->status; i++)
        if (request->outputs[i].form == CV_FORM_RESULT)
            cv_result_create(destination_of(&outputs->staged.outputs[i]), request->index_base,
                             &chain->files[chain->file_count++], error);
}

static cv_status print_table(const cv_outputs *outputs, cv_error *error) {
    return cv_write_table(
        &outputs->chain->dataset, outputs->table, CV_TSV, false,
        (cv_destination){outputs->chain->request->stream_descriptor, "standard output"}, error);
}

static bool only_prints(const cv_outputs *outputs) {
    return outputs->staged.count == 1 && cv_has_output(outputs->chain->request, CV_FORM_STDOUT);
}

static void write_tables(cv_outputs *outputs, cv_staged_output *output, cv_error *error) {
    const cv_dataset *dataset = &outputs->chain->dataset;
    const cv_named_output *named = output->named;
    if (named->form == CV_FORM_TEXT)
        cv_write_table(dataset, outputs->table, named->text, named->gzip, destination_of(output),
                       error);
    if (named->form == CV_FORM_FOLDER &&
        !cv_write_all_tables(dataset, cv_folder_add, &output->folder, error)) {
        cv_json_put(outputs->contents, CV_FOLDER_TABLES, json_copy(output->folder.names));
        cv_folder_sync(&output->folder, error);
    }
    if (only_prints(outputs) && !cv_withdraw_provenance(&outputs->staged, error))
        print_table(outputs, error);
}

/* All that the provenance describes is written first, so that it can state the time that took. */
static cv_status write_contents(cv_outputs *outputs, cv_error *error) {
    cv_chain *chain = outputs->chain;
    const double start = cv_seconds();
    for (int i = 0; i < chain->file_count && !error->status; i++) {
        json_t *checksums = NULL;
        cv_result_seal(chain->files[i], chain->dataset.current_path, &checksums, error);
        json_object_update(outputs->contents, checksums);
        json_decref(checksums);
    }
    for (int i = 0; i < outputs->staged.count && !error->status; i++) {
        cv_staged_output *output = &outputs->staged.outputs[i];
        const cv_output_form form = output->named->form;
        write_tables(outputs, output, error);
        if ((form == CV_FORM_TEXT || form == CV_FORM_RESULT) && !error->status)
            cv_staged_sync(&output->file, error);
    }
    chain->write_seconds += cv_seconds() - start;
    return error->status;
}

static cv_status renew_provenance(cv_outputs *outputs, cv_error *error) {
    free(outputs->provenance);
    outputs->provenance = cv_describe_chain(outputs->chain, outputs->contents);
    outputs->chain->dataset.provenance = outputs->provenance;
    return outputs->provenance ? error->status : cv_fail_allocating(error);
}

/* AnnData is laid out from the provenance, so its own copy cannot count the time that takes. */
static cv_status write_anndata(cv_outputs *outputs, cv_error *error) {
    for (int i = 0; i < outputs->staged.count && !error->status; i++) {
        cv_staged_output *output = &outputs->staged.outputs[i];
        if (output->named->form != CV_FORM_ANNDATA || renew_provenance(outputs, error))
            continue;
        const double start = cv_seconds();
        if (!cv_write_h5ad(&outputs->chain->dataset, destination_of(output), error))
            cv_staged_sync(&output->file, error);
        outputs->chain->write_seconds += cv_seconds() - start;
    }
    return error->status;
}

static cv_status write_provenance(cv_outputs *outputs, cv_error *error) {
    renew_provenance(outputs, error);
    for (int i = 0; i < outputs->chain->file_count && !error->status; i++)
        cv_result_finish(outputs->chain->files[i], outputs->provenance, error);
    return error->status ? error->status
                         : cv_complete_outputs(&outputs->staged, outputs->provenance, error);
}

cv_status cv_finish_outputs(cv_outputs *outputs, cv_error *error) {
    const cv_request *request = outputs->chain->request;
    cv_dataset *dataset = &outputs->chain->dataset;
    outputs->table = cv_choose_table(request, dataset->current_path, &dataset->arena);
    if (write_contents(outputs, error) || write_anndata(outputs, error) ||
        write_provenance(outputs, error) || cv_publish_outputs(&outputs->staged, error))
        return error->status;
    /* Standard output comes last, so that a reader that stops early costs none of the files. */
    const bool is_due = cv_has_output(request, CV_FORM_STDOUT) && !only_prints(outputs);
    return is_due ? print_table(outputs, error) : CV_OK;
}

void cv_close_outputs(cv_outputs *outputs) {
    for (int i = 0; outputs->chain && i < outputs->chain->file_count; i++)
        cv_result_close(outputs->chain->files[i]);
    cv_discard_outputs(&outputs->staged);
    json_decref(outputs->contents);
    free(outputs->provenance);
}
