/* Files of names as R, pandas and spreadsheets save them, in folders and for --row-names. */
#include "support/io/text_fixtures.h"

#include <sys/stat.h>

#define FOLDER(...) ((cv_read_options){.path = "sample", .flag_prefix = "--", __VA_ARGS__})
#define BANNER "%%MatrixMarket matrix coordinate integer general\n"

#define G1 "ENSG00000000003"
#define G2 "ENSG00000000005"
#define G3 "ENSG00000000419"
#define IDS G1 "|" G2 "|" G3
#define C1 "AAACCTGAGC-1"
#define C2 "AAACGGGTCA-1"
#define TYPE "Gene Expression"

static void put_sample(const char *features, const char *barcodes) {
    mkdir("sample", 0700);
    write_text_file("sample/matrix.mtx", BANNER "3 2 2\n1 1 4\n3 2 7\n");
    write_text_file("sample/features.tsv", features ? features : G1 "\n" G2 "\n" G3 "\n");
    write_text_file("sample/barcodes.tsv", barcodes ? barcodes : C1 "\n" C2 "\n");
}

static void assert_features(const char *text, const char *names, const char *symbols) {
    put_sample(text, NULL);
    cv_input input = must_read(FOLDER(.wants_annotations = true));
    assert_matrix(&input.matrix, 2, 3, (double[]){4, 0, 0, 0, 0, 7});
    assert_names(&input.columns.names, names);
    assert_names(&input.columns.symbols, symbols);
    cv_input_free(&input);
}

static void features_keep_their_ids_and_symbols(CV_UNUSED void **state) {
    const char *const spellings[] = {
        G1 " A\n" G2 "  B\n" G3 " C \n",
        G1 " A " TYPE "\n" G2 " B " TYPE "\n" G3 " C " TYPE "\n",
        G1 ";A\n" G2 ";B\n" G3 ";C\n;\n",
        "\"1\"\t\"" G1 "\"\t\"A\"\n\"2\"\t\"" G2 "\"\t\"B\"\n\"3\"\t\"" G3 "\"\t\"C\"\n",
        "\"V1\" \"V2\"\n\"1\" \"" G1 "\" \"A\"\n\"5\" \"" G2 "\" \"B\"\n\"9\" \"" G3 "\" \"C\"\n",
        ",0,1,2\n0," G1 ",A," TYPE "\n1," G2 ",B," TYPE "\n2," G3 ",C," TYPE "\n",
        "gene_id\tgene_name\n" G1 "\tA\n" G2 "\tB\n" G3 "\tC\n",
        "Symbol\tlength\tGeneID\nA\t900\t" G1 "\nB\t70\t" G2 "\nC\t80\t" G3 "\n",
        "\tgene_ids\tfeature_types\nA\t" G1 "\t" TYPE "\nB\t" G2 "\t" TYPE "\nC\t" G3 "\t" TYPE,
        "# made by hand\nRun 3 genes\n\nid\tname\n" G1 "\tA\n" G2 "\tB\n" G3 "\tC\n# end\n",
        "\"" G1 "\tA\t" TYPE "\"\n\"" G2 "\tB\t" TYPE "\"\n\"" G3 "\tC\t" TYPE "\"\n",
        G1 "\tA\t\n" G2 "\tB\n" G3 "\tC\t\n",
        "A\t" G1 "\nB\t" G2 "\nC\t" G3 "\n",
        TYPE "\tA\t" G1 "\n" TYPE "\tB\t" G2 "\n" TYPE "\tC\t" G3 "\n",
        TYPE "\t" G1 "\tA\n" TYPE "\t" G2 "\tB\n" TYPE "\t" G3 "\tC\n",
        G1 "\tA\t" TYPE "\n" G2 "\tB\tGene\u00a0Expression\n" G3 "\tC\t" TYPE "\n",
        "sep=,\ngenome,gene_name,gene_id\nhg38,A," G1 "\nhg\t38,B," G2 "\nhg38,C," G3 "\n",
        G1 "\tA\tNA\n" G2 "\tB\tNA\n" G3 "\tC\tNA\n",
        G1 "\tA\tprotein_coding\n" G2 "\tB\tlncRNA\n" G3 "\tC\tlncRNA\n",
        G1 "\tA\tGRCh38\n" G2 "\tB\tGRCh38\n" G3 "\tC\tGRCh38\n",
        G1 "\tA\tchrX\n" G2 "\tB\tchrX\n" G3 "\tC\tchr20\n",
        G1 "\tA\tlncRNA\t" TYPE "\n" G2 "\tB\tlncRNA\t" TYPE "\n" G3 "\tC\tmiRNA\t" TYPE "\n",
        G1 "\t" G1 "\tA\n" G2 "\t" G2 "\tB\n" G3 "\t" G3 "\tC\n",
        "A\t" G1 "\tA\t" TYPE "\nB\t" G2 "\tB\t" TYPE "\nC\t" G3 "\tC\t" TYPE "\n",
    };
    for (size_t i = 0; i < LENGTH(spellings); i++)
        assert_features(spellings[i], IDS, "A|B|C");
    assert_features(G1 "\t" TYPE "\n" G2 "\t" TYPE "\n" G3 "\t" TYPE "\n", IDS, "");
    assert_features("\"x\"\n\"1\" \"A\"\n\"2\" \"B\"\n\"3\" \"C\"\n", "A|B|C", "");
    assert_features("1 chr1 5 9\n2 chr1 20 30\n3 chr2 5 8\n", "chr1:5-9|chr1:20-30|chr2:5-8", "");
}

