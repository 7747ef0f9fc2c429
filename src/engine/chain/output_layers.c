#include "engine/chain/output_layers.h"

#include <sys/stat.h>
#include <unistd.h>

#include "engine/chain/sources.h"
#include "engine/chain/stored_layers.h"
#include "io/formats/format.h"

static const cv_lineage_state *last_state(const cv_chain *chain) {
    return cv_state_after(&chain->lineage, chain->history.count);
}

/* Tells the outputs about a first input whose other elements they take along. */
static void link_source_file(cv_chain *chain, cv_error *error) {
    const cv_input *input = &chain->inputs[0].contents;
    cv_matrix_ref root = cv_root_of(&chain->lineage, last_state(chain)->expression);
    if (root.after != CV_FROM_INPUT)
        root = chain->lineage.start.current;
    cv_source_file file = {chain->request->input.path, .labels = {&input->rows, &input->columns}};
    if (chain->past_count > 0 || root.key) {
        const cv_source_matrix *source = cv_add_source(chain, root, 0, false, error);
        if (!source)
            return;
        const bool is_result = input->stored;
        const cv_dataset *dataset = &chain->dataset;
        input = &source->contents;
        file.path = source->path;
        if (is_result) {
            file.labels[CV_ROWS] = cv_rows_were_replaced(&chain->history, 0, chain->past_count)
                                       ? NULL
                                       : dataset->current.axes[0].labels;
            file.labels[CV_COLUMNS] =
                cv_lies_along(&dataset->genes, input) ? dataset->genes.labels : NULL;
        } else if (cv_columns_behind(&chain->lineage, root) != CV_OWN_GENES ||
                   !cv_lies_along(&chain->dataset.genes, input)) {
            file.labels[CV_COLUMNS] = &input->columns;
        }
    }
    struct stat facts;
    if (!cv_stat_input(file.path, &facts))
        return;
    file.matrix = input->dataset;
    file.transposed = input->transposed;
    file.bytes = facts.st_size;
    file.modified = facts.st_mtim;
    chain->dataset.source = file;
}

/* Without the earlier inputs, an output gets the layers that this command alone can tell. */
static void choose_own_layers(cv_chain *chain) {
    cv_matrix_ref *layers = chain->output_layers;
    layers[CV_COUNTS] = layers[CV_EXPRESSION] = CV_NO_MATRIX;
    chain->has_true_layers = false;
    for (int i = chain->past_count; i < chain->history.count; i++) {
        const cv_stage *stage = chain->history.calls[i].call.stage;
        for (cv_layer layer = CV_COUNTS; layer <= CV_EXPRESSION; layer++)
            if (cv_saves_layer(stage, layer) && cv_same_matrix(layers[layer], CV_NO_MATRIX))
                layers[layer] = chain->lineage.links[i].input;
        if (cv_saves_layer(stage, CV_EXPRESSION))
            return;
    }
}

static void provide_whole_dataset(cv_chain *chain, bool wants_counts_alone, cv_error *error) {
    cv_matrix_ref *layers = chain->output_layers;
    const char *format = chain->past_count > 0 ? cv_text_at(chain->history.first_input, "format")
                                               : chain->inputs[0].contents.format;
    const bool is_carried =
        cv_is_anndata(format) && cv_has_output(chain->request, CV_WHOLE_DATASET);
    const bool holds_counts =
        is_carried && chain->lineage.start.counts.key &&
        cv_is_only_selected(&chain->lineage, layers[CV_COUNTS], chain->lineage.start.counts);
    if (holds_counts && !wants_counts_alone)
        layers[CV_COUNTS] = CV_NO_MATRIX;
    if (!cv_provide_matrix(chain, layers[CV_EXPRESSION], error) &&
        !cv_provide_matrix(chain, layers[CV_COUNTS], error) && is_carried)
        link_source_file(chain, error);
    chain->dataset.source.holds_counts = holds_counts && chain->dataset.source.path;
}

/* Without the earlier inputs, INPUT itself may still store the matrix that is to be X. */
static bool stores_x(const cv_chain *chain, const cv_matrix_ref wanted[2]) {
    const bool wants_expression = !cv_same_matrix(wanted[CV_EXPRESSION], CV_NO_MATRIX);
    return cv_input_stores(chain, wanted[wants_expression ? CV_EXPRESSION : CV_COUNTS]);
}

