/* obs and var in a result file, as text and in `info`, and the folder of --format 10x. */
#include <string.h>

#include "support/cli/fixtures.h"
#include "support/cli/tampering.h"

#define RUN " --device cpu --quiet "
#define FILTER "filter in/" RUN "--min-counts 2 "

/* Three genes by four cells. The second cell has too few counts for FILTER. */
static void write_sample(void) {
    assert_int_equal(shell("mkdir in").status, 0);
    write_text("in/matrix.mtx", COORDINATE_BANNER "3 4 7\n1 1 2\n3 1 5\n2 2 1\n1 3 4\n2 3 1\n"
                                                  "2 4 7\n3 4 1\n");
    write_text("in/barcodes.tsv", "A-1\nC-1\nG-1\nT-1\n");
    write_text("in/features.tsv", "E1\tCD3\tGene Expression\nE2\t=x\tGene Expression\n"
                                  "E3\t01\tGene Expression\n");
}

static const char *unzipped(const char *path) {
    return shell(text_of("gzip -dc %s", path)).out;
}

static void a_result_holds_obs_and_var(void **state) {
    (void)state;
    write_sample();
    run(FILTER "then normalize --log1p then subset --columns 1,3 -o whole.h5");
    assert_string_equal(read_array("whole.h5", "obs/_index").bytes, "A-1\nG-1\nT-1\n");
    assert_memory_equal(read_array("whole.h5", "obs/total_counts").values, ((double[]){7, 5, 8}),
                        24);
    assert_string_equal(read_array("whole.h5", "var/gene_symbols").bytes, "CD3\n01\n");
    run(FILTER "-o first.h5");
    run("normalize first.h5" RUN "--log1p then subset --columns 1,3 -o r.h5");
    assert_same_datasets("r.h5", "whole.h5");
    verify("r.h5", NULL);

    overwrite("obs/total_counts", H5T_NATIVE_DOUBLE, (double[]){7, 5, 9});
    verify("r.h5", "/obs/total_counts has altered values");
}

static void var_keeps_the_genes_that_hvg_leaves_out(void **state) {
    (void)state;
    write_anndata("x.h5ad", planted_counts(30, 12), 30, 12);
    run("normalize x.h5ad" RUN "--log1p then hvg --features 4 -o first.h5");
    run("pca first.h5" RUN "--components 2 -o r.h5");
    assert_int_equal(read_array("r.h5", "features").length, 4);
    assert_int_equal(read_array("r.h5", "var/_index").length, 12);
    run("normalize x.h5ad" RUN "--log1p then hvg --features 4 then pca --components 2 -o whole.h5");
    assert_same_datasets("r.h5", "whole.h5");
}

static void rows_without_names_or_annotations_get_no_frame(void **state) {
    (void)state;
    write_counts();
    run("kmeans counts.mtx" RUN "--centers 2 -o r.h5 -o r/");
    assert_null(strstr(list_datasets("r.h5"), "_index"));
    assert_contains(read_text("r/obs.tsv"), "\tkmeans\n1\t\"");
    assert_null(strstr(list_folder("r"), "var.tsv"));
}

static void a_group_keeps_the_name_obs(void **state) {
    (void)state;
    write_sample();
    const outcome result = run("convert in/" RUN "then knn -k 1 --name obs then kmeans --centers 2 "
                               "--name var --table obs -o - -o r.h5 -o r/");
    assert_contains(result.out, "query\trank");
    assert_string_equal(read_text("r/obs.tsv"), result.out);
    assert_contains(read_text("r/_var.tsv"), "feature_types");
    assert_int_equal(read_array("r.h5", "obs/index").length, 4);
    assert_int_equal(read_array("r.h5", "_obs/_index").length, 4);
    verify("r.h5", NULL);
    run("convert r.h5" RUN "-o again.h5");
    assert_same_datasets("again.h5", "r.h5");
    run("convert in/" RUN "then knn -k 1 then graph --name obs --table obs -o graph.mtx");
}

static void obs_and_var_are_tables(void **state) {
    (void)state;
    write_sample();
    const char *obs = run(FILTER "--table obs -o - -o obs.csv.gz -o all/").out;
    assert_string_equal(obs, "\ttotal_counts\tn_genes_by_counts\tfilter_observations\n"
                             "A-1\t7\t2\t\"1\"\nG-1\t5\t2\t\"3\"\nT-1\t8\t2\t\"4\"\n");
    assert_string_equal(read_text("all/obs.tsv"), obs);
    assert_contains(unzipped("obs.csv.gz"), "\nG-1,5,2,");
    assert_contains(read_text("all/var.tsv"), "\nE3\t\"Gene Expression\"\t\"3\"\n");
    assert_string_equal(run("convert in/" RUN "--table obs -o -").out,
                        "\"\"\nA-1\nC-1\nG-1\nT-1\n");
    assert_refused(2, FILTER "--table var -o var.mtx", "var.mtx can hold only numbers");
    run(FILTER "-o r.h5");
    assert_refused(2, "convert r.h5" RUN "--table obs -o obs.mtx", "write it to NAME.tsv");
}