static void odd_features_stay_as_they_are(CV_UNUSED void **state) {
    assert_features("7157\tA\n7158\tB\n7161\tC\n", "7157|7158|7161", "A|B|C");
    assert_features("1\tA\t" TYPE "\n2\tB\t" TYPE "\n3\tC\t" TYPE "\n", "1|2|3", "A|B|C");
    assert_features("CD3 TotalB\nCD4 TotalB\nCD8 TotalB\n", "CD3 TotalB|CD4 TotalB|CD8 TotalB", "");
    assert_features("ID1\nID2\n#3\n", "ID1|ID2|#3", "");
    assert_features("x\ny\nz\n", "x|y|z", "");
}

static void ids_must_differ(CV_UNUSED void **state) {
    put_sample("hg38\tA\nhg38\tB\nhg38\tC\n", NULL);
    assert_refused(FOLDER(), "features.tsv has 'hg38' for every feature");
}

static void unknown_types_are_left_to_the_user(CV_UNUSED void **state) {
    put_sample("a\tA\tRNA\nb\tB\tADT\nc\tC\tRNA\n", NULL);
    assert_refused(FOLDER(), "only 2 'RNA', 1 'ADT'");
    assert_reads_as(FOLDER(.feature_type = "RNA"), 2, 2, (double[]){4, 0, 0, 7});
    put_sample("a\tA\tlncRNA\nb\tB\tlncRNA\nc\tC\tprotein_coding\n", NULL);
    assert_reads_as(FOLDER(.feature_type = "protein_coding"), 2, 1, (double[]){0, 7});
}

/* Each in a folder, and as --column-names. */
static void barcodes_are_found(CV_UNUSED void **state) {
    const char *const spellings[] = {
        "barcode\n" C1 "\n" C2 "\n",
        "x\n" C1 "\n" C2 "\n",
        "0\n" C1 "\n" C2 "\n",
        "Zellen\n" C1 "\n" C2 "\n",
        "colnames(counts)\n" C1 "\n" C2 "\n",
        "#barcode\n" C1 "\n" C2 "\n",
        "0\t" C1 "\n1\t" C2 "\n",
        "0," C1 "\n1," C2 "\n",
        "17 " C1 "\n40 " C2 "\n",
        ",0\n0," C1 "\n1," C2 "\n",
        "\"\",\"x\"\n\"1\",\"" C1 "\"\n\"2\",\"" C2 "\"\n",
        "\"x\"\n\"1\" \"" C1 "\"\n\"2\" \"" C2 "\"\n",
        ",n_genes,batch\n" C1 ",100,a\n" C2 ",200,a\n",
        C1 ",T cell\n" C2 ",B cell\n",
        "\t" C1 "\t\n\t" C2 "\t\n",
        "b'" C1 "'\nb'" C2 "'\n",
    };
    for (size_t i = 0; i < 2 * LENGTH(spellings); i++) {
        put_sample(NULL, i % 2 ? NULL : spellings[i / 2]);
        write_input(spellings[i / 2]);
        cv_input input = must_read(FOLDER(.column_names = i % 2 ? input_path : NULL));
        assert_names(&input.rows.names, C1 "|" C2);
        cv_input_free(&input);
    }
    const char *const in_folders[][2] = {{"liver\t" C1 "\nliver\t" C2 "\n", C1 "|" C2},
                                         {"0,liver," C1 "\n1,liver," C2 "\n", C1 "|" C2},
                                         {"liver;1\nlung;1\n", "liver;1|lung;1"},
                                         {"Smith, J\nJones, K\n", "Smith, J|Jones, K"},
                                         {C1 ";liver\n" C2 ";lung\n", C1 "|" C2},
                                         {C1 " liver\n" C2 " lung\n", C1 "|" C2},
                                         {"P1001 day 1\nP1002 day 2\n", "P1001 day 1|P1002 day 2"}};
    for (size_t i = 0; i < LENGTH(in_folders); i++) {
        put_sample(NULL, in_folders[i][0]);
        cv_input input = must_read(FOLDER());
        assert_names(&input.rows.names, in_folders[i][1]);
        cv_input_free(&input);
    }
}

