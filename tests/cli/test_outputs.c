/* The forms of -o, the provenance beside them, and what a run refuses to replace. */
#include <signal.h>
#include <string.h>

#include "support/cli/fixtures.h"
#include "support/cli/results.h"

#define POINTS "x.h5ad --device $DEVICE --quiet "

static const char neighbours[] = "query\trank\tneighbour\tdistance\n"
                                 "cell1\t1\tcell2\t1\ncell2\t1\tcell1\t1\ncell3\t1\tcell2\t2\n";

static void write_points(void) {
    write_anndata("x.h5ad", (double[]){1, 1, 1, 2, 1, 4}, 3, 2);
}

static const char *output_of(const char *line) {
    const outcome result = shell(line);
    assert_int_equal(result.status, 0);
    return result.out;
}

static void one_run_writes_every_form(void **state) {
    require_device(state);
    write_points();
    const outcome result =
        run("convert " POINTS "then knn -k 1 -o - -o a.tsv.gz -o a.csv -o a.h5 -o a.h5ad -o a/");
    assert_string_equal(result.out, neighbours);
    assert_string_equal(output_of("gzip -dc a.tsv.gz"), neighbours);
    assert_string_equal(output_of("tr , '\\t' <a.csv"), neighbours);
    assert_string_equal(read_text("a/knn.tsv"), neighbours);
    assert_contains(read_text("a/matrix.tsv"), "gene1\tgene2\ncell1\t1\t1\ncell2\t1\t2\n");
    assert_close(sum_of(read_array("a.h5", "matrix")), 10, 0);
    assert_close(sum_of(read_array("a.h5ad", "X")), 10, 0);
    assert_string_equal(list_files(),
                        "a a.csv a.h5 a.h5ad a.tsv.gz a.tsv.gz.provenance.json x.h5ad ");
    const char *provenance = read_text("a.tsv.gz.provenance.json");
    static const char *const holders[] = {"a", "a/", "a.h5", "a.tsv.gz.provenance.json"};
    for (size_t i = 0; i < COUNT_OF(holders); i++)
        assert_string_equal(run(text_of("provenance %s --json", holders[i])).out, provenance);
    assert_refused(1, "provenance a.csv", "holds no provenance");

    json_t *whole = parse_json(provenance);
    json_t *inside = parse_json(run("provenance a.h5ad --json").out);
    assert_true(json_equal(value_at(inside, "stages"), value_at(whole, "stages")));
    assert_true(number_at(inside, "write_seconds") < number_at(whole, "write_seconds"));
}

static void a_slow_reader_counts_as_writing(void **state) {
    (void)state;
    output_of("seq 200000 >x.txt; cudaverse convert x.txt --header no --id-column none --device "
              "cpu -o - --provenance p.json | { head -c 1; sleep 0.2; wc -l; }");
    assert_true(number_at(parse_json(read_text("p.json")), "write_seconds") >= 0.2);
}

static void the_table_is_the_last_stages_unless_chosen(void **state) {
    require_device(state);
    write_points();
    assert_contains(run("pca " POINTS "--components 1 then convert -o -").out, "\tPC1\ncell1\t");
    assert_contains(run("kmeans " POINTS "--centers 1 -o -").out, "cluster\ncell1\t1\n");
    assert_contains(run("pca " POINTS "--components 1 -o - --table /pca/rotation").out,
                    "\ngene2\t1\n");
    assert_contains(run("normalize " POINTS "then knn -k 1 -o - --table matrix").out,
                    "cell1\t0.5\t0.5\n");
    assert_contains(run("pca " POINTS "--keep-matrix -o - --table pre_pca").out, "cell3\t1\t4\n");
    assert_string_equal(list_files(), "x.h5ad ");
    run("convert " POINTS "then knn -k 1 -o r.h5");
    assert_string_equal(run("convert r.h5 -o - --table knn").out, neighbours);
    assert_refused(2, "convert r.h5 -o t.tsv --table knn/absent", "knn/absent");
}

/* No input exists, so these are refused before it is read. */
static void an_impossible_table_is_refused_at_once(void **state) {
    (void)state;
    assert_refused(2, "pca x -o t.tsv --table pca/loadings", "rotation");
    assert_refused(2, "pca x -o t.tsv --table pca", "use pca/ and one of");
    assert_refused(2, "pca x -o t.tsv --table knn/index", "no stage here makes");
    assert_refused(2, "knn x -o t.tsv --table matrix", "then convert");
    assert_refused(2, "pca x -o t.tsv --table pre_pca", "--keep-matrix");
    assert_refused(2, "pca x -o r.h5 --table pca/x", "there is none");
}

static void anndata_holds_the_counts_and_the_matrix_before_pca(void **state) {
    require_device(state);
    write_points();
    run("normalize " POINTS "then pca --components 1 -o a.h5ad");
    assert_close(sum_of(read_array("a.h5ad", "layers/counts")), 10, 0);
    assert_close(sum_of(read_array("a.h5ad", "X")), 3, 1e-15);
    run("knn " POINTS "-k 1 -o b.h5ad");
    assert_close(sum_of(read_array("b.h5ad", "X")), 10, 0);
}

