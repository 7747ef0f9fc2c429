#include "support/io/fixtures.h"

#include <ftw.h>
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const char input_path[] = "input";

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *walk) {
    (void)facts, (void)kind, (void)walk;
    return remove(path);
}

int run_in_harness(const struct CMUnitTest *tests, size_t count, const char *pattern) {
    omp_set_num_threads(5); /* several on any machine, and not a power of two */
    char folder[] = P_tmpdir "/cudaverse-test-XXXXXX";
    assert_true(mkdtemp(folder) && chdir(folder) == 0);
    const int status = run_selected_tests(tests, count, pattern);
    assert_int_equal(nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS), 0);
    return status;
}

void write_file(const char *path, const void *bytes, size_t size) {
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(bytes, 1, size, file), size);
    assert_int_equal(fclose(file), 0);
}

char *read_file(const char *path, size_t *size) {
    struct stat facts;
    assert_int_equal(stat(path, &facts), 0);
    char *bytes = calloc(facts.st_size + 1, 1);
    FILE *file = fopen(path, "rb");
    assert_non_null(file);
    *size = fread(bytes, 1, facts.st_size, file);
    assert_int_equal(*size, facts.st_size);
    fclose(file);
    return bytes;
}

uint64_t scramble(uint64_t index) {
    uint64_t bits = (index + 1) * UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 32) * UINT64_C(0xd6e8feb86659fd93);
    return bits ^ bits >> 32;
}

double stored_value(const cv_matrix *matrix, int64_t position) {
    return matrix->type == CV_FLOAT32 ? ((float *)matrix->values)[position]
                                      : ((double *)matrix->values)[position];
}

static void assert_invariants(const cv_matrix *matrix) {
    for (int64_t i = 0; i < matrix->stored; i++)
        assert_true(isfinite(stored_value(matrix, i)));
    if (!matrix->row_offsets) {
        assert_int_equal(matrix->stored, matrix->rows * matrix->columns);
        return;
    }
    assert_int_equal(matrix->row_offsets[0], 0);
    assert_int_equal(matrix->row_offsets[matrix->rows], matrix->stored);
    for (int64_t row = 0; row < matrix->rows; row++) {
        assert_true(matrix->row_offsets[row] <= matrix->row_offsets[row + 1]);
        int32_t before = -1;
        for (int64_t i = matrix->row_offsets[row]; i < matrix->row_offsets[row + 1]; i++) {
            assert_in_range(matrix->column_indices[i], before + 1, matrix->columns - 1);
            before = matrix->column_indices[i];
        }
    }
}

cv_input must_read(cv_read_options options) {
    cv_input input;
    cv_error error = {0};
    if (cv_read(&options, &input, &error))
        fail_msg("%s", error.message);
    assert_invariants(&input.matrix);
    return input;
}

void assert_failed(const cv_error *error, const char *fragment) {
    if (error->status != CV_BAD_INPUT || !strstr(error->message, fragment))
        fail_msg("expected \"%s\", got status %d and \"%s\"", fragment, error->status,
                 error->message);
}

void assert_refused(cv_read_options options, const char *fragment) {
    cv_input input;
    cv_error error = {0};
    cv_read(&options, &input, &error);
    assert_failed(&error, fragment);
    assert_failed(&error, options.path);
    assert_null(input.matrix.values);
}

void assert_matrix(const cv_matrix *matrix, int64_t rows, int64_t columns, const double *expected) {
    assert_int_equal(matrix->rows, rows);
    assert_int_equal(matrix->columns, columns);
    for (int64_t row = 0; row < rows; row++) {
        int64_t next = matrix->row_offsets ? matrix->row_offsets[row] : row * columns;
        for (int64_t column = 0; column < columns; column++) {
            bool stored = !matrix->row_offsets || (next < matrix->row_offsets[row + 1] &&
                                                   matrix->column_indices[next] == column);
            double value = stored ? stored_value(matrix, next++) : 0;
            if (value != expected[row * columns + column])
                fail_msg("row %d, column %d is %.17g, not %.17g", (int)row, (int)column, value,
                         expected[row * columns + column]);
        }
    }
}

void assert_reads_as(cv_read_options options, int64_t rows, int64_t columns,
                     const double *expected) {
    cv_input input = must_read(options);
    assert_matrix(&input.matrix, rows, columns, expected);
    cv_input_free(&input);
}

void assert_names(const cv_names *names, const char *expected) {
    char joined[1024] = "";
    for (int64_t i = 0; i < names->count; i++) {
        const size_t used = strlen(joined);
        snprintf(joined + used, sizeof joined - used, "%s%s", i ? "|" : "", name_at(names, i));
    }
    assert_string_equal(joined, expected);
}
