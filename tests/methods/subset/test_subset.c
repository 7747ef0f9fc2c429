/* subset on a matrix small enough to check by hand. */
#include "support/methods/harness.h"

static void subset_takes_ranges_ids_and_symbols(void **state) {
    cv_backend *backend = backend_for(state);
    cv_input input = {
        .matrix = count_matrix(6, 4, 0.7),
        .columns = {.names = names_from("g1 g2 g3 g4"), .symbols = names_from("A B B D")}};
    const int rows[] = {5, 0, 1, 2};
    const int columns[] = {3, 0};
    cv_matrix expected = cv_dense(allocate(8, sizeof(double)), 4, 2);
    for (int at = 0; at < 8; at++)
        *entry(&expected, at / 2, at % 2) = *entry(&input.matrix, rows[at / 2], columns[at % 2]);
    const char *lists[] = {"g4 g1", "D A", "g4 g9", "B"};
    for (int list = 0; list < COUNT_OF(lists); list++) {
        cv_input file = {.rows.names = names_from(lists[list])};
        outcome result = try_on_files(backend, &cv_subset_stage, &input,
                                      "--rows 6,1-3e+00 --columns FILE", &file);
        if (list < 2) {
            assert_matrix(&result.next, &expected, 0);
            assert_string_equal(cv_axis_symbol(&result.step.next_columns, 0), "D");
            assert_int_equal(cv_axis_origin(&result.step.next_rows, 0), 5);
        } else {
            assert_failed(result, CV_BAD_INPUT,
                          list == 2 ? "missing (g9)" : "is 1 in the file but 2 in the matrix");
            assert_failed(try_on_files(backend, &cv_subset_stage, &input, "--rows FILE", &file),
                          CV_BAD_INPUT, "--row-names");
        }
        free_outcome(&result);
        cv_labels_free(&file.rows);
    }
    assert_refused(backend, &cv_subset_stage, &input.matrix, "--rows 2-7",
                   "reaches 7 but the matrix has 6 rows");
    const char *mistakes[] = {"",           "--rows 0",  "--rows 3-2",
                              "--rows 1,",  "--rows 1-", "--rows 1.5",
                              "--rows 0x2", "--rows a",  "--columns 1-3,2"};
    for (int mistake = 0; mistake < COUNT_OF(mistakes); mistake++)
        assert_failed(try_stage(backend, &cv_subset_stage, &input.matrix, mistakes[mistake], NULL),
                      CV_USAGE, "--");
    cv_matrix_free(&expected);
    cv_matrix_free(&input.matrix);
    cv_labels_free(&input.columns);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        ON_CPU_AND_CUDA(subset_takes_ranges_ids_and_symbols),
    };
    return RUN_TESTS(tests);
}
