/* Names and indices follow the stages that choose or replace rows and columns, also when a chain is
 * split over two commands. */
#include <math.h>
#include <string.h>

#include "support/cli/fixtures.h"
#include "support/cli/results.h"

#define QUIETLY " --device $DEVICE --quiet "
#define OUTPUTS(stem) QUIETLY "--keep-matrix -o " stem ".h5 -o " stem "/ -o " stem ".csv"

static void write_cells(void) {
    write_anndata("x.h5ad", planted_counts(30, 12), 30, 12);
}

static void assert_list(const char *path, const char *dataset, const char *expected) {
    const stored_array array = read_array(path, dataset);
    const char *listed = array.values ? "" : array.bytes;
    for (int64_t i = 0; array.values && i < array.length; i++)
        listed = text_of("%s%g ", listed, array.values[i]);
    assert_string_equal(listed, expected);
}

static void indices_point_into_the_original_input(void **state) {
    require_device(state);
    write_cells();
    write_text("genes", "gene9\ngene4\n");
    run("subset x.h5ad --rows 3-8,20 --columns 2-10" QUIETLY "--index-base 0 -o a.h5");
    assert_list("a.h5", "observation_index", "2 3 4 5 6 7 19 ");
    run("subset a.h5 --rows 2,7 --columns @genes" QUIETLY "-o b.h5");
    assert_list("b.h5", "observations", "cell4\ncell20\n");
    assert_list("b.h5", "observation_index", "4 20 ");
    assert_list("b.h5", "features", "gene9\ngene4\n");
    assert_list("b.h5", "feature_index", "9 4 ");
    assert_list("b.h5", "feature_selections/1", "2 3 4 5 6 7 8 9 10 ");
    assert_list("b.h5", "feature_selections/2", "9 4 ");
    assert_int_equal(read_array("b.h5", "input_features").length, 12);
    const double *counts = planted_counts(30, 12);
    assert_list("b.h5", "matrix",
                text_of("%g %g %g %g ", counts[3 * 12 + 8], counts[3 * 12 + 3], counts[19 * 12 + 8],
                        counts[19 * 12 + 3]));
    json_t *provenance = read_provenance("b.h5");
    assert_json(provenance, "stages/0/parameters",
                "{'rows': '2,7', 'columns': '@genes', 'where': null, 'where_columns': null}");
    assert_json(provenance, "inputs/1/path", "'genes'");

    run("transpose b.h5" QUIETLY "-o c.h5");
    assert_list("c.h5", "observations", "gene9\ngene4\n");
    assert_list("c.h5", "feature_index", "4 20 ");
}

static void ids_and_symbols_are_kept(void **state) {
    (void)state;
    assert_int_equal(shell("mkdir t && cd t && printf 'E1\\tA\\nE2\\tB\\nE3\\tC\\n' >genes.tsv && "
                           "printf 'AC-1\\nGT-1\\n' >barcodes.tsv")
                         .status,
                     0);
    write_sparse("t/matrix.mtx", (double[]){1, 2, 0, 0, 3, 4}, 3, 2);
    run("filter t --min-observations 1" QUIETLY "-o a.h5");
    run("convert a.h5" QUIETLY "-o b.h5");
    const char *datasets = list_datasets("b.h5");
    assert_list("b.h5", strstr(datasets, "feature_ids") ? "feature_ids" : "features", "E1\nE3\n");
    assert_list("b.h5", strstr(datasets, "feature_symbols") ? "feature_symbols" : "features",
                "A\nC\n");
    assert_list("b.h5", "input_features", "E1\nE2\nE3\n");
}

/* Splits the chain at each 'then' in turn. */
static void assert_splits_agree(const char *chain) {
    const int first = (int)strcspn(chain, " ");
    run(text_of("%.*s x.h5ad%s %s", first, chain, chain + first, OUTPUTS("whole")));
    for (const char *cut = chain; (cut = strstr(cut, " then ")); cut++) {
        const char *rest = cut + strlen(" then ");
        const int second = (int)strcspn(rest, " ");
        run(text_of("%.*s x.h5ad%.*s" QUIETLY "--keep-matrix --index-base 0 -o part.h5", first,
                    chain, (int)(cut - chain) - first, chain + first));
        run(text_of("%.*s part.h5%s %s", second, rest, rest + second, OUTPUTS("split")));
        assert_same_datasets("whole.h5", "split.h5");
        const outcome difference =
            shell("diff -r -x provenance.json whole split && diff whole.csv split.csv");
        if (difference.status)
            fail_msg("%s, split before '%s':\n%s", chain, rest, difference.out);
    }
    run("verify split.h5");
}

