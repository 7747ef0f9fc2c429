/* arith against direct loops. */
#include <stdio.h>

#include "support/methods/harness.h"

static const char *const flags[] = {"--add", "--subtract", "--multiply", "--divide", "--power"};

static cv_matrix operate_directly(const cv_matrix *left, int kind, const cv_matrix *right) {
    cv_matrix result = recast(left, CV_FLOAT64, false);
    for (int64_t row = 0; row < left->rows; row++)
        for (int64_t column = 0; column < left->columns; column++) {
            double a = *entry(left, row, column);
            double b = *entry(right, row % right->rows, column % right->columns);
            *entry(&result, row, column) = (double[]){a + b, a - b, a * b, a / b, pow(a, b)}[kind];
        }
    return result;
}

static void check_operand(cv_backend *backend, const cv_matrix *dense, int kind,
                          const cv_matrix *operand) {
    char words[32];
    snprintf(words, sizeof words, "%s FILE", flags[kind]);
    cv_matrix expected = operate_directly(dense, kind, operand);
    for (int forms = 0; forms < FORMS * FORMS; forms++) {
        cv_matrix left = in_form(dense, forms % FORMS);
        cv_matrix right = in_form(operand, forms / FORMS);
        outcome result = succeeded(try_stage(backend, &cv_arith_stage, &left, words, &right));
        assert_matrix(&result.next, &expected, kind == CV_POWER ? 1e-15 : 0);
        bool same_shape = right.rows == left.rows && right.columns == left.columns;
        bool sparse = kind >= CV_MULTIPLY || (right.row_offsets && same_shape);
        assert_int_equal(result.next.row_offsets != NULL, left.row_offsets && sparse);
        free_outcome(&result);
        cv_matrix_free(&left);
        cv_matrix_free(&right);
    }
    cv_matrix_free(&expected);
}

static void files_broadcast_and_zeros_stay_sparse(void **state) {
    cv_backend *backend = backend_for(state);
    cv_matrix dense = count_matrix(37, 70, 0.3);
    const int shapes[][2] = {{37, 70}, {1, 70}, {37, 1}, {1, 1}};
    for (int kind = 0; kind < COUNT_OF(flags); kind++)
        for (int shape = 0; shape < COUNT_OF(shapes); shape++) {
            cv_matrix operand = gaussian_matrix(shapes[shape][0], shapes[shape][1], 0);
            for (int64_t at = 0; at < operand.stored; at++)
                ((double *)operand.values)[at] =
                    kind <= CV_MULTIPLY && at % 3 ? 0 : (double)(1 + at % 7) / 2;
            check_operand(backend, &dense, kind, &operand);
            cv_matrix_free(&operand);
        }
    cv_matrix_free(&dense);
}

static void numbers_fill_in_zeros_only_if_that_fits(void **state) {
    cv_backend *backend = backend_for(state);
    cv_matrix dense = count_matrix(300, 400, 0.01);
    cv_matrix sparse = recast(&dense, CV_FLOAT64, true);
    cv_matrix ones =
        operate_directly(&dense, CV_POWER, &(cv_matrix){1, 1, 1, .values = (double[]){0}});
    outcome result = run_stage(backend, &cv_arith_stage, &sparse, "--power 0");
    assert_matrix(&result.next, &ones, 0);
    free_outcome(&result);
    backend->memory_limit = 500000;
    result = run_stage(backend, &cv_arith_stage, &sparse, "--subtract 0");
    outcome refused = try_stage(backend, &cv_arith_stage, &sparse, "--add 1", NULL);
    backend->memory_limit = 0;
    assert_matrix(&result.next, &dense, 0);
    assert_failed(refused, CV_NO_MEMORY, "a dense 300 x 400 matrix needs 0.96 MB");
    free_outcome(&result);
    cv_matrix_free(&ones);
    cv_matrix_free(&sparse);
    cv_matrix_free(&dense);
}

static void bad_operands_and_results_are_named(void **state) {
    cv_backend *backend = backend_for(state);
    cv_matrix dense = cv_dense((double[]){1, 2, 0, 4, -5, 6}, 2, 3);
    cv_matrix sparse = recast(&dense, CV_FLOAT64, true);
    cv_matrix column = cv_dense((double[]){1, 1, 0}, 3, 1);
    cv_matrix row = cv_dense(column.values, 1, 3);
    assert_refused(backend, &cv_arith_stage, &sparse, "--power 0.5",
                   "row 2, column 2 of the result is not a number");
    assert_refused(backend, &cv_arith_stage, &sparse, "--power -1",
                   "row 1, column 3 of the result is infinite");
    assert_refused(backend, &cv_arith_stage, &dense, "--multiply 1e308", "row 1, column 2");
    assert_failed(try_stage(backend, &cv_arith_stage, &sparse, "--divide FILE", &row), CV_BAD_INPUT,
                  "row 1, column 3 of the result is not a number");
    assert_failed(try_stage(backend, &cv_arith_stage, &dense, "--add FILE", &column), CV_BAD_INPUT,
                  "2 x 3 but the file is 3 x 1; each of its sides must be the same or 1, so add "
                  "--add-transpose");
    assert_failed(try_stage(backend, &cv_arith_stage, &dense, "--add 1 --divide 2", NULL), CV_USAGE,
                  "exactly one");
    cv_input input = {.matrix = dense, .columns.names = names_from("a b c")};
    cv_input file = {.matrix = row, .columns.names = names_from("a c b")};
    assert_failed(try_on_files(backend, &cv_arith_stage, &input, "--add FILE", &file), CV_BAD_INPUT,
                  "is \"b\" but column 2 of the file is \"c\"");
    cv_labels_free(&input.columns);
    cv_labels_free(&file.columns);
    cv_matrix_free(&sparse);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        ON_CPU_AND_CUDA(files_broadcast_and_zeros_stay_sparse),
        ON_CPU_AND_CUDA(numbers_fill_in_zeros_only_if_that_fits),
        ON_CPU_AND_CUDA(bad_operands_and_results_are_named),
    };
    return RUN_TESTS(tests);
}
