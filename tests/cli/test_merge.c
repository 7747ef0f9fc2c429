/* merge: the values, names and annotations of the stack, in memory and in blocks. */

#include "support/cli/fixtures.h"
#include "support/cli/results.h"

static void must(const char *line) {
    const outcome result = shell(line);
    if (result.status != 0)
        fail_msg("%s: exit %d\n%s", line, result.status, result.err);
}

static const char *table_of(const char *arguments) {
    return run(text_of("%s --device $DEVICE -o -", arguments)).out;
}

static void write_pair(void) {
    write_text("run_a.csv", ",g1,g2,g3\nc1,1,2,3\nc2,4,0,6\n");
    write_text("run_b.tsv", "cell\tg4\tg3\tkind\tg2\nc1\t7\t8\tT\t9\nc3\t0\t10\tT\t11\n");
}

static void write_folder(const char *path, const char *features) {
    must(text_of("mkdir -p %s", path));
    write_text(text_of("%s/features.tsv", path), features);
    write_text(text_of("%s/barcodes.tsv", path), "AAC-1\n");
    write_text(text_of("%s/matrix.mtx", path), COORDINATE_BANNER "3 1 3\n1 1 1\n2 1 2\n3 1 3\n");
}

static void columns_match_by_name(void **state) {
    require_device(state);
    write_pair();
    const outcome inner = run("merge run_a.csv run_b.tsv --device $DEVICE -o -");
    assert_contains(inner.out, "\tg2\tg3\na_c1\t2\t3\na_c2\t0\t6\nb_c1\t9\t8\nb_c3\t11\t10\n");
    assert_contains(inner.err, "dropped 2 of 4 columns");
    assert_contains(inner.err, "stacked 2 samples: 4 rows, 2 columns");
    assert_contains(table_of("merge run_a.csv run_b.tsv --join outer"),
                    "\tg1\tg2\tg3\tg4\na_c1\t1\t2\t3\t0\na_c2\t4\t0\t6\t0\nb_c1\t0\t9\t8\t7\n"
                    "b_c3\t0\t11\t10\t0\n");
}

static void ids_come_before_symbols(void **state) {
    (void)state;
    write_folder("old", "E1\tA\nE2\tB\nE3\tB\n");
    write_folder("new", "E3\tB\nE2\tB\nE1\tA2\n");
    assert_contains(table_of("merge old new"),
                    "\tE1\tE2\tE3\nold_AAC-1\t1\t2\t3\nnew_AAC-1\t3\t2\t1\n");
    write_text("named.csv", ",B-1,B,C\nx,7,8,9\n");
    run("merge old named.csv --join outer -o out.h5ad");
    assert_string_equal(read_array("out.h5ad", "var/_index").bytes, "A\nB\nB-1\nC\n");
    assert_string_equal(read_array("out.h5ad", "var/gene_ids").bytes, "E1\nE2\nE3\nC\n");
    assert_contains(table_of("merge old named.csv"), "\tE2\tE3\nold_AAC-1\t2\t3\nnamed_x\t8\t7\n");
}

static void a_sheet_names_and_describes_the_samples(void **state) {
    (void)state;
    write_pair();
    must("mkdir study && cp run_a.csv study/c.csv");
    write_text("study/sheet.csv",
               "\xef\xbb\xbfSample;Path;dose;plate;kind\r\n1e3;../run_a.csv;0,5;01;x\r\n"
               "NA;../run_b.tsv;;2;y\r\n;;;;\r\n01;c.csv;2;2;x\r\n");
    run("merge --samples study/sheet.csv -o out.h5ad -o out.h5");
    assert_string_equal(read_array("out.h5ad", "obs/_index").bytes,
                        "1e3_c1\n1e3_c2\nNA_c1\nNA_c3\n01_c1\n01_c2\n");
    assert_string_equal(read_array("out.h5ad", "obs/barcode").bytes, "c1\nc2\nc1\nc3\nc1\nc2\n");
    assert_string_equal(read_array("out.h5ad", "obs/sample/categories").bytes, "01\n1e3\nNA\n");
    assert_string_equal(read_array("out.h5ad", "obs/plate/categories").bytes, "01\n2\n");
    assert_string_equal(read_array("out.h5ad", "obs/kind/categories").bytes, "x\ny\n");
    assert_string_equal(read_array("out.h5ad", "obs/kind_input/categories").bytes, "T\n");
    const double *doses = read_array("out.h5ad", "obs/dose").values;
    assert_true(doses[1] == 0.5 && doses[2] != doses[2] && doses[4] == 2);

    json_t *record = read_provenance("out.h5ad");
    assert_json(record, "inputs/0/shape", "[6, 2]");
    assert_json(record, "inputs/2/role", "'sample'");
    assert_json(record, "inputs/2/path", "'study/../run_b.tsv'");
    assert_json(record, "inputs/2/sample", "'NA'");
    assert_json(record, "inputs/2/shape", "[2, 3]");
    run("verify out.h5");
    write_text("study/c.csv", ",g1,g2,g3\nc1,1,2,3\nc2,4,0,7\n");
    assert_int_equal(shell("cudaverse verify out.h5").status, 1);
}

