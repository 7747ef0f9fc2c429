/* annotate: tables are joined by name, and a join that fails says why. */
#include "support/cli/results.h"

static void write_cells(void) {
    write_text("a.csv", ",g1,g2\nAAC-1,0,1\nGGT-1,90,91\nTTA-1,1,0\n");
    write_text("b.csv", ",g1,g2\nAAC-1,91,90\nCCG-1,1,1\n");
}

static const char *annotated(const char *arguments, const char *table) {
    write_text("t.csv", table);
    return run(text_of("%s --device $DEVICE -o -", arguments)).out;
}

static void rows_match_by_name(void **state) {
    require_device(state);
    write_cells();
    write_text("t.csv", "cell,n,kind\nTTA-1,7,T\nother,8,X\nAAC-1,9,T\n");
    const outcome result = run("annotate a.csv --rows t.csv --device $DEVICE -o out.h5ad");
    assert_contains(result.err, "1 of 3 rows found no match");
    assert_string_equal(read_array("out.h5ad", "obs/kind/categories").bytes, "T\n");
    assert_memory_equal(read_array("out.h5ad", "obs/kind/codes").values, ((double[]){0, -1, 0}),
                        3 * sizeof(double));
    assert_memory_equal(read_array("out.h5ad", "obs/n/values").values, ((double[]){9, 0, 7}),
                        3 * sizeof(double));
    assert_contains(annotated("annotate a.csv --rows t.csv --key id", "kind,id\nB,GGT-1\n"),
                    "GGT-1\tB\n");
}

static void genes_match_by_id_or_symbol(void **state) {
    (void)state;
    assert_int_equal(shell("mkdir x").status, 0);
    write_text("x/features.tsv", "E1\tCD3E\nE2\tLYZ\n");
    write_text("x/barcodes.tsv", "AAC-1\n");
    write_text("x/matrix.mtx", "%%MatrixMarket matrix coordinate real general\n2 1 1\n1 1 1\n");
    const char *table = annotated("annotate x --columns t.csv", "gene,marks\nLYZ,mono\nE1,lymph\n");
    assert_contains(table, "E1\tlymph\n");
    assert_contains(table, "E2\tmono\n");

    write_cells();
    write_text("t.csv", "gene,n\ng1,1\ng2,2\n");
    run("annotate a.csv --columns t.csv then pca --components 1 -o pca.h5");
    assert_refused(1, "subset pca.h5 --where-columns n==2 -o out.h5", "add --use expression");
    assert_contains(run("subset pca.h5 --use expression --where-columns n==2 -o -").out,
                    "\tg2\nAAC-1\t1\n");
}

/* R's row numbers match the clusters' numbers as well, the wrong way round. */
static void clusters_take_their_names(void **state) {
    (void)state;
    write_cells();
    run("convert a.csv then kmeans --centers 2 -o clusters.h5");
    const int far = (int)read_array("clusters.h5", "kmeans/cluster").values[1];
    const char *rows = far == 2 ? "1,2,far\n2,1,near\n" : "1,2,near\n2,1,far\n";
    const char *join = "annotate clusters.h5 --rows t.csv --on kmeans";
    assert_contains(annotated(join, text_of(",kmeans,name\n%s", rows)), "far");
    run(text_of("%s -o named.h5 -o named.h5ad", join));
    assert_memory_equal(read_array("named.h5ad", "obs/name/codes").values, ((double[]){1, 0, 1}),
                        3 * sizeof(double));
    run("verify named.h5");
    assert_contains(run("annotate named.h5 --rows t.csv --on kmeans -o again.h5").err,
                    "replaces what the rows had as name");
    assert_contains(annotated(join, text_of("name,kmeans\nfar,%d\nnear,%d\n", far, 3 - far)),
                    "GGT-1\tfar");
    write_text("t.csv", "kmeans,name\n1,near\n22,far\n");
    assert_contains(run(text_of("%s -o typo.h5 --quiet", join)).err,
                    "the key '22' is no value of kmeans, and '2' has no key");
    write_text("t.csv", text_of(",cluster,name\n%s", rows));
    assert_refused(1, text_of("%s -o out.h5", join), "add --key cluster");
    assert_refused(1, "annotate clusters.h5 --rows t.csv --on kmean -o out.h5", "'kmeans'");
}

static void numbers_and_booleans_match_by_value(void **state) {
    (void)state;
    write_cells();
    write_text("own.csv", "cell,dose,ok\nAAC-1,0.5,true\nGGT-1,1,false\nTTA-1,2,true\n");
    const char *join = "annotate a.csv --rows own.csv then annotate --rows t.csv --on";
    assert_contains(annotated(text_of("%s dose", join), "dose,k\n2,c\n1.0,b\n0.50,a\n"),
                    "AAC-1\t0.5\tTRUE\ta\nGGT-1\t1\tFALSE\tb\nTTA-1\t2\tTRUE\tc\n");
    assert_contains(annotated(text_of("%s ok", join), "ok,k\nFALSE,b\nTRUE,a\n"),
                    "AAC-1\t0.5\tTRUE\ta\nGGT-1\t1\tFALSE\tb\n");
}

