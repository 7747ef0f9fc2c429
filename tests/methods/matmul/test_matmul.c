/* matmul against direct loops. Products of small counts are exact in either precision. */
#include "support/methods/harness.h"

static cv_matrix multiply_directly(const cv_matrix *left, bool crossed, const cv_matrix *right) {
    int64_t rows = crossed ? left->columns : left->rows;
    cv_matrix product =
        cv_dense(allocate(rows * right->columns, sizeof(double)), rows, right->columns);
    for (int64_t row = 0; row < rows; row++)
        for (int64_t inner = 0; inner < right->rows; inner++) {
            double factor = crossed ? *entry(left, inner, row) : *entry(left, row, inner);
            for (int64_t column = 0; factor != 0 && column < right->columns; column++)
                *entry(&product, row, column) += factor * *entry(right, inner, column);
        }
    return product;
}

static void check_forms(cv_backend *backend, const cv_matrix *left, const char *words,
                        const cv_matrix *right) {
    bool alone = left == right;
    cv_matrix expected = multiply_directly(left, strstr(words, "--crossprod"), right);
    for (int forms = 0; forms < (alone ? FORMS : FORMS * FORMS); forms++) {
        cv_matrix first = in_form(left, forms % FORMS);
        cv_matrix second = in_form(right, alone ? forms : forms / FORMS);
        outcome result = succeeded(try_stage(backend, &cv_matmul_stage, &first, words, &second));
        assert_matrix(&result.next, &expected, 0);
        assert_int_equal(result.next.type, first.type == second.type ? first.type : CV_FLOAT64);
        free_outcome(&result);
        cv_matrix_free(&first);
        cv_matrix_free(&second);
    }
    cv_matrix_free(&expected);
}

static void every_layout_and_type_multiplies(void **state) {
    cv_backend *backend = backend_for(state);
    const int shapes[][3] = {{1, 1, 1},      {33, 31, 1},  {1, 70, 65},
                             {270, 40, 300}, {5, 2500, 3}, {800, 3, 2}};
    for (int shape = 0; shape < COUNT_OF(shapes); shape++) {
        cv_matrix left = count_matrix(shapes[shape][0], shapes[shape][1], 0.3);
        cv_matrix crossed = count_matrix(shapes[shape][1], shapes[shape][0], 0.4);
        cv_matrix right = count_matrix(shapes[shape][1], shapes[shape][2], 0.5);
        check_forms(backend, &left, "--with FILE", &right);
        check_forms(backend, &crossed, "--crossprod --with FILE", &right);
        check_forms(backend, &crossed, "--crossprod", &crossed);
        cv_matrix_free(&left);
        cv_matrix_free(&crossed);
        cv_matrix_free(&right);
    }
}

/* Row r holds r % 5 + 1 in column r % columns. */
static cv_matrix striped(int64_t rows, int64_t columns) {
    cv_matrix matrix = {rows,
                        columns,
                        rows,
                        CV_FLOAT64,
                        allocate(rows, sizeof(double)),
                        allocate(rows + 1, sizeof(int64_t)),
                        allocate(rows, sizeof(int32_t)),
                        NULL};
    for (int64_t row = 0; row < rows; row++) {
        ((double *)matrix.values)[row] = (double)(row % 5 + 1);
        matrix.column_indices[row] = (int32_t)(row % columns);
        matrix.row_offsets[row + 1] = row + 1;
    }
    return matrix;
}

static void large_sparse_operands_go_in_blocks(void **state) {
    cv_backend *backend = backend_for(state);
    cv_matrix tall = striped(250000, 70);
    cv_matrix expected = cv_dense(allocate(4900, sizeof(double)), 70, 70);
    for (int64_t row = 0; row < tall.rows; row++)
        *entry(&expected, row % 70, row % 70) += pow((double)(row % 5 + 1), 2);
    for (int with = 0; with < 2; with++) {
        outcome result =
            succeeded(try_stage(backend, &cv_matmul_stage, &tall,
                                with ? "--crossprod --with FILE" : "--crossprod", &tall));
        assert_matrix(&result.next, &expected, 0);
        free_outcome(&result);
    }
    cv_matrix_free(&expected);
    cv_matrix_free(&tall);
}

static void dtype_sets_the_precision(void **state) {
    cv_backend *backend = backend_for(state);
    cv_matrix left = gaussian_matrix(130, 200, 1);
    cv_matrix right = gaussian_matrix(200, 90, 2);
    cv_matrix expected = multiply_directly(&left, false, &right);
    for (int single = 0; single < 2; single++) {
        outcome result =
            succeeded(try_stage(backend, &cv_matmul_stage, &left,
                                single ? "--with FILE --dtype float32" : "--with FILE", &right));
        assert_int_equal(result.next.type, single ? CV_FLOAT32 : CV_FLOAT64);
        assert_matrix(&result.next, &expected,
                      single ? 5e-5 : 1e-13); /* tf32 would be off by 1e-2 */
        free_outcome(&result);
    }
    *entry(&left, 7, 0) = 1e60;
    assert_failed(
        try_stage(backend, &cv_matmul_stage, &left, "--with FILE --dtype float32", &right),
        CV_BAD_INPUT, "row 8, column 1 of the result");
    cv_matrix_free(&left);
    cv_matrix_free(&right);
    cv_matrix_free(&expected);
}

static void mismatches_give_both_sides(void **state) {
    cv_backend *backend = backend_for(state);
    cv_input left = {.matrix = gaussian_matrix(4, 2, 1), .columns.names = names_from("a b")};
    cv_input right = {.matrix = gaussian_matrix(2, 3, 2), .rows.names = names_from("a x")};
    assert_failed(try_stage(backend, &cv_matmul_stage, &left.matrix, "--with FILE", &left.matrix),
                  CV_BAD_INPUT, "4 x 2 and the file is 4 x 2");
    assert_failed(try_on_files(backend, &cv_matmul_stage, &left, "--with FILE", &right),
                  CV_BAD_INPUT, "is \"b\" but row 2 of the file is \"x\"");
    cv_input turned = {.matrix = left.matrix, .transposed = true};
    assert_failed(try_on_files(backend, &cv_matmul_stage, &left, "--with FILE", &turned),
                  CV_BAD_INPUT, "add --with-no-transpose");
    cv_matrix huge = striped(3, 2000000);
    assert_failed(try_stage(backend, &cv_matmul_stage, &huge, "--crossprod", NULL), CV_NO_MEMORY,
                  "2000000 x 2000000");
    cv_matrix_free(&huge);
    cv_matrix_free(&left.matrix);
    cv_matrix_free(&right.matrix);
    cv_labels_free(&left.columns);
    cv_labels_free(&right.rows);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        ON_CPU_AND_CUDA(every_layout_and_type_multiplies),
        ON_CPU_AND_CUDA(large_sparse_operands_go_in_blocks),
        ON_CPU_AND_CUDA(dtype_sets_the_precision),
        ON_CPU_AND_CUDA(mismatches_give_both_sides),
    };
    return RUN_TESTS(tests);
}