static void info_lists_annotations_and_keys(void **state) {
    (void)state;
    write_sample();
    run(FILTER "then pca --components 2 then kmeans --centers 2 -o r.h5");
    json_t *info = parse_json(run("info r.h5 --json").out);
    assert_json(info, "obs/0", "{'name': 'total_counts', 'type': 'real'}");
    assert_json(info, "obs/3", "{'name': 'kmeans', 'type': 'category'}");
    assert_json(info, "var/0", "{'name': 'feature_types', 'type': 'text'}");
    assert_json(info, "use", "['counts', 'expression', 'pca']");
    assert_contains(run("info in/").out, "name=feature_types type=text\n");

    run("kmeans in/" RUN "--centers 2 -o bare.h5");
    info = parse_json(run("info bare.h5 --json").out);
    assert_json(info, "storage", "'none'");
    assert_json(info, "first_features", "['E1', 'E2', 'E3']");
    assert_json(info, "obs", "[{'name': 'kmeans', 'type': 'category'}]");
}

static void a_10x_folder_holds_the_counts_of_the_last_rows(void **state) {
    require_device(state);
    write_sample();
    for (int again = 0; again < 2; again++)
        run("normalize in/ --device $DEVICE --quiet --log1p then subset --rows 1,3-4 --columns 2-3 "
            "then pca --components 1 --format 10x -o out/");
    assert_string_equal(list_files(), "in out ");
    assert_string_equal(list_folder("out"),
                        "barcodes.tsv.gz features.tsv.gz matrix.mtx.gz obs.tsv provenance.json ");
    assert_string_equal(unzipped("out/matrix.mtx.gz"),
                        "%%MatrixMarket matrix coordinate integer general\n"
                        "2 3 4\n2 1 5\n1 2 1\n1 3 7\n2 3 1\n");
    assert_string_equal(unzipped("out/barcodes.tsv.gz"), "A-1\nG-1\nT-1\n");
    assert_string_equal(unzipped("out/features.tsv.gz"),
                        "E2\t=x\tGene Expression\nE3\t01\tGene Expression\n");
    assert_string_equal(run("convert out/" RUN "-o -").out,
                        "\tE2\tE3\nA-1\t0\t5\nG-1\t1\t0\nT-1\t7\t1\n");
}

static void convert_tells_the_shape_that_is_written(void **state) {
    (void)state;
    write_sample();
    run("subset in/" RUN "--rows 1,3-4 --columns 2-3 then pca --components 1 -o r.h5");
    const char *const cases[][2] = {
        {"--format 10x -o out/", "a dataset of 3 rows x 2 columns"},
        {"-o out.h5ad", "a dataset of 3 rows x 2 columns"},
        {"--use counts -o out.h5ad", "a sparse matrix of 3 rows x 2 columns"},
        {"-o out.csv", "a dense matrix of 3 rows x 1 column"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_contains(run(text_of("convert r.h5 --device cpu %s", cases[i][0])).err, cases[i][1]);
}

static void a_10x_folder_says_what_it_cannot_hold(void **state) {
    (void)state;
    write_text("x.csv", ",g,\"a\tb\"\n\"two\nlines\",0.5,0\n\"x,y\",0,2\n");
    const char *log = run("convert x.csv" RUN "--format 10x -o out/").err;
    assert_contains(log, "1 of the 2 nonzeros are not whole numbers");
    assert_contains(log, "barcodes.tsv.gz has '_' in 2 names");
    assert_contains(unzipped("out/matrix.mtx.gz"), "real general\n2 2 2\n1 1 0.5\n2 2 2\n");
    assert_string_equal(run("convert out/" RUN "-o -").out,
                        "\tg\ta_b\ntwo_lines\t0.5\t0\nx_y\t0\t2\n");
    assert_string_equal(read_text("out/obs.tsv"), "\"\"\ntwo_lines\nx_y\n");
    assert_refused(2, "convert x.csv --format 10x -o x.h5", "add -o DIR/");
    assert_refused(2, "convert x.csv --format loom -o out/", "tsv");
}

static void a_10x_folder_is_the_same_on_any_threads(void **state) {
    (void)state;
    write_sparse("x.mtx", planted_counts(1500, 80), 1500, 80);
    run("convert x.mtx" RUN "--format 10x --threads 1 -o one/");
    run("convert x.mtx" RUN "--format 10x --threads 3 -o three/");
    assert_int_equal(shell("diff -r -x provenance.json one three").status, 0);
    run("convert three/" RUN "-o back.h5");
    run("convert x.mtx" RUN "-o x.h5");
    const stored_array back = read_array("back.h5", "matrix/data");
    assert_memory_equal(back.values, read_array("x.h5", "matrix/data").values, 8 * back.length);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST(a_result_holds_obs_and_var),
        TEST(var_keeps_the_genes_that_hvg_leaves_out),
        TEST(rows_without_names_or_annotations_get_no_frame),
        TEST(a_group_keeps_the_name_obs),
        TEST(obs_and_var_are_tables),
        TEST(info_lists_annotations_and_keys),
        TEST_ON_BOTH_DEVICES(a_10x_folder_holds_the_counts_of_the_last_rows),
        TEST(convert_tells_the_shape_that_is_written),
        TEST(a_10x_folder_says_what_it_cannot_hold),
        TEST(a_10x_folder_is_the_same_on_any_threads),
    };
    return RUN_TESTS(tests);
}