static void whole_numbers_match_with_zeros_behind_them(void **state) {
    (void)state;
    write_text("x.csv", ",g\n1,0\n2,90\n10,1\n");
    const char *join = "annotate x.csv --id-column 1 --rows t.csv";
    const char *all = "\"1\"\ta\n\"2\"\tb\n\"10\"\tc\n";
    assert_contains(annotated(join, "id,k\n10.0,c\n2.00,b\n1,a\n"), all);
    assert_contains(annotated(join, "id;k\n10,0;c\n2,0;b\n1,0;a\n"), all);
    write_text("t.csv", "id,k\n1.000,a\n2.5,b\n");
    assert_refused(1, text_of("%s -o out.h5", join), "no key in the column 'id'");
    write_text("t.csv", "id,k\n1,a\n2.0,b\n1.0,c\n");
    assert_refused(1, text_of("%s -o out.h5", join), "the key '1.0' in lines 2 and 4");

    run("convert x.csv --id-column 1 then kmeans --centers 2 -o clusters.h5");
    const int far = (int)read_array("clusters.h5", "kmeans/cluster").values[1];
    assert_contains(annotated("annotate clusters.h5 --rows t.csv --on kmeans",
                              text_of("kmeans,name\n%d.0,far\n%d.0,near\n", far, 3 - far)),
                    "\"2\"\tfar");

    /* Where the dataset tells 1.0 from 1, so does the join. */
    write_text("x.csv", ",g\n1,0\n1.0,90\nv,1\n2,5\n");
    assert_contains(annotated(join, "id,k\n1.0,a\n2.0,b\n"),
                    "\"1\"\tNA\n\"1.0\"\ta\nv\tNA\n\"2\"\tNA\n");
}

static void doubtful_joins_warn(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"c,k\nAAC-1,1\nGGT,2\n", "as 'GGT' misses 'GGT-1'"},
        {"c;k;n\nAAC-1;0,5;7\nGGT-1;2;1.200\n",
         "'n' is read as text, because of '1.200' in line 3"},
        {"c,k\nAAC-1,1.200\nGGT-2,2\n", ""},
    };
    write_cells();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        write_text("t.csv", cases[i][0]);
        const char *log = run("annotate a.csv --rows t.csv --quiet --device cpu -o -").err;
        if (*cases[i][1])
            assert_contains(log, cases[i][1]);
        else
            assert_string_equal(log, "");
    }
}

static void a_failed_join_says_why(void **state) {
    (void)state;
    static const char *const cases[][3] = {
        {"annotate a.csv", "c,k\nX,1\nGGT,2\n",
         "the table has 'GGT' where the dataset has 'GGT-1'"},
        {"annotate a.csv", "c,k\nX,1\ns_TTA.1,2\n", "has 's_TTA.1' where the dataset has 'TTA-1'"},
        {"merge a.csv b.csv then annotate", "c,k\nCCG-1,2\n",
         "has 'CCG-1' where the dataset has 'b_CCG-1'; add --on barcode"},
        {"merge a.csv b.csv then annotate", "c,k\nAAC-1,2\n", "'a_AAC-1'; write the table's keys"},
        {"merge a.csv b.csv then annotate", "c,k\nb,2\n", "add --on sample"},
        {"annotate a.csv", "k,c\nx,GGT-1\n", "add --key c"},
        {"annotate a.csv", "c,k\nAAC-1,1\n\nGGT-1,2\nAAC-1,3\n",
         "the key 'AAC-1' in lines 2 and 5"},
        {"annotate a.csv", "AAC-1,T\nGGT-1,B\n",
         "starts with the key 'AAC-1' and not with a header"},
        {"annotate a.csv", "cell\nAAC-1\n", "no column besides its keys"},
        {"annotate a.csv --key cel", "cell,k\nAAC-1,1\n", "the nearest are 'cell'"},
        {"annotate plain.csv", "c,k\n1,x\n2,y\n", "the rows have no names"},
    };
    write_cells();
    write_text("plain.csv", "x,y\n5,3\n2,7\n");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        write_text("t.csv", cases[i][1]);
        assert_refused(1, text_of("%s --rows t.csv -o out.h5", cases[i][0]), cases[i][2]);
    }
    assert_refused(2, "annotate a.csv -o out.h5", "either --rows or --columns");
    assert_refused(2, "annotate a.csv --rows t.csv -o t.csv", "both an input and an output");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST_ON_BOTH_DEVICES(rows_match_by_name),
        TEST(genes_match_by_id_or_symbol),
        TEST(clusters_take_their_names),
        TEST(numbers_and_booleans_match_by_value),
        TEST(whole_numbers_match_with_zeros_behind_them),
        TEST(doubtful_joins_warn),
        TEST(a_failed_join_says_why),
    };
    return RUN_TESTS(tests);
}