static void do_without(cv_chain *chain, const cv_matrix_ref wanted[2], cv_error *error) {
    cv_matrix_ref *layers = chain->output_layers;
    chain->lacks_sources = true;
    if (!stores_x(chain, wanted)) {
        choose_own_layers(chain);
        return;
    }
    for (cv_layer layer = CV_COUNTS; layer <= CV_EXPRESSION; layer++) {
        const bool is_there =
            cv_is_at_hand(chain, wanted[layer]) || cv_input_stores(chain, wanted[layer]);
        layers[layer] = is_there ? wanted[layer] : CV_NO_MATRIX;
        cv_provide_matrix(chain, layers[layer], error);
    }
}

/* Release 0.1.0 wrote a whole dataset from a result alone, and scripts may count on that. So it is
 * still done for a result from that release, and with a warning if the inputs cannot be had. */
static void provide_or_do_without(cv_chain *chain, bool wants_counts, cv_error *error) {
    const bool is_old = chain->past_count > 0 && !wants_counts &&
                        !json_object_get(chain->history.first_input, "matrices");
    const cv_matrix_ref wanted[2] = {chain->output_layers[0], chain->output_layers[1]};
    cv_error cause = {0};
    if (!is_old && !chain->omits_sources)
        provide_whole_dataset(chain, wants_counts, &cause);
    if (chain->past_count == 0 || chain->needs_sources || cause.status == CV_NO_MEMORY)
        cv_fail_for_lack(chain, "the output", "matrices", &cause, error);
    else if (cause.status)
        CV_NOTIFY(&chain->request->events, warning,
                  cv_arena_format(&chain->dataset.arena, "the output lacks %s behind %s, since %s",
                                  stores_x(chain, wanted) ? "the other parts of the input"
                                                          : "the matrices",
                                  chain->request->input.path, cause.message));
    if (is_old || chain->omits_sources || cause.status)
        do_without(chain, wanted, error);
}

/* Counts along rows that a later stage replaced are not worth reading. Those at hand wait for
 * cv_complete_layers to decide, since a second transpose brings their rows back. */
static bool has_own_counts(const cv_chain *chain, const cv_lineage_state *last, bool wants_counts) {
    if (cv_same_matrix(last->counts, last->expression))
        return false;
    return (cv_is_at_hand(chain, last->counts) && !wants_counts) ||
           !cv_rows_were_replaced(&chain->history, last->counts.after + 1, chain->history.count);
}

cv_status cv_choose_output_layers(cv_chain *chain, cv_error *error) {
    cv_matrix_ref *layers = chain->output_layers;
    layers[CV_COUNTS] = layers[CV_EXPRESSION] = CV_NO_MATRIX;
    if (!chain->kept.layers)
        return error->status;
    const cv_request *request = chain->request;
    const cv_lineage_state *last = last_state(chain);
    const bool has_folder = cv_has_output(request, CV_COUNTS_FOLDER);
    const bool in_results = request->matrices_are_given &&
                            (chain->file_count > 0 || cv_has_output(request, CV_RESULT_FILE));
    const bool follows_flag = in_results || cv_has_output(request, CV_WHOLE_DATASET);
    const bool has_both = follows_flag && request->matrices == CV_BOTH_MATRICES;
    /* As more than a layer beside the expression, which an output could do without. */
    const bool wants_counts =
        has_folder || request->matrices == CV_ONLY_COUNTS || (in_results && has_both);
    const bool has_counts = has_own_counts(chain, last, wants_counts);
    chain->has_true_layers = true;
    if (has_counts && (wants_counts || has_both))
        layers[CV_COUNTS] = last->counts;
    if ((follows_flag && cv_includes_layer(request->matrices, CV_EXPRESSION)) ||
        (wants_counts && !has_counts))
        layers[CV_EXPRESSION] = last->expression;
    if (wants_counts) {
        cv_error cause = {0};
        cv_provide_matrix(chain, layers[has_counts ? CV_COUNTS : CV_EXPRESSION], &cause);
        cv_fail_for_lack(chain, has_folder ? "--format 10x" : "--matrices", "counts", &cause,
                         error);
    }
    if (follows_flag && !error->status)
        provide_or_do_without(chain, wants_counts, error);
    return error->status;
}
