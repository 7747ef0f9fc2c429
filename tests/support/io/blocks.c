#include "support/io/blocks.h"

#include <string.h>

cv_input must_leave_in_file(cv_read_options options) {
    options.most_bytes = 1;
    cv_input input;
    cv_error error = {0};
    cv_read(&options, &input, &error);
    assert_string_equal(error.message, "");
    assert_non_null(input.reader);
    assert_true(!input.matrix.values && !input.matrix.row_offsets && !input.matrix.column_indices);
    return input;
}

static void assert_block(cv_row_reader *reader, const cv_matrix *whole, int64_t first,
                         int64_t count) {
    cv_matrix block;
    cv_error error = {0};
    reader->read(reader, first, count, &block, &error);
    assert_string_equal(error.message, "");
    assert_true(block.rows == count && block.columns == whole->columns);
    assert_int_equal(block.type, whole->type);
    const int64_t *offsets = whole->row_offsets;
    assert_true(!offsets == !block.row_offsets && !offsets == !reader->row_offsets);
    const int64_t start = offsets ? offsets[first] : first * whole->columns;
    const int64_t stored = offsets ? offsets[first + count] - start : count * whole->columns;
    const size_t size = cv_type_size(whole->type);
    assert_int_equal(block.stored, stored);
    assert_false(memcmp(block.values, (char *)whole->values + start * size, stored * size));
    if (offsets && block.row_offsets && reader->row_offsets) {
        for (int64_t row = 0; row <= count; row++)
            assert_int_equal(block.row_offsets[row], offsets[first + row] - start);
        assert_true(stored <= reader->row_offsets[first + count] - reader->row_offsets[first]);
        assert_false(
            memcmp(block.column_indices, whole->column_indices + start, stored * sizeof(int32_t)));
    }
    cv_matrix_free(&block);
}

void assert_blocks_match(cv_read_options options) {
    cv_input whole = must_read(options);
    cv_input left = must_leave_in_file(options);
    const int64_t rows = whole.matrix.rows;
    assert_true(left.matrix.rows == rows && left.matrix.columns == whole.matrix.columns);
    assert_true(left.matrix.type == whole.matrix.type && left.matrix.stored >= whole.matrix.stored);
    assert_true(left.checksum == whole.checksum && left.bytes == whole.bytes);
    assert_int_equal(left.rows.names.count, whole.rows.names.count);
    assert_int_equal(left.columns.names.count, whole.columns.names.count);
    assert_string_equal(left.note, whole.note);
    const int64_t heights[] = {1, 7, rows / 3 + 1, rows};
    for (size_t i = 0; i < LENGTH(heights); i++)
        for (int64_t first = 0; first < rows; first += heights[i])
            assert_block(left.reader, &whole.matrix, first, cv_min(heights[i], rows - first));
    for (int64_t end = rows; end > 0; end -= rows / 5 + 1)
        assert_block(left.reader, &whole.matrix, end / 2, end - end / 2);
    assert_block(left.reader, &whole.matrix, rows, 0);
    cv_input_free(&left);
    cv_input_free(&whole);
}

void assert_read_whole(cv_read_options options) {
    options.most_bytes = 1;
    cv_input input = must_read(options);
    assert_null(input.reader);
    cv_input_free(&input);
}
