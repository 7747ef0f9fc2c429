/* Tables of annotations as people save them, the types of their columns, and text among numbers. */
#include <stdio.h>
#include <string.h>

#include "base/column_types.h"
#include "support/io/text_fixtures.h"

static cv_input read_table(void) {
    cv_input input;
    cv_error error = {0};
    if (cv_read_annotation_table(input_path, &input, &error))
        fail_msg("%s", error.message);
    return input;
}

/* `expected` has '|' between the values, and '?' for a missing one. */
static void assert_column(const cv_annotation *column, int64_t count, const char *type,
                          const char *expected) {
    char found[256] = "";
    char *end = found;
    for (int64_t i = 0; i < count; i++) {
        cv_cell_buffer spare;
        const char *text = cv_annotation_text(column, i, &spare);
        end = stpcpy(stpcpy(end, i ? "|" : ""), text ? text : "?");
    }
    assert_string_equal(found, expected);
    assert_string_equal(cv_annotation_type(column), type);
}

static void forms_of_one_table(void **state) {
    (void)state;
    static const char *const forms[][2] = {
        {"cell,kind\n01,T cell\nNA,\"B, late\"\n", "cell"},
        {"\xef\xbb\xbf"
         "cell;kind;;\r\n01;T cell;;\r\n;;;\r\nNA;B, late;;",
         "cell"},
        {"sep=;\ncell;kind\n01;T cell\nNA;B, late\n", "cell"},
        {"Labels,\n,\ncell,kind\n01,T cell\nNA,\"B, late\"\n", "cell"},
        {"Labels of May\ncell\tkind\n01\tT cell\nNA\tB, late\n", "cell"},
        {"# from the atlas, 2024\n#cell\tkind\n 01\xc2\xa0\tT cell \n#02\tx\nNA\tB, late\n",
         "cell"},
        {",cell,kind\n,01,T cell\n,cell,kind\n,NA,\"B, late\"\n", "cell"},
        {"\"\",\"kind\"\n\"01\",\"T cell\"\n\"NA\",\"B, late\"\n", ""},
        {"\"kind\"\n\"01\" \"T cell\"\n\"NA\" \"B, late\"\n", ""},
        {"NAME\tkind\nTYPE\tgroup\n01\tT cell\nNA\tB, late\n", "NAME"},
        {"cell,kind\n01,T cell\n\xef\xbb\xbf"
         "cell,kind\nNA,\"B, late\"\n",
         "cell"},
        {"kind\n01\tT cell\nNA\tB, late\n", ""},
    };
    for (size_t i = 0; i < 2 * LENGTH(forms); i++) {
        if (i % 2)
            write_gzip_input(forms[i / 2][0], 16);
        else
            write_input(forms[i / 2][0]);
        cv_input input = read_table();
        assert_int_equal(input.rows.annotation_count, 2);
        assert_string_equal(input.rows.annotations[0].name, forms[i / 2][1]);
        assert_string_equal(input.rows.annotations[1].name, "kind");
        assert_names(&input.rows.annotations[0].values.texts, "01|NA");
        assert_names(&input.rows.annotations[1].values.texts, "T cell|B, late");
        cv_input_free(&input);
    }
    write_input("\"kind\"\n\"a\" \"T, early\"\n\"b\" \"B, late\"\n");
    cv_input listed = read_table();
    assert_names(&listed.rows.annotations[1].values.texts, "T, early|B, late");
    cv_input_free(&listed);
    write_input("path\nmy data/a.h5\nmy data/b.h5\n");
    cv_input input = read_table();
    assert_names(&input.rows.annotations[0].values.texts, "my data/a.h5|my data/b.h5");
    cv_input_free(&input);
}

static void a_no_break_space_makes_no_second_group(void **state) {
    (void)state;
    write_input("cell,kind\na,T\u00a0cell\nb,T cell\nc,B\u00a0cell\n");
    cv_input input = read_table();
    assert_names(&input.rows.annotations[1].values.texts, "T cell|T cell|B\u00a0cell");
    cv_input_free(&input);
}

static void faults_are_placed(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"a,b\n1,\"x\ny\"\n2,y\n3,y,z\n", "line 5 ('3,y,z') has more than the table's 2 columns"},
        {"a,b\n1,x\n2,\"y\n3,z\n", "line 3 opens a quote"},
        {"a,b\n1,x\n2,na\xefve\n", "line 3 ('2,na\\xefve') is not UTF-8"},
        {"a,b,b\n1,2,3\n", "two columns called 'b'"},
        {"cell,Values,,\nname,x,y,z\na,1,2,3\n", "column 3 has no heading"},
        {"a,b\n", "has no rows"},
        {"\n\n", "holds no table"},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        cv_input input;
        cv_error error = {0};
        write_input(cases[i][0]);
        cv_read_annotation_table(input_path, &input, &error);
        assert_failed(&error, cases[i][1]);
    }
}

static void columns_get_their_types(void **state) {
    (void)state;
    static const char *const expected[][2] = {
        {"boolean", "True|False|?"},
        {"integer", "-3|?|9007199254740993"},
        {"real", "1000|0.25|?"},
        {"real", "1.5|2|1.25"},
        {"text", "1,500|2|3"},
        {"text", "01|2|3"},
        {"text", "1|2|99999999999999999999"},
        {"category", "None|s10|None"},
        {"category", "F|F|?"},
        {"text", "1e3|NA|7"},
    };
    write_input("a\tb\tc\td\te\tf\tg\th\ti\tsample\n"
                "TRUE\t-3\t1e3\t1,5\t1,500\t01\t1\tNone\tF\t1e3\n"
                "false\tNA\t.25\t2\t2\t2\t2\ts10\tF\tNA\n"
                "\t9007199254740993\t#N/A\t1,250\t3\t3\t99999999999999999999\tNone\tNA\t7\n");
    cv_input input = read_table();
    for (size_t i = 0; i < LENGTH(expected); i++) {
        cv_annotation *column = &input.rows.annotations[i];
        cv_error error = {0};
        assert_false(cv_infer_type(column, NULL, &error) ||
                     cv_categorize_if_repeated(column, &error));
        assert_column(column, 3, expected[i][0], expected[i][1]);
    }
    cv_input_free(&input);
}

