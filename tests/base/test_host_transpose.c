#include "support/io/fixtures.h"

#include <omp.h>
#include <stdlib.h>

static cv_matrix must_transpose(const cv_matrix *matrix) {
    cv_matrix transposed;
    cv_error error = {0};
    assert_int_equal(cv_matrix_transpose(matrix, &transposed, &error), CV_OK);
    assert_int_equal(transposed.rows, matrix->columns);
    assert_int_equal(transposed.columns, matrix->rows);
    assert_int_equal(transposed.type, matrix->type);
    return transposed;
}

/* Each value is its own position. */
static cv_matrix numbered(int64_t rows, int64_t columns, int64_t stored, cv_type type) {
    cv_matrix matrix = {.rows = rows, .columns = columns, .stored = stored, .type = type};
    matrix.values = calloc(stored + 1, cv_type_size(type));
    for (int64_t i = 0; i < stored; i++) {
        if (type == CV_FLOAT32)
            ((float *)matrix.values)[i] = (float)i;
        else
            ((double *)matrix.values)[i] = (double)i;
    }
    return matrix;
}

static void dense_views_of_awkward_shapes(void **state) {
    (void)state;
    const int64_t shapes[][2] = {{1, 1}, {1, 70}, {33, 31}, {257, 129}};
    for (size_t s = 0; s < 2 * LENGTH(shapes); s++) {
        const int64_t rows = shapes[s / 2][0];
        const int64_t columns = shapes[s / 2][1];
        cv_matrix whole =
            numbered(rows + 1, columns, (rows + 1) * columns, s % 2 ? CV_FLOAT32 : CV_FLOAT64);
        cv_matrix view = cv_matrix_rows(&whole, 1, rows);
        cv_matrix transposed = must_transpose(&view);
        assert_int_equal(transposed.stored, rows * columns);
        for (int64_t i = 0; i < transposed.stored; i++)
            assert_int_equal(stored_value(&transposed, i), (i % rows + 1) * columns + i / rows);
        cv_matrix_free(&transposed);
        cv_matrix_free(&whole);
    }
}

/* Rising values in every row of the result mean that the sort was stable. */
static void assert_sparse_transpose(const cv_matrix *view) {
    cv_matrix result = must_transpose(view);
    assert_int_equal(result.stored, view->row_offsets[view->rows] - view->row_offsets[0]);
    assert_int_equal(result.row_offsets[0], 0);
    assert_int_equal(result.row_offsets[result.rows], result.stored);
    for (int64_t column = 0; column < result.rows; column++) {
        int64_t before = -1;
        for (int64_t i = result.row_offsets[column]; i < result.row_offsets[column + 1]; i++) {
            const int64_t origin = (int64_t)stored_value(&result, i);
            const int64_t *row = view->row_offsets + result.column_indices[i];
            assert_true(origin > before && origin >= row[0] && origin < row[1]);
            assert_int_equal(view->column_indices[origin], column);
            before = origin;
        }
    }
    cv_matrix_free(&result);
}

static void sparse_views_with_unsorted_and_repeated_columns(void **state) {
    (void)state;
    const int64_t rows = 3000;
    const int64_t widths[] = {1, 37, 4096, 4097, 300001};
    for (size_t w = 0; w < 2 * LENGTH(widths); w++) {
        cv_matrix whole = numbered(rows, widths[w / 2], rows * 60, w % 2 ? CV_FLOAT32 : CV_FLOAT64);
        whole.row_offsets = calloc(rows + 1, sizeof(int64_t));
        whole.column_indices = calloc(whole.stored, sizeof(int32_t));
        for (int64_t row = 0; row < rows; row++)
            whole.row_offsets[row + 1] =
                whole.row_offsets[row] + (row % 3 ? scramble(row) % 90 : 0);
        for (int64_t i = 0; i < whole.stored; i++)
            whole.column_indices[i] = (int32_t)(scramble(i) % whole.columns);
        const cv_matrix views[] = {cv_matrix_rows(&whole, 0, rows),
                                   cv_matrix_rows(&whole, 999, 1500), cv_matrix_rows(&whole, 6, 1)};
        for (size_t v = 0; v < LENGTH(views); v++) {
            omp_set_num_threads(1 + (int)(v + w) % 4);
            assert_sparse_transpose(&views[v]);
        }
        cv_matrix_free(&whole);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dense_views_of_awkward_shapes),
        cmocka_unit_test(sparse_views_with_unsorted_and_repeated_columns),
    };
    return RUN_TESTS(tests);
}