static void a_name_too_many_or_too_few_is_refused(CV_UNUSED void **state) {
    const char *const spellings[] = {C1 "\n" C2 "\n" C2 "\n", "cell_1\ncell_2\ncell_3\n",
                                     "0\n1\n2\n", "barcode\n" C1 "\n", "# cells\n" C1 "\n"};
    for (size_t i = 0; i < LENGTH(spellings); i++) {
        put_sample(NULL, spellings[i]);
        assert_refused(FOLDER(), "matrix.mtx is 3 x 2");
        put_sample(NULL, NULL);
        write_input(spellings[i]);
        assert_refused(FOLDER(.column_names = input_path), "has 2 columns as stored");
    }
}

static void free_text_stays_whole(CV_UNUSED void **state) {
    const char *const cases[][2] = {
        {"T cell\nB cell\n", "T cell|B cell"},
        {"1 day\n2 day\n", "1 day|2 day"},
        {"Smith, J\nJones, K\n", "Smith, J|Jones, K"},
        {"1,2\n2,3\n", "1,2|2,3"},
        {"GSM100001 liver\nGSM100002 lung\n", "GSM100001 liver|GSM100002 lung"},
        {"\"a, b\"\n\"c, d\"\n", "a, b|c, d"},
        {"P04637;Q53GA5\nP01308;I3WAC9\n", "P04637;Q53GA5|P01308;I3WAC9"},
        {G1 " (A)\n" G2 " (B)\n", G1 " (A)|" G2 " (B)"},
        {"name\nage\n", "name|age"},
        {"#1\n#2\n", "#1|#2"},
        {"1\tT cell\n2\tT cell\n", "1|2"},
        {"cell_id,x\n1,0.5\n2,0.7\n", "1|2"},
    };
    put_sample(NULL, NULL);
    for (size_t i = 0; i < LENGTH(cases); i++) {
        write_input(cases[i][0]);
        cv_input input = must_read(FOLDER(.column_names = input_path));
        assert_names(&input.rows.names, cases[i][1]);
        cv_input_free(&input);
    }
}

static void a_list_of_any_length_loses_only_what_is_no_name(CV_UNUSED void **state) {
    const char *const cases[][2] = {{"\"\",\"x\"\n\"1\",\"A\"\n\"2\",\"B\"\n", "A|B"},
                                    {"# kept cells\nbarcode\n" C1 "\n", C1},
                                    {"x\ny\n#3\n", "x|y|#3"}};
    for (size_t i = 0; i < LENGTH(cases); i++) {
        cv_input list;
        write_input(cases[i][0]);
        assert_int_equal(cv_read_names(input_path, &list, &(cv_error){0}), CV_OK);
        assert_names(&list.rows.names, cases[i][1]);
        cv_input_free(&list);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(features_keep_their_ids_and_symbols),
        cmocka_unit_test(odd_features_stay_as_they_are),
        cmocka_unit_test(ids_must_differ),
        cmocka_unit_test(unknown_types_are_left_to_the_user),
        cmocka_unit_test(barcodes_are_found),
        cmocka_unit_test(a_name_too_many_or_too_few_is_refused),
        cmocka_unit_test(free_text_stays_whole),
        cmocka_unit_test(a_list_of_any_length_loses_only_what_is_no_name),
    };
    return RUN_TESTS(tests);
}