static void only_an_empty_folder_or_an_earlier_result_is_replaced(void **state) {
    (void)state;
    write_points();
    output_of("mkdir -m 700 d mine && echo notes >mine/pca_x.tsv && ln -s d link");
    run("pca " POINTS "-o d/");
    run("knn " POINTS "-k 1 -o link/");
    assert_null(strstr(list_folder("d"), "pca"));
    assert_string_equal(output_of("stat -c %a d; readlink link"), "700\nd\n");
    assert_string_equal(list_files(), "d link mine x.h5ad ");

    write_text("d/plot.png", "mine");
    assert_refused(1, "pca absent -o d/", "holds plot.png");
    assert_refused(1, "pca absent -o mine/", "holds pca_x.tsv");
    assert_refused(1, "pca absent -o x.h5ad/", "Not a directory");
    assert_refused(1, "pca absent -o no/d/", "create its folder");
    assert_contains(shell("mkdir e; cd e; cudaverse pca ../x.h5ad -o ./").err,
                    "the working directory");
    assert_string_equal(read_text("d/knn.tsv"), neighbours);
}

static void no_provenance_outlives_its_result(void **state) {
    (void)state;
    write_points();
    run("pca " POINTS "-o a.h5");
    run("pca " POINTS "-o b.tsv");
    run("knn " POINTS "-k 1 -o a.h5 -o b.tsv");
    assert_string_equal(list_files(), "a.h5 a.h5.provenance.json b.tsv x.h5ad ");
    output_of("ln -s a.h5 link.h5; chmod 600 a.h5");
    run("pca " POINTS "-o link.h5 --provenance p.json");
    assert_string_equal(list_files(), "a.h5 b.tsv link.h5 p.json x.h5ad ");
    assert_string_equal(output_of("stat -c %a a.h5; readlink link.h5"), "600\na.h5\n");
    assert_contains(list_datasets("a.h5"), "pca/x");

    run("knn " POINTS "-k 1 -o - --provenance p.json");
    assert_json(parse_json(read_text("p.json")), "stages/0/stage", "'knn'");
    assert_int_equal(shell("cudaverse pca " POINTS "-o - --provenance p.json >/dev/full").status,
                     1);
    assert_string_equal(list_files(), "a.h5 b.tsv link.h5 x.h5ad ");
}

static void no_input_is_written_over(void **state) {
    (void)state;
    write_points();
    run("convert " POINTS "-o d/");
    output_of("ln x.h5ad hard.h5ad; ln -s d/matrix.tsv soft.tsv; echo a >names.tsv; mkdir t; "
              "for f in matrix.mtx barcodes.tsv genes.tsv; do echo 1 >t/$f; done");
    static const char *const cases[] = {
        "pca x.h5ad -o hard.h5ad",
        "pca x.h5ad --row-names names.tsv -o names.tsv",
        "kmeans x.h5ad --centers-file c --centers-column-names names.tsv -o ./names.tsv",
        "pca d/matrix.tsv -o d/",
        "pca soft.tsv -o d/",
        "pca - -o soft.tsv <d/matrix.tsv",
        "pca t -o t/",
        "pca t -o t/barcodes.tsv",
        "pca names.tsv -o - >>names.tsv",
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_refused(2, cases[i], "both an input and an output");
    assert_refused(2, "pca x.h5ad -o d/ -o d/r.h5", "replaced as a whole");
    assert_refused(2, "pca x.h5ad -o e/ --provenance e/p.json", "replaced as a whole");
    assert_refused(2, "pca x.h5ad -o - -o -", "written twice");
    assert_refused(2, "kmeans - --centers-file /dev/stdin -o r.h5", "can be read once");
}

static void unusable_outputs_fail_at_once(void **state) {
    (void)state;
    output_of("mkdir folder.h5; mkfifo pipe.tsv");
    assert_refused(1, "pca absent -o folder.h5", "is a folder");
    assert_refused(1, "pca absent -o pipe.tsv", "a pipe");
}

static void a_closed_pipe_ends_quietly_and_costs_no_file(void **state) {
    (void)state;
    write_sparse("x.mtx", planted_counts(9000, 30), 9000, 30);
    static const char *const callers[] = {"", "trap '' PIPE;"};
    for (size_t i = 0; i < COUNT_OF(callers); i++) {
        const outcome result =
            shell(text_of("rm -f r.h5; %s { cudaverse convert x.mtx --device cpu --quiet -o - -o "
                          "r.h5; echo $? >../status; } | head -c 1",
                          callers[i]));
        assert_string_equal(result.err, "");
        assert_string_equal(read_text("../status"), text_of("%d\n", 128 + SIGPIPE));
        assert_string_equal(list_files(), "r.h5 r.h5.provenance.json x.mtx ");
    }
}

static void messages_never_land_in_an_output(void **state) {
    (void)state;
    write_points();
    run("knn x.h5ad -k 1 --device cpu -o a.tsv >&- 2>&- <&-");
    assert_string_equal(read_text("a.tsv"), neighbours);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST_ON_BOTH_DEVICES(one_run_writes_every_form),
        TEST_ON_BOTH_DEVICES(the_table_is_the_last_stages_unless_chosen),
        TEST(an_impossible_table_is_refused_at_once),
        TEST_ON_BOTH_DEVICES(anndata_holds_the_counts_and_the_matrix_before_pca),
        TEST(only_an_empty_folder_or_an_earlier_result_is_replaced),
        TEST(a_slow_reader_counts_as_writing),
        TEST(no_provenance_outlives_its_result),
        TEST(no_input_is_written_over),
        TEST(unusable_outputs_fail_at_once),
        TEST(a_closed_pipe_ends_quietly_and_costs_no_file),
        TEST(messages_never_land_in_an_output),
    };
    return RUN_TESTS(tests);
}
