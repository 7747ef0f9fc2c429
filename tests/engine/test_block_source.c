/* A writer gets the rows and columns that it asks for, whatever form the matrix has. */
#include "device/lazy.h"
#include "engine/chain/block_source.h"
#include "support/methods/harness.h"

enum {
    ROWS = 300,
    COLUMNS = 40,
    BLOCK_VALUES = 250,
};

static const cv_axis no_axes[2];

typedef struct {
    cv_matrix dense;
    int64_t next_row;
    int64_t next_entry;
    int blocks;
    int failing_block; /* from 1; 0 for none */
    bool is_faulty;
} collector;

static void collect(void *visitor, const cv_block *block, cv_error *error) {
    collector *into = visitor;
    const cv_matrix *rows = &block->matrix;
    into->is_faulty |= block->first_row != into->next_row ||
                       block->first_entry != into->next_entry || rows->stored > BLOCK_VALUES;
    for (int64_t row = 0; row < rows->rows; row++) {
        const int64_t start = cv_row_start(rows, row);
        for (int64_t at = start; at < cv_row_start(rows, row + 1); at++) {
            const int32_t *columns = rows->column_indices;
            into->is_faulty |= columns && at > start && columns[at] <= columns[at - 1];
            *entry(&into->dense, block->first_row + row, columns ? columns[at] : at - start) =
                cv_value_at(rows, at);
        }
    }
    into->next_row += rows->rows;
    into->next_entry += rows->stored;
    if (++into->blocks == into->failing_block)
        cv_fail(error, CV_BAD_INPUT, "the disk is full");
}

static collector new_collector(const cv_matrix_part *part) {
    const int64_t count = part->rows * part->columns;
    return (collector){.dense = {part->rows, part->columns, count, CV_FLOAT64,
                                 .values = allocate(count, sizeof(double))}};
}

static void assert_gives(const cv_matrix_part *part, const cv_matrix *whole) {
    cv_error error = {0};
    collector got = new_collector(part);
    assert_int_equal(cv_visit_blocks(part, collect, &got, &error), CV_OK);
    assert_false(got.is_faulty);
    assert_true(got.blocks > 1);
    assert_int_equal(got.next_row, part->rows);
    assert_int_equal(cv_count_part(part, &error), got.next_entry);
    for (int64_t row = 0; row < part->rows; row++)
        for (int64_t column = 0; column < part->columns; column++)
            assert_true(*entry(&got.dense, row, column) ==
                        *entry(whole, cv_index_at(part->places[CV_ROWS], row),
                               cv_index_at(part->places[CV_COLUMNS], column)));
    cv_matrix_free(&got.dense);
}

/* All the entries, the odd ones, or the odd ones backwards. */
static const int32_t *choose(int choice, int32_t *places, int64_t *count) {
    *count /= choice ? 2 : 1;
    for (int64_t i = 0; choice && i < *count; i++)
        places[i] = (int32_t)(2 * (choice == 1 ? i : *count - 1 - i) + 1);
    return choice ? places : NULL;
}

static void every_part_of_every_form(void **state) {
    cv_backend *backend = backend_for(state);
    cv_matrix counts = count_matrix(ROWS, COLUMNS, 0.4);
    for (int form = 0; form < 2 * FORMS; form++) {
        cv_matrix host = in_form(&counts, form / 2);
        cv_matrix view = host;
        cv_matrix matrix =
            form % 2 ? cv_lazy_from_host(backend, &view, false) : resident_copy(backend, &host);
        cv_backend_source source = cv_source_on(backend, &matrix);
        source.block_values = BLOCK_VALUES;
        const cv_labelled_matrix blocks = cv_in_blocks(&source, no_axes);
        for (int choice = 0; choice < 9; choice++) {
            int32_t rows[ROWS];
            int32_t columns[COLUMNS];
            cv_matrix_part part = cv_all_of(&blocks.matrix, blocks.source);
            part.places[CV_ROWS] = choose(choice / 3, rows, &part.rows);
            part.places[CV_COLUMNS] = choose(choice % 3, columns, &part.columns);
            assert_gives(&part, &counts);
        }
        cv_matrix_release(backend, &matrix);
        cv_matrix_free(&host);
    }
    cv_matrix_free(&counts);
}

static void a_failed_writer_ends_the_reading(void **state) {
    cv_backend *backend = backend_for(state);
    cv_matrix counts = count_matrix(ROWS, COLUMNS, 0.4);
    cv_matrix matrix = resident_copy(backend, &counts);
    cv_backend_source source = cv_source_on(backend, &matrix);
    source.block_values = BLOCK_VALUES;
    const cv_labelled_matrix blocks = cv_in_blocks(&source, no_axes);
    const cv_matrix_part all = cv_all_of(&blocks.matrix, blocks.source);
    cv_error error = {0};
    collector got = new_collector(&all);
    got.failing_block = 3;
    assert_int_equal(cv_visit_blocks(&all, collect, &got, &error), CV_BAD_INPUT);
    assert_string_equal(error.message, "the disk is full");
    assert_int_equal(got.blocks, 3);
    backend->error = (cv_error){0};
    cv_matrix_release(backend, &matrix);
    cv_matrix_free(&got.dense);
    cv_matrix_free(&counts);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        ON_CPU_AND_CUDA(every_part_of_every_form),
        ON_CPU_AND_CUDA(a_failed_writer_ends_the_reading),
    };
    return RUN_TESTS(tests);
}
