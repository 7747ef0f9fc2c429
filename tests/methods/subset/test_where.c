/* Conditions on annotations of every type, with the answers worked out by hand. */
#include "methods/subset/where.h"
#include "support/methods/annotations.h"
#include "support/methods/harness.h"

enum {
    ROWS = 5
};

static cv_labels annotate_cells(void) {
    cv_labels rows = {0};
    add_categories(&rows, "cell_type", "T cell|CD4+ T|T cell, naive|?|naive");
    add_texts(&rows, "age group", ">65|<=65|5' v2|>65|?");
    add_texts(&rows, "cells", "01|1|NA|1|01");
    add_categories(&rows, "leiden", "1|2|10|2|?");
    add_categories(&rows, "called", "True|False|True|?|False");
    add_categories(&rows, "stage", "a|c|b|?|a")->ordered = true;
    add_numbers(&rows, "cells in G1",
                (cv_cell_values){CV_CELLS_SIGNED, ROWS, 2, .numbers = (int16_t[]){-3, 0, 2, 3, 9}});
    add_numbers(&rows, "mt>5",
                (cv_cell_values){CV_CELLS_BOOLEAN, ROWS, 1, .numbers = (uint8_t[]){1, 0, 0, 1, 0}});
    add_numbers(
        &rows, "share",
        (cv_cell_values){CV_CELLS_REAL, ROWS, 4, .numbers = (float[]){0.1F, 0.7F, NAN, 0, 1}});
    uint64_t large[] = {UINT64_MAX, UINT64_MAX - 1, 9007199254740993, 9007199254740992, 0};
    add_numbers(&rows, "id", (cv_cell_values){CV_CELLS_UNSIGNED, ROWS, 8, .numbers = large});
    cv_annotation *doses = add_numbers(
        &rows, "dose",
        (cv_cell_values){CV_CELLS_REAL, ROWS, 8, .numbers = (double[]){1, 0.5, 10, 1, NAN}});
    assert_int_equal(cv_make_categorical(doses, ROWS, &(cv_error){0}), CV_OK);
    return rows;
}

/* `expected` is a digit for each row, or else a part of the error. */
static void assert_condition(const cv_labels *rows, const char *text, const char *expected) {
    cv_backend *backend = cpu_backend();
    cv_step step = {.backend = backend,
                    .rows = cv_file_axis("observation", ROWS, rows),
                    .arena.error = &backend->error};
    cv_check_condition("--where", text, &backend->error);
    const bool *passed = cv_ok(backend) ? cv_test_condition(&step, CV_ROWS, "--where", text) : NULL;
    cv_error found = backend->error;
    for (int row = 0; passed && row < ROWS; row++)
        found.message[row] = passed[row] ? '1' : '0';
    backend->error = (cv_error){0};
    cv_arena_free(&step.arena);
    if (!strstr(found.message, expected))
        fail_msg("'%s' gives \"%s\", not \"%s\"", text, found.message, expected);
}

static void conditions_pass_the_right_rows(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"cell_type == T cell", "10000"},
        {"  cell_type=='CD4+ T' ", "01000"},
        {"cell_type != T cell", "01101"},
        {"cell_type == T cell, naive", "00100"},
        {"cell_type in CD4+ T, T cell, naive", "01100"},
        {"cell_type in \"T cell\",naive", "10001"},
        {"cell_type not in 'T cell, naive',CD4+ T", "10001"},
        {"age group == >65", "10010"},
        {"`age group` in <=65,5' v2", "01100"},
        {"cells == 01", "10001"},
        {"cells in NA,1", "01110"},
        {"cells in G1 >= 2.5", "00011"},
        {"cells in G1 not in -3,9", "01110"},
        {"mt>5 == TRUE", "10010"},
        {"'mt>5' != true", "01101"},
        {" mt>5", "10010"},
        {"mt>5 == 0", "01101"},
        {"called == false", "01001"},
        {"share == 0.1", "10000"},
        {"share <= 0.1", "10010"},
        {"share < 0.7", "10010"},
        {"share != 1e0", "11010"},
        {"id == 9007199254740993", "00100"},
        {"id > 18446744073709551614", "10000"},
        {"id > -1", "11111"},
        {"leiden < 3", "11010"},
        {"leiden in 10,1", "10100"},
        {"stage >= b", "01100"},
        {"dose == 1.0", "10010"},
        {"dose > 0.75", "10110"},
    };
    cv_labels rows = annotate_cells();
    for (int i = 0; i < COUNT_OF(cases); i++)
        assert_condition(&rows, cases[i][0], cases[i][1]);
    /* An order of its own comes before that of the numbers. */
    cv_annotation *ranks = add_categories(&rows, "rank", "1|2|3|2|1");
    ranks->ordered = true;
    ranks->values.texts.text[0] = '4';
    assert_condition(&rows, "rank < 3", "11011");
    cv_labels_free(&rows);
}

static void mistakes_are_named(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"cell_type", "not boolean; use 'NAME OP VALUE'"},
        {"cell_type = T cell", "use 'NAME OP VALUE'"},
        {"share <", "use 'NAME OP VALUE'"},
        {"== 1", "use 'NAME OP VALUE'"},
        {"celltype == T cell",
         "names 'celltype', but the rows have no such annotation; the nearest "
         "are 'cell_type'"},
        {"days in culture < 3", "names 'days in culture'"},
        {"cell_type == t cel", "no category 't cel'; the nearest are 'T cell'"},
        {"cell_type in naive,", "no category ''"},
        {"leiden != 3", "no category '3'"},
        {"stage < d", "no category 'd'"},
        {"cell_type < naive", "without an order"},
        {"mt>5 == yes", "true or false"},
        {"share > 0 and share < 1", "its own option"},
        {"leiden < few", "'few' is none"},
        {"share == nan", "'nan' is none"},
    };
    cv_labels rows = annotate_cells();
    for (int i = 0; i < COUNT_OF(cases); i++)
        assert_condition(&rows, cases[i][0], cases[i][1]);
    cv_labels_free(&rows);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(conditions_pass_the_right_rows),
        cmocka_unit_test(mistakes_are_named),
    };
    return RUN_TESTS(tests);
}