static void names_are_the_part_of_the_path_that_differs(void **state) {
    (void)state;
    static const char *const cases[][3] = {
        {"d/s10/outs/m.csv", "d/s1/outs/m.csv", "s10_x\ns1_x\n"},
        {"pbmc_ctrl.counts.csv", "e/pbmc_stim.counts.txt", "ctrl_x\nstim_x\n"},
        {"a.csv", "a_2.csv", "a_x\na_2_x\n"},
        {"m.csv", "m.tsv", "csv_x\ntsv_x\n"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        must(
            text_of("for f in %s %s; do mkdir -p $(dirname $f); printf ',g,h\\nx,1,2\\n' >$f; done",
                    cases[i][0], cases[i][1]));
        run(text_of("merge %s %s -o out.h5", cases[i][0], cases[i][1]));
        assert_string_equal(read_array("out.h5", "observations").bytes, cases[i][2]);
    }
}

static void a_result_brings_its_annotations(void **state) {
    (void)state;
    write_pair();
    write_text("b.csv", ",g1,g2,g3,kind\nx,0,0,1,T\ny,90,90,90,T\nz,0,1,0,T\n");
    run("convert b.csv then kmeans --centers 2 -o b.h5");
    run("merge run_a.csv b.h5 -o out.h5ad");
    assert_string_equal(read_array("out.h5ad", "obs/kind/categories").bytes, "T\n");
    assert_string_equal(read_array("out.h5ad", "obs/kmeans/categories").bytes, "1\n2\n");
    const double *codes = read_array("out.h5ad", "obs/kmeans/codes").values;
    assert_true(codes[1] == -1 && codes[2] + codes[3] == 1 && codes[4] == codes[2]);
}

static void counts_beside_logarithms_warn(void **state) {
    (void)state;
    write_pair();
    run("normalize run_b.tsv --log1p -o logs.h5ad");
    assert_contains(run("merge run_a.csv logs.h5ad -o out.h5").err,
                    "the sample 'run_a' looks like counts but 'logs' looks normalised");
    run("convert logs.h5ad --use counts -o counts.h5ad");
    assert_string_equal(run("merge run_a.csv counts.h5ad --quiet --device cpu -o out.h5").err, "");
}

static void scores_are_not_taken_for_genes(void **state) {
    (void)state;
    write_pair();
    run("pca run_a.csv --components 1 -o a.h5");
    run("pca run_b.tsv --components 1 -o b.h5");
    assert_contains(run("merge a.h5 b.h5 -o out.h5").err, "is a result's scores");
    assert_refused(1, "merge run_a.csv b.h5 -o mixed.h5",
                   "b.h5 holds a result's scores but run_a.csv");
}

static void a_sheet_is_no_sample(void **state) {
    (void)state;
    write_text("sheet.csv", "path,dose\nrun_a.csv,5\nrun_b.tsv,3\n");
    assert_refused(2, "merge sheet.csv -o out.h5", "give it as --samples sheet.csv");
}

static void faults_name_their_line(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"path\nrun_a.csv\n\ngone.csv\n", "sheet.csv: line 4: gone.csv: cannot be opened"},
        {"path\nbad.csv\nrun_a.csv\nempty\n", "sheet.csv: line 4: empty: is a folder without"},
        {"path\nrun_a.csv\nbad.csv\n", "sheet.csv: line 3: bad.csv: line 3, column 2 is 'NA'"},
        {"path,sample\nrun_a.csv,a\n./run_a.csv,b\n",
         "line 3: ./run_a.csv is the same file as line 2"},
        {"path,sample\nrun_a.csv,a\nrun_b.tsv,a\n",
         "line 3: the sample name 'a' is also that of line 2"},
        {"path,sample\nrun_a.csv,a\nrun_b.tsv,\n", "line 3 has no sample"},
        {"paths,sample\nrun_a.csv,a\n", "has no column 'path' (the nearest are 'paths'"},
        {"path,sample\n", "has no rows"},
        {"path\nrun_a.csv\nother.csv\n",
         "other.csv start g1, x, y, and those of run_a.csv start g1, g2, g3"},
        {"path\nrun_a.csv\ncounts.mtx\n", "run_a.csv names its columns but counts.mtx does not"},
    };
    write_pair();
    write_counts();
    write_text("bad.csv", ",g1,g2\nc1,1,2\nc2,NA,3\n");
    write_text("other.csv", ",g1,x,y\nc1,1,2,3\n");
    must("mkdir empty");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        write_text("sheet.csv", cases[i][0]);
        assert_refused(1, "merge --samples sheet.csv -o out.h5", cases[i][1]);
    }
    run("merge run_a.csv other.csv --join outer -o out.h5");
    write_text("other.csv", ",w,x,y\nc1,1,2,3\n");
    assert_refused(1, "merge run_a.csv other.csv --join outer -o out.h5", "share none");
}

