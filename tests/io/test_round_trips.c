/* Seeded matrices, written here with printf in seeded forms, must come back exactly. */
#include "support/io/text_fixtures.h"

#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    SEEDS = 150,
    NAME_SIZE = 40,
};

typedef struct {
    uint64_t draws;
    int rows;
    int columns;
    double *values;
    FILE *stream;
    char *text;
    size_t size;
    const char *line_end;
} example;

static int draw(example *made, int choices) {
    return (int)(scramble(made->draws++) % choices);
}

/* One value in `sparsity` is not zero. */
static void start(example *made, int seed, int rows, int columns, int sparsity) {
    *made = (example){.draws = (uint64_t)seed << 32, .rows = rows, .columns = columns};
    made->values = calloc((size_t)rows * columns, sizeof(double));
    for (int i = 0; i < rows * columns; i++) {
        const double whole = draw(made, 2000) - 500;
        if (draw(made, sparsity) == 0)
            made->values[i] = draw(made, 2) ? whole : ldexp(whole / 7, draw(made, 600) - 300);
    }
    made->line_end = (const char *[]){"\n", "\r\n", "\r"}[draw(made, 3)];
    made->stream = open_memstream(&made->text, &made->size);
}

static cv_input finish(example *made, cv_read_options options) {
    assert_int_equal(fclose(made->stream), 0);
    if (draw(made, 2))
        write_file(input_path, made->text, made->size);
    else
        write_gzip_file(input_path, made->text, made->size, made->size / (1 + draw(made, 3)) + 1);
    omp_set_num_threads(1 + draw(made, 5));
    cv_input input = must_read(options);
    assert_matrix(&input.matrix, made->rows, made->columns, made->values);
    free(made->text);
    free(made->values);
    return input;
}

/* Full of all that a name can do to a parser. */
static const char *name_for(int seed, int position, char name[NAME_SIZE]) {
    static const char *const parts[] = {"\n", "\r\n", ",", ";",       "\t",      "\"",
                                        " ",  "#",    "7", "\n1,2\n", "\xc3\xa9"};
    const uint64_t bits = scramble((uint64_t)seed << 32 | (uint32_t)position);
    snprintf(name, NAME_SIZE, "%sn%s%s", parts[bits % LENGTH(parts)],
             parts[(bits >> 16) % LENGTH(parts)], parts[(bits >> 32) % LENGTH(parts)]);
    return name;
}

static void put_name(example *made, int seed, int position) {
    char name[NAME_SIZE];
    fputc('"', made->stream);
    for (const char *at = name_for(seed, position, name); *at; at++)
        fprintf(made->stream, *at == '"' ? "\"%c" : "%c", *at);
    fputc('"', made->stream);
}

static void put_value(example *made, double value, bool decimal_comma) {
    char digits[32] = "0";
    if (value != 0)
        snprintf(digits, sizeof digits, "%.17g", value);
    char *point = strchr(digits, '.');
    if (point && decimal_comma)
        *point = ',';
    fputs(digits, made->stream);
}

/* Returns whether it came back sparse. */
static bool check_table(int seed, int rows, int columns, int sparsity) {
    example made;
    start(&made, seed, rows, columns, sparsity);
    const char separator = ",;\t "[draw(&made, 4)];
    const bool decimal_comma = separator == ';' && draw(&made, 2);
    const bool has_corner = draw(&made, 2);
    if (has_corner)
        fputs("\"\"", made.stream);
    for (int column = 0; column < columns; column++) {
        if (column || has_corner)
            fputc(separator, made.stream);
        put_name(&made, seed, ~column);
    }
    for (int row = 0; row < rows; row++) {
        fprintf(made.stream, "%s%s", made.line_end, draw(&made, 20) ? "" : made.line_end);
        put_name(&made, seed, row);
        for (int column = 0; column < columns; column++) {
            fputc(separator, made.stream);
            put_value(&made, made.values[row * columns + column], decimal_comma);
        }
    }
    cv_input input = finish(&made, INPUT());
    char name[NAME_SIZE];
    assert_int_equal(input.rows.names.count, rows);
    assert_int_equal(input.columns.names.count, columns);
    for (int row = 0; row < rows; row++)
        assert_string_equal(name_at(&input.rows.names, row), name_for(seed, row, name));
    for (int column = 0; column < columns; column++)
        assert_string_equal(name_at(&input.columns.names, column), name_for(seed, ~column, name));
    const bool is_sparse = input.matrix.row_offsets != NULL;
    cv_input_free(&input);
    return is_sparse;
}

static void small_tables(void **state) {
    (void)state;
    for (int seed = 0; seed < SEEDS; seed++)
        check_table(seed, 1 + seed % 13, 1 + seed % 7, 1 + seed % 3);
}

/* Most line ends lie inside names, so most blocks start inside one. */
static void tables_of_many_blocks(void **state) {
    (void)state;
    for (int seed = 0; seed < 3; seed++)
        assert_false(check_table(seed, 90000, 2, 1));
}

static void wide_counts_stay_sparse(void **state) {
    (void)state;
    assert_true(check_table(0, 4, 130000, 50)); /* the header alone outgrows a block */
}

static void matrix_market(void **state) {
    (void)state;
    for (int seed = 0; seed < SEEDS; seed++) {
        example made;
        const int rows = 1 + seed % 13;
        const int columns = 1 + seed % 7;
        const int cells = rows * columns;
        start(&made, seed, rows, columns, 1 + seed % 3);
        const bool is_array = draw(&made, 2);
        fprintf(made.stream, "%%%%MatrixMarket matrix %s real general%s%d %d",
                is_array ? "array" : "coordinate", made.line_end, rows, columns);
        if (!is_array)
            fprintf(made.stream, " %d", cells);
        for (int i = 0; i < cells; i++) {
            const int place = is_array ? i : (i * 101 + seed) % cells; /* 101 is prime */
            fputs(made.line_end, made.stream);
            if (!is_array)
                fprintf(made.stream, "%d %d ", place % rows + 1, place / rows + 1);
            put_value(&made, made.values[place % rows * columns + place / rows], false);
        }
        cv_input input = finish(&made, INPUT());
        cv_input_free(&input);
    }
}

static void npy(void **state) {
    (void)state;
    for (int seed = 0; seed < SEEDS; seed++) {
        example made;
        const int rows = seed < 4 ? 40001 : 1 + seed % 13;
        const int columns = 4 + seed % 7;
        start(&made, seed, rows, columns, 1);
        const bool is_big = draw(&made, 2);
        const bool is_fortran = draw(&made, 2);
        char header[100];
        const int length = snprintf(
            header, sizeof header, "{'descr': '%cf8', 'fortran_order': %s, 'shape': (%d, %d), }\n",
            is_big ? '>' : '<', is_fortran ? "True" : "False", rows, columns);
        fprintf(made.stream, "\x93NUMPY\1%c%c%c%s", 0, length, 0, header);
        for (int i = 0; i < rows * columns; i++) {
            uint64_t bits = 0;
            memcpy(&bits, &made.values[is_fortran ? i % rows * columns + i / rows : i],
                   sizeof bits);
            bits = is_big ? htobe64(bits) : htole64(bits);
            fwrite(&bits, sizeof bits, 1, made.stream);
        }
        cv_input input = finish(&made, INPUT());
        cv_input_free(&input);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_tables),
        cmocka_unit_test(tables_of_many_blocks),
        cmocka_unit_test(wide_counts_stay_sparse),
        cmocka_unit_test(matrix_market),
        cmocka_unit_test(npy),
    };
    return RUN_TESTS(tests);
}
