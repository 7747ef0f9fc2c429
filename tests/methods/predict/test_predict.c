/* predict against a model small enough to work out by hand. */
#include <stdio.h>

#include "support/methods/harness.h"

#define NORMALIZE "{'stage':'normalize','parameters':{'margin':'rows','scale_factor':10}}"
#define GROUPED(name) "{'stage':'" name "','group':'" name "'}"

static const char whole_chain[] = GROUPED("filter") "," NORMALIZE "," GROUPED("hvg") "," GROUPED(
    "pca") "," GROUPED("knn") "," GROUPED("kmeans");

/* Of the input's columns a to d, filter keeps a, c and d, and hvg c and d. */
static outcome try_model(cv_backend *backend, const cv_input *input, const char *stages,
                         bool named) {
    cv_array arrays[] = {
        {"filter/features", CV_INT32, 1, {3}, .data = (int32_t[]){1, 3, 4}},
        {"hvg/features", CV_INT32, 1, {2}, .data = (int32_t[]){3, 4}},
        {"pca/rotation", CV_FLOAT64, 2, {2, 2}, .data = (double[]){1, 2, 3, 4}},
        {"pca/center", CV_FLOAT64, 1, {2}, .data = (double[]){1, 2}},
        {"pca/scale", CV_FLOAT64, 1, {2}, .data = (double[]){2, 1}},
        {"kmeans/centers", CV_FLOAT64, 2, {3, 2}, .data = (double[]){-6, -9, 25, 30, 10, 15}},
    };
    char provenance[1024];
    snprintf(provenance, sizeof provenance, "{'inputs':[{'shape':[9,4]}],'stages':[%s]}", stages);
    for (char *quote = provenance; (quote = strchr(quote, '\''));)
        *quote = '"';
    cv_dataset stored = {
        .index_base = 1, .results = {arrays, .count = COUNT_OF(arrays)}, .provenance = provenance};
    if (named)
        stored.input_features = names_from("a b c d");
    outcome result = try_on_files(backend, &cv_predict_stage, input, "--model FILE",
                                  &(cv_input){.stored = &stored});
    cv_names_free(&stored.input_features);
    return result;
}

static void check_prediction(outcome result) {
    cv_matrix scores = cv_dense((double[]){-6.5, -9, 23.5, 31, 11, 16}, 3, 2);
    succeeded(result);
    assert_matrix(&result.next, &scores, 1e-15);
    assert_memory_equal(output(&result, "pca/x"), result.next.values, 6 * sizeof(double));
    assert_memory_equal(output(&result, "kmeans/cluster"), ((int32_t[]){0, 1, 2}), 12);
    free_outcome(&result);
}

static void columns_match_by_name_or_else_by_place(void **state) {
    cv_backend *backend = backend_for(state);
    cv_matrix shuffled = cv_dense((double[]){0, 99, 7, 0, 3, 99, 0, 0, 2, 0, 0, 2}, 3, 4);
    cv_matrix in_order = cv_dense((double[]){7, 99, 0, 0, 0, 99, 0, 3, 0, 0, 2, 2}, 3, 4);
    for (int form = 0; form < FORMS; form++) {
        cv_input input = {
            .matrix = in_form(&shuffled, form),
            .columns = {.names = names_from("1 2 3 4"), .symbols = names_from("d extra a c")}};
        check_prediction(try_model(backend, &input, whole_chain, true));
        cv_matrix_free(&input.matrix);
        input.matrix = in_form(&in_order, form);
        check_prediction(try_model(backend, &input, whole_chain, false));
        cv_matrix_free(&input.matrix);
        cv_labels_free(&input.columns);
    }
}

static void unfit_models_and_columns_are_named(void **state) {
    cv_backend *backend = backend_for(state);
    cv_input input = {.matrix = cv_dense((double[]){1, 2, 3}, 1, 3)};
    assert_failed(try_model(backend, &input, whole_chain, true), CV_BAD_INPUT, "have no names");
    assert_failed(try_model(backend, &input, whole_chain, false), CV_BAD_INPUT,
                  "has 3 columns but the file was made from 4");
    input.columns.names = names_from("a b c");
    assert_failed(try_model(backend, &input, whole_chain, true), CV_BAD_INPUT,
                  "1 of the 3 columns that the file needs are missing (d) among the 3 of the "
                  "matrix, which start a, b, c");
    assert_failed(try_model(backend, &input, NORMALIZE "," GROUPED("knn"), true), CV_BAD_INPUT,
                  "has only normalize, knn");
    assert_failed(try_model(backend, &input, "{'stage':'arith'}," GROUPED("pca"), true),
                  CV_BAD_INPUT, "was made with arith");
    assert_failed(try_model(backend, &input, GROUPED("pca"), true), CV_BAD_INPUT,
                  "/pca/rotation in the file is missing, or does not fit the 4 columns");
    assert_failed(try_model(backend, &input, GROUPED("hvg") "," GROUPED("filter"), true),
                  CV_BAD_INPUT, "/filter/features");
    assert_failed(
        try_model(backend, &input, "{'stage':'normalize','parameters':{'margin':'columns'}}", true),
        CV_BAD_INPUT, "--margin rows");
    cv_labels_free(&input.columns);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        ON_CPU_AND_CUDA(columns_match_by_name_or_else_by_place),
        ON_CPU_AND_CUDA(unfit_models_and_columns_are_named),
    };
    return RUN_TESTS(tests);
}
