/* Brings results to the host. The writer frees each once it is in the result files, unless another
 * form of output needs it at the end. */
#include <stdlib.h>

#include "cli/calls.h"
#include "cli/chain.h"
#include "cli/process.h"
#include "cli/residence.h"
#include "device/lazy.h"
#include "device/transfer.h"
#include "io/source/source.h"

void prepare_harvest(running_chain *chain) {
    const cli_request *request = chain->record.request;
    const cv_carried *carried = chain->record.inputs[0].contents.carried;
    const size_t room =
        (carried ? carried->array_count : 0) + (size_t)request->call_count * (CV_MAX_OUTPUTS + 1);
    chain->arrays = allocate_zeroed(room * sizeof *chain->arrays);
    chain->outcome = (cv_outcome){.index_base = request->index_base, .arrays = chain->arrays};
}

void harvest_array(running_chain *chain, cv_array *array, XXH3_state_t *checksum) {
    cv_array *listed = &chain->arrays[chain->outcome.array_count++];
    *listed = *array;
    if (!chain->needs.arrays) {
        listed->data = NULL;
        listed->row_offsets = NULL;
        listed->column_indices = NULL;
    }
    add_job(chain->writer, (write_job){JOB_ARRAY, .array = *array, .checksum = checksum,
                                       .frees_values = !chain->needs.arrays});
    *array = (cv_array){0};
}

const cv_matrix *hold_matrix(running_chain *chain, cv_matrix *matrix) {
    cv_matrix *held = &chain->held[chain->held_count++];
    *held = *matrix;
    *matrix = (cv_matrix){0};
    return held;
}

/* The system would promise any amount, and kill the run once it is filled. */
cv_matrix make_room_for_matrix(running_chain *chain, int64_t rows, const cv_matrix *like) {
    const cv_source output = {.options = &(cv_read_options){.path = "any output but NAME.h5"},
                              .error = &chain->backend->error};
    const size_t size = cv_type_size(like->type);
    cv_matrix whole = {rows, like->columns, rows * like->columns, .type = like->type};
    if (!cv_check_room(&output, "the whole matrix", (double)whole.stored * (double)size))
        whole.values = cv_host_alloc(whole.stored, size, output.error);
    return whole;
}

/* The current matrix on the host: held to the end if `keep` or held already, else the caller's. */
static cv_labelled_matrix fetch_current(running_chain *chain, bool keep) {
    cv_matrix host = {0};
    if (!chain->on_host && !cv_matrix_download(chain->backend, &chain->matrix, &host) && keep)
        chain->on_host = hold_matrix(chain, &host);
    return (cv_labelled_matrix){chain->on_host ? *chain->on_host : host,
                                {chain->axes[0], chain->axes[1]}};
}

static void write_matrix(running_chain *chain, const char *path, const cv_labelled_matrix *matrix,
                         bool is_held) {
    if (matrix->matrix.rows > 0)
        add_job(chain->writer,
                (write_job){JOB_MATRIX, .path = path, .matrix = *matrix, .frees_values = !is_held});
}

void harvest_pre_pca(running_chain *chain, cv_labelled_matrix *carried) {
    const bool keep = chain->needs.pre_pca;
    chain->has_pre_pca = true;
    if (!carried && !keep && chain->file_count == 0)
        return;
    const cv_labelled_matrix pre_pca = carried ? *carried : fetch_current(chain, keep);
    if (carried && keep)
        hold_matrix(chain, &carried->matrix);
    if (keep)
        chain->outcome.pre_pca = pre_pca;
    write_matrix(chain, "pre_pca", &pre_pca, keep || (!carried && chain->on_host));
}

static bool ends_expression(const stage_call *call) {
    return is_stage(call, "hvg") || is_stage(call, "pca") || is_stage(call, "predict");
}

/* Whether AnnData will hold the input as it was read. */
static bool needs_input(const cli_request *request) {
    for (int i = 0; i < request->call_count; i++) {
        const stage_call *call = &request->calls[i];
        if (alters_matrix(call->stage))
            return is_stage(call, "normalize") || ends_expression(call);
    }
    return true;
}

void upload_input(running_chain *chain) {
    const cli_request *request = chain->record.request;
    cv_input *input = &chain->record.inputs[0].contents;
    if (input->reader) {
        chain->matrix = cv_lazy_from_file(chain->backend, &input->matrix, input->reader,
                                          host_allowance(request));
    } else if (chain->needs.anndata && needs_input(request)) {
        chain->on_host = hold_matrix(chain, &input->matrix);
        cv_matrix held = *chain->on_host;
        place_matrix(chain, &held, false);
    } else {
        place_matrix(chain, &input->matrix, true);
    }
}

void harvest_before(running_chain *chain, const stage_call *call) {
    cv_outcome *outcome = &chain->outcome;
    if (chain->needs.anndata && !outcome->expression.matrix.rows) {
        if (ends_expression(call))
            outcome->expression = fetch_current(chain, true);
        else if (is_stage(call, "normalize") && !outcome->counts.matrix.rows)
            outcome->counts = fetch_current(chain, true);
    }
    if (is_stage(call, "pca") && chain->record.request->keep_matrix && !chain->has_pre_pca)
        harvest_pre_pca(chain, NULL);
}

bool keeps_final_matrix(const running_chain *chain) {
    return chain->needs.matrix || chain->needs.anndata;
}

/* An earlier matrix no longer belongs in AnnData once a stage such as transpose has put other
 * entries in place of its own. */
static void choose_expression(running_chain *chain) {
    cv_outcome *outcome = &chain->outcome;
    const bool is_array = chain->matrix_path && strcmp(chain->matrix_path, "matrix") != 0;
    if (!outcome->expression.matrix.rows ||
        outcome->expression.axes[0].labels != chain->axes[0].labels)
        outcome->expression = is_array ? outcome->pre_pca : fetch_current(chain, true);
    for (int side = 0; side < 2; side++)
        if (outcome->counts.axes[side].labels != outcome->expression.axes[side].labels)
            outcome->counts = (cv_labelled_matrix){0};
}

/* A matrix that was streamed is in the result files already, and no longer resident. */
void harvest_final_matrix(running_chain *chain) {
    const bool keep = keeps_final_matrix(chain);
    chain->outcome.observations = chain->axes[0];
    chain->outcome.features = chain->features;
    add_job(chain->writer,
            (write_job){JOB_SIDES, .matrix.axes = {chain->axes[0], chain->features}});
    if (chain->needs.anndata && !lacks_matrix(&chain->record.inputs[0].contents))
        choose_expression(chain);
    if (!chain->matrix_path || strcmp(chain->matrix_path, "matrix") != 0)
        return;
    const bool is_unwritten = chain->file_count > 0 && chain->matrix.rows > 0;
    if (!keep && !is_unwritten)
        return;
    const cv_labelled_matrix matrix = fetch_current(chain, keep);
    if (keep)
        chain->outcome.matrix = matrix;
    if (is_unwritten)
        write_matrix(chain, "matrix", &matrix, chain->on_host);
}

void free_harvest(running_chain *chain) {
    for (int i = 0; i < chain->outcome.array_count; i++)
        cv_array_free(&chain->arrays[i]);
    free(chain->arrays);
    for (int i = 0; i < chain->held_count; i++)
        cv_matrix_free(&chain->held[i]);
    cv_names_free(&chain->input_features);
}
