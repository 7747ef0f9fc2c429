/* knn --transfer with annotations of the reference, on points along a line. */
#include "support/methods/annotations.h"
#include "support/methods/harness.h"

static void annotations_vote_unless_they_are_missing(void **state) {
    cv_backend *backend = backend_for(state);
    cv_input atlas = {.matrix = cv_dense((double[]){0, 1, 2, 3, 4, 5, 6, 7}, 8, 1)};
    add_texts(&atlas.rows, "type", "T cell|B|B|?|T cell|?|?|?");
    add_texts(&atlas.rows, "none", "?|?|?|?|?|?|?|?");
    add_numbers(&atlas.rows, "donor",
                (cv_cell_values){CV_CELLS_SIGNED, 8, 1, .numbers = (int8_t[8]){9, 9, 9, -4, -4}});
    add_numbers(&atlas.rows, "depth",
                (cv_cell_values){CV_CELLS_REAL, 8, 8, .numbers = (double[8]){0}});
    const cv_input sample = {.matrix = cv_dense((double[]){0.1, 3.1, 4.9, 7}, 4, 1)};
    outcome result = succeeded(try_on_files(backend, &cv_knn_stage, &sample,
                                            "-k 3 --reference FILE --transfer type", &atlas));
    assert_memory_equal(output(&result, "label"), ((int32_t[]){0, 1, 1, 2}), 16);
    assert_memory_equal(output(&result, "vote"), ((double[]){2.0 / 3, 0.5, 1, 0}), 32);
    assert_annotation(&result.step.annotations.items[0].column, 4, "B|T cell|T cell|?");
    assert_non_null(strstr(result.step.warning, "for 1 row, no neighbour has a label"));
    free_outcome(&result);

    result = succeeded(try_on_files(backend, &cv_knn_stage, &sample,
                                    "-k 3 --reference FILE --transfer donor", &atlas));
    assert_annotation(&result.step.annotations.items[0].column, 4, "9|-4|0|0");
    free_outcome(&result);

    static const char *const mistakes[][2] = {
        {"-k 3 --reference FILE --transfer Type", "the nearest are 'type'"},
        {"-k 3 --reference FILE --transfer depth", "holds real numbers"},
        {"-k 3 --reference FILE --transfer none", "no row of the file has a value"},
    };
    for (int i = 0; i < COUNT_OF(mistakes); i++)
        assert_failed(try_on_files(backend, &cv_knn_stage, &sample, mistakes[i][0], &atlas),
                      CV_BAD_INPUT, mistakes[i][1]);
    cv_labels_free(&atlas.rows);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        ON_CPU_AND_CUDA(annotations_vote_unless_they_are_missing),
    };
    return RUN_TESTS(tests);
}