static void no_output_replaces_a_sample(void **state) {
    (void)state;
    write_pair();
    write_text("sheet.csv", "path\nrun_a.csv\nrun_b.tsv\n");
    assert_refused(2, "merge run_a.csv run_b.tsv -o run_b.tsv", "both an input and an output");
    assert_refused(2, "merge --samples sheet.csv -o run_b.tsv", "both an input and an output");
    assert_refused(2, "merge --samples sheet.csv -o sheet.csv", "both an input and an output");
    assert_int_equal(shell("cat sheet.csv | cudaverse merge --samples - -o run_b.tsv").status, 2);
    assert_contains(read_text("run_b.tsv"), "cell\tg4");
}

/* Dense and sparse files that stay on disk, with their columns in two orders, and one in memory. */
static void blocks_give_the_same_bytes(void **state) {
    const int scale = require_device(state) ? 16 : 1;
    const int rows = 1501 * scale;
    const double *counts = planted_counts(rows, 60);
    write_anndata("dense.h5ad", counts, rows, 50);
    write_sparse("counts.mtx", counts, rows, 60);
    must("seq -f gene%g 64 -1 5 >down.txt && seq -f gene%g 3 62 >up.txt");
    run("convert counts.mtx --column-names down.txt -o down.h5ad");
    run("convert counts.mtx --column-names up.txt -o up.h5 -o held.mtx");
    for (int outer = 0; outer < 2; outer++) {
        const char *chain =
            text_of("merge dense.h5ad down.h5ad held.mtx up.h5 --join %s %s --device $DEVICE",
                    outer ? "outer" : "inner",
                    outer ? "then normalize --log1p then pca --components 3" : "");
        run(text_of("%s --threads 3 -o whole.h5", chain));
        const outcome blocks =
            run(text_of("%s --threads 2 --memory-limit %dK -o blocks.h5", chain, 900 * scale));
        assert_same_datasets("whole.h5", "blocks.h5");
        if (scale == 1)
            assert_contains(blocks.err, "stays on disk");
    }
    double expected = 0;
    for (int64_t i = 0; i < (int64_t)rows * 60; i++)
        expected += counts[i] * (3 + (i < (int64_t)rows * 50));
    run("merge dense.h5ad down.h5ad held.mtx up.h5 --join outer -o whole.h5");
    assert_true(sum_of(read_array("whole.h5", "matrix/data")) == expected);
}

static void many_samples_need_few_open_files(void **state) {
    (void)state;
    const double *counts = planted_counts(40, 30);
    write_anndata("first.h5ad", counts, 40, 30);
    must("for i in $(seq 80); do cp first.h5ad s$i.h5ad; done; ulimit -n 64;"
         "cudaverse merge s*.h5ad --device cpu --threads 64 -o whole.h5 &&"
         "cudaverse merge s*.h5ad --device cpu --threads 2 --memory-limit 400K -o blocks.h5");
    assert_same_datasets("whole.h5", "blocks.h5");
    const stored_array stack = read_array("whole.h5", "matrix");
    assert_int_equal(stack.shape[0], 80 * 40);
    assert_memory_equal(stack.values + (ptrdiff_t)79 * 40 * 30, counts, sizeof *counts * 40 * 30);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST_ON_BOTH_DEVICES(columns_match_by_name),
        TEST(ids_come_before_symbols),
        TEST(a_sheet_names_and_describes_the_samples),
        TEST(names_are_the_part_of_the_path_that_differs),
        TEST(a_result_brings_its_annotations),
        TEST(counts_beside_logarithms_warn),
        TEST(scores_are_not_taken_for_genes),
        TEST(a_sheet_is_no_sample),
        TEST(faults_name_their_line),
        TEST(no_output_replaces_a_sample),
        TEST_ON_BOTH_DEVICES(blocks_give_the_same_bytes),
        TEST(many_samples_need_few_open_files),
    };
    return RUN_TESTS(tests);
}