static void a_split_chain_gives_the_unsplit_outputs(void **state) {
    require_device(state);
    write_cells();
    write_anndata("y.h5ad", planted_counts(7, 12), 7, 12);
    assert_splits_agree("subset --rows 3-30 then filter --min-features 6 --min-observations 7 then "
                        "normalize --log1p then hvg --features 6 then pca --components 3 then knn "
                        "-k 2 then kmeans --centers 3");
    assert_splits_agree(
        "pca --components 4 then subset --columns 4,2 then kmeans --centers 2 then convert");
    assert_splits_agree(
        "filter --min-features 6 then transpose then subset --rows 5,1,2 --columns 2-9 then svd");
    assert_splits_agree("filter --min-features 6 then transpose then filter --min-features 2 "
                        "--name again then matmul --crossprod then convert");
    assert_splits_agree("subset --rows 2-9 then distance then subset --rows 1-3 --columns 3-6 then "
                        "reduce --margin rows");
    assert_splits_agree(
        "normalize then knn --reference y.h5ad -k 2 then matmul --with y.h5ad --with-transpose");
}

static void tables_name_dropped_rows_and_chosen_components(void **state) {
    (void)state;
    write_anndata("x.h5ad", (double[]){1, 2, 0, 0, 4, 1, 9, 7}, 4, 2);
    run("filter x.h5ad --min-counts 1 then pca then subset --columns 2" QUIETLY "-o r.h5");
    assert_list("r.h5", "observations", "cell1\ncell3\ncell4\n");
    assert_list("r.h5", "features", "gene1\ngene2\n");
    assert_contains(run("convert r.h5 -o -").out, "\tPC2\ncell1\t");
    assert_contains(run("convert r.h5 -o - --table filter/counts").out,
                    "cell1\t3\ncell2\t0\ncell3\t5\n");
    run("convert r.h5" QUIETLY "-o s.h5");
    assert_refused(2, "transpose s.h5 -o t.h5", "the results of pca in s.h5");
    write_text("names", "a\nb\nc\n");
    assert_contains(run("convert r.h5 --row-names names -o - --table pca/x").out, "\nc\t");
}

static void streamed_distances_equal_resident_ones(void **state) {
    require_device(state);
    enum {
        ROWS = 700
    };
    const double *points = planted_counts(ROWS, 3);
    write_dense("x.h5", "X", points, ROWS, 3);
    run("distance x.h5 then convert" QUIETLY "-o whole.h5 -o whole.csv");
    run("distance x.h5 --threads 2 --memory-limit 1M" QUIETLY "-o blocks.h5 -o copy.h5");
    run("distance x.h5 --threads 2 --memory-limit 2M" QUIETLY "-o blocks.csv");
    assert_same_datasets("whole.h5", "blocks.h5");
    assert_same_datasets("whole.h5", "copy.h5");
    assert_true(strcmp(read_text("whole.csv"), read_text("blocks.csv")) == 0);
    const double *last = points + 3 * (ROWS - 1);
    assert_close(read_array("blocks.h5", "matrix").values[(ROWS - 1) * ROWS],
                 hypot(hypot(last[0] - points[0], last[1] - points[1]), last[2] - points[2]),
                 1e-14);
    const char *checksum = text_at(read_provenance("whole.h5"), "stages/0/checksum");
    assert_string_equal(text_at(read_provenance("blocks.h5"), "stages/0/checksum"), checksum);
    assert_string_equal(text_at(read_provenance("blocks.csv"), "stages/0/checksum"), checksum);
    run("verify blocks.h5 --threads 2 --memory-limit 1500K");

    const outcome full = shell(
        "ulimit -f 999; cudaverse distance x.h5 --threads 2 --memory-limit 1M" QUIETLY "-o r.h5");
    assert_int_equal(full.status, 1);
    assert_contains(full.err, "r.h5: cannot be written");
}

static void a_sample_is_mapped_onto_an_atlas(void **state) {
    require_device(state);
    write_cells();
    run("subset x.h5ad --columns 1-11 then filter --min-observations 12" QUIETLY "-o part.h5");
    run("normalize part.h5 --log1p then hvg --features 6 then pca --components 3 then kmeans "
        "--centers 3 --restarts 5 --name kind" QUIETLY "-o atlas.h5");
    run("subset x.h5ad --rows 7-9 --columns 12,11,10,9,8,7,6,5,4,3,2,1" QUIETLY "-o sample.tsv");
    run("predict sample.tsv --model atlas.h5 then knn --reference atlas.h5 --transfer kind -k "
        "1" QUIETLY "-o r.h5");
    const stored_array scores = read_array("r.h5", "pca/x");
    for (int i = 0; i < 9; i++)
        assert_close(scores.values[i], read_array("atlas.h5", "pca/x").values[6 * 3 + i], 1e-12);
    const double *kinds = read_array("atlas.h5", "kind/cluster").values + 6;
    assert_memory_equal(read_array("r.h5", "kind/cluster").values, kinds, 3 * sizeof *kinds);
    assert_memory_equal(read_array("r.h5", "knn/label").values, kinds, 3 * sizeof *kinds);
    assert_list("r.h5", "knn/index", "7 8 9 ");
    assert_null(strstr(list_datasets("r.h5"), "matrix"));
    assert_contains(run("convert r.h5 -o - --table knn").out, "cell8\t1\tcell8\t");
    assert_json(read_provenance("r.h5"), "inputs/1/role", "'--model'");
    run("verify r.h5");

    assert_refused(2, "predict sample.tsv --model atlas.h5 then pca -o s.h5", "writes /pca");
    assert_contains(run("pca x.h5ad --components 3 then knn --reference atlas.h5 -o -").err,
                    "use predict --model");
}

