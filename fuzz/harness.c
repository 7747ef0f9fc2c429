#include "harness.h"

#include <omp.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

void require(bool condition) {
    if (!condition)
        abort();
}

/* run.sh keeps the data smaller than a pipe's buffer. */
void set_standard_input(const char *start, const uint8_t *data, size_t size, bool as_pipe) {
    int ends[2] = {-1, -1};
    if (as_pipe)
        require(pipe(ends) == 0);
    else
        ends[0] = dup(ends[1] = memfd_create("input", 0));
    require(write(ends[1], start, strlen(start)) == (ssize_t)strlen(start));
    require(write(ends[1], data, size) == (ssize_t)size);
    lseek(ends[0], 0, SEEK_SET);
    require(dup2(ends[0], STDIN_FILENO) == STDIN_FILENO);
    close(ends[0]);
    close(ends[1]);
}

static void check_names(const cv_names *names, int64_t count) {
    require(names->count == 0 || names->count == count);
    for (int64_t i = 0; i < names->count; i++)
        require(strlen(cv_name_at(names, i)) < INT32_MAX); /* the sanitizer checks the reading */
}

static void check_matrix(const cv_matrix *matrix) {
    require(matrix->rows > 0 && matrix->columns > 0);
    require(cv_row_start(matrix, 0) == 0 && cv_row_start(matrix, matrix->rows) == matrix->stored);
    for (int64_t row = 0; row < matrix->rows; row++) {
        const int64_t start = cv_row_start(matrix, row);
        require(start <= cv_row_start(matrix, row + 1));
        for (int64_t i = start, before = -1; i < cv_row_start(matrix, row + 1); i++) {
            const int64_t column = cv_column_at(matrix, start, i);
            require(column > before && column < matrix->columns);
            require(isfinite(cv_value_at(matrix, i)));
            before = column;
        }
    }
}

void read_and_check(cv_read_options options) {
    omp_set_num_threads(1); /* so that a finding repeats */
    options.flag_prefix = "--";
    cv_input input;
    cv_error error = {0};
    if (cv_read(&options, &input, &error)) {
        require(error.message[0]);
        return;
    }
    check_matrix(&input.matrix);
    check_names(&input.rows.names, input.matrix.rows);
    check_names(&input.columns.names, input.matrix.columns);
    check_names(&input.columns.symbols, input.matrix.columns);
    cv_input_free(&input);
}

void read_both_ways(const char *start, const uint8_t *data, size_t size, cv_read_options options) {
    options.path = "-";
    for (int as_pipe = 0; as_pipe < 2; as_pipe++) {
        options.orientation =
            (size + as_pipe) % 2 ? CV_ORIENTATION_TRANSPOSED : CV_ORIENTATION_UNSTATED;
        set_standard_input(start, data, size, as_pipe);
        read_and_check(options);
    }
}