static void numbers_may_be_as_a_spreadsheet_shows_them(void **state) {
    (void)state;
    write_input("a;b;c;d\n1,234.5;1.234,5;1\xc2\xa0"
                "234,5;1\n\xe2\x88\x92"
                "2;-2;-2;(2)\n1,500;1.500;1500;3\n");
    cv_input input = read_table();
    cv_error error = {0};
    for (int i = 0; i < 4; i++)
        assert_false(cv_infer_type(&input.rows.annotations[i], NULL, &error));
    for (int i = 0; i < 3; i++)
        assert_column(&input.rows.annotations[i], 3, "real", "1234.5|-2|1500");
    assert_int_equal(cv_find_odd_cell(&input.rows.annotations[3]), 1);
    cv_input_free(&input);
}

static void text_among_numbers_is_annotation(void **state) {
    (void)state;
    write_input("id,x,kind,note,y,ok\na,1,T,\"p\nq\",2,TRUE\n# c,d\nb,3,T,,4,FALSE\nc,5,B,r,6,NA\n"
                "Total,9,,,12,\n");
    cv_input input = must_read(INPUT(.orientation = CV_ORIENTATION_TRANSPOSED));
    assert_matrix(&input.matrix, 2, 3, (double[]){1, 3, 5, 2, 4, 6});
    assert_names(&input.rows.names, "x|y");
    assert_column(cv_find_annotation(&input.columns, "kind"), 3, "category", "T|T|B");
    assert_column(cv_find_annotation(&input.columns, "note"), 3, "category", "p\nq|?|r");
    assert_column(cv_find_annotation(&input.columns, "ok"), 3, "boolean", "True|False|?");
    assert_noted(&input, "'kind', 'note', 'ok' are read as annotations");
    cv_input_free(&input);
    write_input("Geneid\tChr\tStart\tEnd\tStrand\tLength\ta.bam\ng1\t1\t10\t19\t+"
                "\t10\t7\ng2\t1\t30\t49\t-\t20\t8\n");
    assert_reads_as(INPUT(), 2, 1, (double[]){7, 8});
    write_input("id,x,y\na,1,2\nb,3,4o\nc,5,6\n");
    assert_refused(INPUT(), "line 3, column 3 is '4o', not a number");
    write_input("id,x,y\na,1,2%\nb,3,4%\n");
    assert_refused(INPUT(), "line 2, column 3 is '2%', not a number");
}

static void damaged_measurements_are_no_annotations(void **state) {
    (void)state;
    static const char *const columns[][4] = {
        {"5 mg", "5 mg", "6 mg", "'5 mg';"},
        {"5kg", "6kg", "7kg", "'5kg';"},
        {"1.5x10^3", "NA", "", "'1.5x10^3';"},
        {"2\xc2\xb1"
         "0.3",
         "NA", "", "0.3';"},
        {"n.d.", "n.d.", "7", "'7' and 'n.d.'"},
        {"4o", "NA", "NA", "'4o';"},
    };
    char table[8192];
    for (size_t i = 0; i < LENGTH(columns); i++) {
        sprintf(table, "id,x,y\na,1,%s\nb,3,%s\nc,5,%s\n", columns[i][0], columns[i][1],
                columns[i][2]);
        write_input(table);
        assert_refused(INPUT(), columns[i][3]);
    }
    char *end = stpcpy(table, "id,x,y\n");
    for (int row = 0; row < 300; row++)
        end += sprintf(end, "r%d,7,%s\n", row, row < 299 ? "n.d." : "0.5");
    write_input(table);
    assert_refused(INPUT(), "column 3 mixes numbers and text, as in '0.5' and 'n.d.'");

    write_input("id,x,time,day,place\na,7,24h,2024-01-02,1:5-9\nb,3,24h,2024-01-03,X:1-4\n");
    assert_reads_as(INPUT(), 2, 1, (double[]){7, 3});
}

static void genes_may_be_pasted_but_no_table_of_results(void **state) {
    (void)state;
    cv_input input;
    cv_error error = {0};
    write_input("CD3E\xc2\xa0\n\xe2\x80\x8bLYZ \n\xc2\xa0\n7157\n");
    assert_int_equal(cv_read_gene_sets(input_path, &input, &error), CV_OK);
    assert_names(&input.rows.names, "CD3E|LYZ|7157");
    cv_input_free(&input);
    write_input("cluster\tp\tlogFC\tgene\n1\t0\t2.5\tCD3E\n");
    cv_read_gene_sets(input_path, &input, &error);
    assert_failed(&error, "line 2 has '2.5' where GMT has a gene");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(forms_of_one_table),
        cmocka_unit_test(a_no_break_space_makes_no_second_group),
        cmocka_unit_test(faults_are_placed),
        cmocka_unit_test(columns_get_their_types),
        cmocka_unit_test(numbers_may_be_as_a_spreadsheet_shows_them),
        cmocka_unit_test(text_among_numbers_is_annotation),
        cmocka_unit_test(damaged_measurements_are_no_annotations),
        cmocka_unit_test(genes_may_be_pasted_but_no_table_of_results),
    };
    return RUN_TESTS(tests);
}
