#include "engine/chain/stored_layers.h"

#include "io/formats/result/result.h"
#include "io/read.h"

static const char *const paths[] = {
    [CV_COUNTS] = "/" CV_RESULT_COUNTS, [CV_EXPRESSION] = "/" CV_RESULT_EXPRESSION};

static bool has_layer(const cv_input *input, cv_layer layer) {
    return cv_has_name(&input->other_datasets, paths[layer]);
}

/* -1 if there is none. A run that did without the inputs behind it may have stored any matrix. */
static int layer_holding(const cv_chain *chain, cv_matrix_ref matrix) {
    const cv_input *input = &chain->inputs[0].contents;
    if (!input->stored ||
        json_is_true(json_object_get(chain->history.provenance, "lacks_earlier_matrices")))
        return -1;
    const cv_lineage_state *state = cv_state_before(chain, 0);
    if (cv_same_matrix(matrix, state->expression) && has_layer(input, CV_EXPRESSION))
        return CV_EXPRESSION;
    return cv_same_matrix(matrix, state->counts) && has_layer(input, CV_COUNTS) ? CV_COUNTS : -1;
}

bool cv_input_stores(const cv_chain *chain, cv_matrix_ref matrix) {
    return layer_holding(chain, matrix) >= 0;
}

cv_status cv_read_stored_layer(const cv_chain *chain, cv_source_matrix *source, cv_error *error) {
    cv_read_options options = chain->request->input;
    options.dataset =
        paths[layer_holding(chain, source->ref) == CV_COUNTS ? CV_COUNTS : CV_EXPRESSION];
    options.row_names = options.column_names = NULL;
    options.wants_annotations = false;
    options.skips_checksum = true;
    if (cv_read(&options, &source->contents, error))
        return error->status;
    const cv_dataset *dataset = &chain->dataset;
    if (source->contents.matrix.rows != dataset->current.axes[0].count ||
        source->contents.matrix.columns != dataset->genes.count)
        return cv_fail(error, CV_BAD_INPUT,
                       "%s does not fit its rows and genes; check it with 'cudaverse verify'",
                       options.dataset);
    source->path = options.path;
    source->is_stored_layer = true;
    source->axes[0] = dataset->current.axes[0];
    source->axes[1] = dataset->genes;
    return CV_OK;
}
