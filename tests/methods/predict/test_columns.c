/* predict's matching of columns. The model's pca changes nothing, so its scores show the match. */
#include <stdio.h>

#include "support/methods/harness.h"

typedef struct {
    const char *model[2];  /* ids, and symbols or NULL */
    const char *sample[2]; /* likewise; column j holds j, counted from 1 */
    const char *expected; /* the sample's column for each of the model's, 0 for none, or an error */
} pairing;

enum {
    COLUMNS = 4
};

static cv_labels labels_from(const char *const names[2]) {
    return (cv_labels){names_from(names[0]),
                       .symbols = names[1] ? names_from(names[1]) : (cv_names){0}};
}

/* The model has its symbols in its list of them, or only along an array. */
static outcome try_pairing(cv_backend *backend, const pairing *pair, int form, bool lists_symbols,
                           const char *words) {
    cv_labels genes = labels_from(pair->model);
    double identity[COLUMNS * COLUMNS] = {[0] = 1, [5] = 1, [10] = 1, [15] = 1};
    cv_array arrays[] = {
        {"pca/rotation", CV_FLOAT64, 2, {COLUMNS, COLUMNS}, .data = identity},
        {"pca/center", CV_FLOAT64, 1, {COLUMNS}, .data = (double[COLUMNS]){0}},
        {"pca/scale", CV_FLOAT64, 1, {COLUMNS}, .data = (double[]){1, 1, 1, 1}},
    };
    cv_dataset stored = {.input_features = genes.names,
                         .results = {arrays, .count = COUNT_OF(arrays)},
                         .provenance = "{\"inputs\":[{\"shape\":[9,4]}],"
                                       "\"stages\":[{\"stage\":\"pca\",\"group\":\"pca\"}]}"};
    if (lists_symbols)
        stored.input_symbols = genes.symbols;
    else
        arrays[1].axes[0] = cv_file_axis("feature", COLUMNS, &genes);
    cv_input sample = {.columns = labels_from(pair->sample)};
    const cv_matrix row = cv_dense((double[]){1, 2, 3, 4, 5, 6}, 1, sample.columns.names.count);
    sample.matrix = in_form(&row, form);
    outcome result =
        try_on_files(backend, &cv_predict_stage, &sample, words, &(cv_input){.stored = &stored});
    cv_matrix_free(&sample.matrix);
    cv_labels_free(&sample.columns);
    cv_labels_free(&genes);
    return result;
}

static void columns_find_their_partners(void **state) {
    cv_backend *backend = backend_for(state);
    static const pairing pairs[] = {
        {{"e1 e2 e3 e4", "A B C D"}, {"D X B A C"}, "4351"},
        {{"A B C D"}, {"e4 e3 e2 e1", "D C B A"}, "4321"},
        /* An id outranks a symbol, unless another kind of name has every column. */
        {{"e1 e2 e3 e4", "A B C D"}, {"e2 e1 n3 e4", "A B C D"}, "2134"},
        {{"A B C D"}, {"B A x y", "A B C D"}, "1234"},
        /* Suffixes on either side, also past a real name. */
        {{"e1 e2 e3 e4", "T A T T"}, {"T-2 T-1 T A"}, "3421"},
        {{"T T-1 A U-1"}, {"e1 e2 e3 e4 e5", "U A T U T"}, "3524"},
        {{"e1 e2 e3 e4", "N N-1 N A"}, {"A N-2 N-1 N"}, "4321"},
        {{"T T A B"}, {"B T A T"}, "2431"},
        /* Missing ones. */
        {{"NKX2 NKX2-5 A B"}, {"NKX2-1 NKX2 B A"}, "2043"},
        {{"A B C D"}, {"B C D"}, "0123"},
        {{"A B C D"}, {"X B C D"}, "0234"},
        {{"T A B C"}, {"T T A B C"}, "0345"},
    };
    for (int turn = 0; turn < FORMS * COUNT_OF(pairs); turn++) {
        const pairing *pair = &pairs[turn / FORMS];
        const bool lacks_one = strchr(pair->expected, '0');
        outcome result =
            succeeded(try_pairing(backend, pair, turn % FORMS, turn % 2,
                                  lacks_one ? "--model FILE --missing zero" : "--model FILE"));
        char found[COLUMNS + 1] = "";
        for (int column = 0; column < COLUMNS; column++)
            found[column] = (char)('0' + cv_value_at(&result.next, column));
        assert_string_equal(found, pair->expected);
        assert_int_equal(detail(&result, "missing_features")->number, lacks_one);
        assert_int_equal(strstr(result.step.outcome, "; 1 missing") != NULL, lacks_one);
        free_outcome(&result);
        if (lacks_one)
            assert_failed(try_pairing(backend, pair, 0, true, "--model FILE"), CV_BAD_INPUT,
                          "--missing zero");
    }
    const pairing strangers = {{"A B C D"}, {"a b"}, "4 of the 4 columns that the file needs"};
    assert_failed(try_pairing(backend, &strangers, 0, true, "--model FILE --missing zero"),
                  CV_BAD_INPUT, strangers.expected);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        ON_CPU_AND_CUDA(columns_find_their_partners),
    };
    return RUN_TESTS(tests);
}