static void a_result_without_a_matrix_is_a_model(void **state) {
    require_device(state);
    write_cells();
    run("kmeans x.h5ad --centers 3" QUIETLY "-o model.h5 -o labels.tsv");
    assert_string_equal(
        run("predict x.h5ad --model model.h5" QUIETLY "-o - --table kmeans/cluster").out,
        read_text("labels.tsv"));
}

static void a_model_may_hold_any_number_of_steps(void **state) {
    require_device(state);
    write_cells();
    const char *chain = "subset x.h5ad --columns 2-12";
    for (int i = 0; i < 15; i++) /* each swaps two columns, and normalize keeps them from merging */
        chain = text_of("%s then normalize then subset --columns 2,1,3-11", chain);
    chain = text_of("%s then pca --components 3", chain);
    for (int i = 0; i < 30; i++)
        chain = text_of("%s then kmeans --centers %d --name k%d", chain, 2 + i % 10, i);
    run(text_of("%s" QUIETLY "-o model.h5", chain));
    run("predict x.h5ad --model model.h5" QUIETLY "-o r.h5");
    assert_memory_equal(read_array("r.h5", "k29/cluster").values,
                        read_array("model.h5", "k29/cluster").values, 30 * sizeof(double));
    write_anndata("y.h5ad", (double[12]){5}, 1, 12);
    assert_refused(1, "predict y.h5ad --model model.h5 -o s.h5", "columns that the model keeps");
}

static void overlapping_ranges_and_overflowing_sums_are_refused(void **state) {
    (void)state;
    assert_refused(2, "subset unread.h5 --rows 7-9,1,3-7 -o r.h5", "--rows has 7 twice");
    write_dense("x.h5", "X", (double[]){1, 2, 1e308, 1e308}, 2, 2);
    assert_refused(1, "filter x.h5 --min-counts 1 -o r.h5", "the sum of row 2 overflows");
}

static void the_memory_limit_covers_the_workspace_of_svd(void **state) {
    (void)state;
    /* All else fits in six times the matrix's 0.32 MB. */
    write_dense("x.h5", "X", planted_counts(200, 200), 200, 200);
    assert_refused(4, "svd x.h5 --device cpu --threads 2 --memory-limit 2M -o r.h5",
                   "--memory-limit");
    run("svd x.h5 --device cpu --threads 2 --memory-limit 3M -o r.h5");
}

static void an_operand_is_a_number_or_a_file(void **state) {
    require_device(state);
    write_dense("x.h5", "X", (double[]){1, 2, 3, 4}, 2, 2);
    write_dense("2", "X", (double[]){10, 20}, 1, 2);
    run("arith x.h5 --add -2 then arith --multiply 1e-1 then arith --add ./2 "
        "--add-transpose" QUIETLY "-o r.h5");
    assert_list("r.h5", "matrix", "9.9 10 20.1 20.2 ");
    json_t *provenance = read_provenance("r.h5");
    assert_json(provenance, "stages/0/parameters/add", "-2");
    assert_json(provenance, "stages/2/parameters/add", "'./2'");
    assert_json(provenance, "inputs/1/shape", "[2, 1]");
    static const char *const lost[] = {"NaN", "NA", "-Inf"};
    for (size_t i = 0; i < COUNT_OF(lost); i++)
        assert_refused(2, text_of("arith x.h5 --divide=%s -o s.h5", lost[i]), "a finite number");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST_ON_BOTH_DEVICES(indices_point_into_the_original_input),
        TEST(ids_and_symbols_are_kept),
        TEST_ON_BOTH_DEVICES(a_split_chain_gives_the_unsplit_outputs),
        TEST(tables_name_dropped_rows_and_chosen_components),
        TEST_ON_BOTH_DEVICES(streamed_distances_equal_resident_ones),
        TEST_ON_BOTH_DEVICES(a_sample_is_mapped_onto_an_atlas),
        TEST_ON_BOTH_DEVICES(a_result_without_a_matrix_is_a_model),
        TEST_ON_BOTH_DEVICES(a_model_may_hold_any_number_of_steps),
        TEST(overlapping_ranges_and_overflowing_sums_are_refused),
        TEST(the_memory_limit_covers_the_workspace_of_svd),
        TEST_ON_BOTH_DEVICES(an_operand_is_a_number_or_a_file),
    };
    return RUN_TESTS(tests);
}
