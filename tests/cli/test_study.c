/* The study recipe: what it expands to, and whole studies of awkward design. */
#include <string.h>

#include "support/cli/fixtures.h"
#include "support/cli/results.h"

#define CLEANING                                                                                   \
    "then subset --where 'qc_outlier == false' --where 'predicted_doublet == false' "              \
    "then filter --min-observations 3 --min-features 1 then normalize --scale-factor 1e4 --log1p "
#define CLUSTERING                                                                                 \
    "then knn then graph --weighting umap then leiden then umap then markers --by leiden"

static void plant_sample(const char *path, int sample, int cells, int genes) {
    assert_int_equal(shell(text_of("awk -v cells=%d -v genes=%d -v groups=3 -v sample=%d -v "
                                   "truth=/dev/null -f \"$CUDAVERSE_SOURCE/examples/"
                                   "plant_groups.awk\" >\"%s\"",
                                   cells, genes, sample, path))
                         .status,
                     0);
}

static void write_study(int second_cells) {
    plant_sample("a.mtx", 1, 150, 120);
    plant_sample("b.mtx", 2, second_cells, 120);
    write_text("it's a sheet.csv", "path,sample,day\na.mtx,a,1\nb.mtx,b,2\n");
}

#define SHEET "\"it's a sheet.csv\""

/* Less the program's name. */
static const char *expansion_of(const char *arguments) {
    return strchr(run(text_of("study %s --dry-run", arguments)).out, ' ') + 1;
}

static void an_unknown_gene_is_warned_of_once(void **state) {
    (void)state;
    plant_sample("a.mtx", 1, 150, 120);
    const char *log = run("study a.mtx --genes nope --device cpu -o r.h5 -o r.html").err;
    assert_contains(log, "--genes names what the expression lacks: 'nope'");
    assert_null(strstr(strstr(log, "'nope'") + 1, "'nope'"));
    assert_contains(read_text("r.html"), "--genes names what the expression lacks");
    assert_null(strstr(read_text("r.html"), "lacks these genes"));
}

static void a_sheet_expands_to_the_long_chain(void **state) {
    (void)state;
    write_study(100);
    const char *files = list_files();
    assert_string_equal(expansion_of("--seed 3 " SHEET " -o '$x y.h5'"),
                        "merge --samples 'it'\\''s a sheet.csv' then qc --by sample then doublets "
                        "--by sample " CLEANING "then hvg --by sample then pca --components 50 "
                        "--or-fewer then harmony --by sample " CLUSTERING
                        " --seed 3 -o '$x y.h5'\n");
    assert_string_equal(list_files(), files);
    assert_contains(shell("cat " SHEET " | cudaverse study --samples - --dry-run").out,
                    "merge --samples - then qc --by sample ");
    assert_refused(2, "study a.mtx --samples " SHEET " -o r.h5", "both inputs and a sheet");
    assert_contains(expansion_of("a.mtx b.mtx --join outer"),
                    "merge a.mtx b.mtx --join outer then qc --by sample ");
}

static void one_sample_needs_no_harmony(void **state) {
    (void)state;
    write_study(100);
    assert_string_equal(expansion_of("a.mtx"),
                        "qc a.mtx then doublets " CLEANING
                        "then hvg then pca --components 50 --or-fewer " CLUSTERING "\n");
    write_text("one.csv", "path\na.mtx\n");
    assert_contains(expansion_of("one.csv"), "merge --samples one.csv then qc then doublets then ");
    assert_contains(run("study one.csv --theta 1 --dry-run").err,
                    "--theta does nothing, since this study has no harmony");
}

static void a_single_input_is_corrected_by_its_samples(void **state) {
    (void)state;
    write_study(100);
    run("merge a.mtx b.mtx -o both.h5ad -o both.h5 -o both.zarr");
    run("subset both.h5 --where 'sample == a' -o a.h5ad");
    write_text("both.csv", "cell,x,sample\nc1,1,a\nc2,2,a\nc3,3,b\nc4,4,b\n");
    write_text("plate.csv", "cell,x,sample\nc1,1,a\nc2,2,b\nc3,3,c\nc4,4,d\n");
    static const char *const several[] = {"both.h5ad", "both.h5", "both.zarr", "both.csv"};
    for (size_t i = 0; i < COUNT_OF(several); i++)
        assert_contains(expansion_of(several[i]), "then harmony --by sample then");
    assert_null(strstr(expansion_of("a.h5ad"), "harmony"));
    assert_null(strstr(expansion_of("a.h5ad --by sample"), "harmony"));
    assert_null(strstr(expansion_of("plate.csv"), "harmony"));
    assert_contains(run("study plate.csv --dry-run").err, "'sample' has 4 values in 4 rows");
    assert_contains(expansion_of("both.h5ad --by=-donor"), "qc both.h5ad --by=-donor then");
    assert_refused(1, "study both.h5ad --by samples -o r.h5", "'sample'");
}

static void a_study_starts_from_the_counts(void **state) {
    (void)state;
    write_study(100);
    run("merge a.mtx b.mtx -o logs.h5ad then normalize --log1p then pca -o scores.h5");
    run("convert logs.h5ad --use counts -o plain.h5ad --matrices counts");
    run("knn plain.h5ad -o search.h5");
    assert_contains(expansion_of("plain.h5ad"), "qc plain.h5ad --by sample then");
    assert_contains(expansion_of("logs.h5ad"), "qc logs.h5ad --use counts --by sample then");
    run("study plain.h5ad --skip umap -o wanted.h5");
    const stored_array wanted = read_array("wanted.h5", "harmony/x");
    static const char *const inputs[] = {"logs.h5ad", "scores.h5", "search.h5"};
    for (size_t i = 0; i < COUNT_OF(inputs); i++) {
        run(text_of("study %s --skip umap --replace -o r.h5", inputs[i]));
        const stored_array found = read_array("r.h5", "harmony/x");
        assert_int_equal(found.size, wanted.size);
        assert_memory_equal(found.bytes, wanted.bytes, wanted.size);
    }
}

static void options_go_to_their_stages(void **state) {
    (void)state;
    write_study(100);
    assert_string_equal(
        expansion_of(
            "a.mtx b.mtx --share mt=MT- --share rb=RPS,RPL --skip doublets --skip umap -k 9 "
            "--components 5 --batch sample,day --resolution 0.5,1 --weighting jaccard "
            "--min-observations 0 --method t-test --recall 0.99"),
        "merge a.mtx b.mtx then qc --by sample --share mt=MT- --share rb=RPS,RPL "
        "then subset --where 'qc_outlier == false' then filter --min-observations 0 --min-features "
        "1 "
        "then normalize --scale-factor 1e4 --log1p then hvg --by sample then pca --components 5 "
        "then harmony --by sample,day then knn -k 9 --recall 0.99 then graph --weighting jaccard "
        "then leiden --resolution 0.5,1 then markers --by leiden_0.5 --method t-test\n");
    assert_contains(expansion_of("pca --skip qc --skip doublets"),
                    "filter ./pca --min-observations 3 --min-features 1 then normalize");
}

static void mistakes_are_refused_before_any_work(void **state) {
    (void)state;
    write_study(100);
    assert_refused(2, "study -o r.h5", "study has no file to read");
    assert_refused(2, "study a.mtx", "add -o NAME.h5");
    assert_refused(2, "study a.mtx --components many --dry-run", "--components is 'many'");
    assert_refused(2, "study a.mtx --skip pca -o r.h5", "--skip is 'pca'");
    assert_refused(2, "study a.mtx --epochs 5 -o r.h5", "the chain that --dry-run prints");
    assert_refused(2, "study a.mtx --resolutoin 5 -o r.h5", "did you mean --resolution?");
    assert_refused(2, "study a.mtx then tsne -o r.h5", "'then' cannot follow");
    assert_refused(2, "study a.mtx --json", "--json does not apply to study");
    assert_refused(2, "pca a.mtx then study -o r.h5", "'study' is not a stage");
    assert_refused(2, "pca a.mtx --dry-run -o r.h5", "no option --dry-run");
    assert_refused(1, "study absent.csv -o r.h5", "absent.csv");
    write_text("files.csv", "file,age\na.mtx,3\nb.mtx,4\n");
    assert_refused(1, "study files.csv -o r.h5", "has no column 'path'");
    assert_refused(2, "study a.mtx -o r.html", "add -o NAME.h5");
    assert_refused(2, "study a.mtx -o r.h5 -o a.html -o b.html", "two pages");
    assert_refused(1, "study a.mtx -o r.h5 -o absent/r.html", "absent/r.html");
    assert_int_equal(shell("cp a.mtx a.html").status, 0);
    assert_refused(2, "study a.html -o r.h5 -o a.html", "both an input and an output");
}

static void the_printed_command_gives_the_same_bytes(void **state) {
    require_device(state);
    write_study(100);
    run("study " SHEET " --seed 2 --device $DEVICE -o recipe.h5 -o recipe.h5ad -o recipe.html");
    assert_int_equal(shell("cudaverse study " SHEET " --seed 2 --device $DEVICE -o 'a chain.h5' "
                           "--dry-run >chain.sh && . ./chain.sh")
                         .status,
                     0);
    assert_same_datasets("recipe.h5", "a chain.h5");

    json_t *provenance = read_provenance("recipe.h5");
    assert_json(provenance, "command/1", "'study'");
    assert_json(provenance, "expansion/1", "'merge'");
    assert_json(provenance, "stages/8/stage", "'harmony'");
    run("report recipe.h5 -o again.html");
    assert_string_equal(read_text("recipe.html"), read_text("again.html"));
    assert_contains(read_text("recipe.html"), "then harmony --by sample then knn");

    /* The recipe would find no sheet at its recorded path. */
    assert_int_equal(shell("mkdir moved && mv *.mtx *.csv recipe.h5 recipe.h5ad moved").status, 0);
    run("verify moved/recipe.h5");
    run("verify moved/recipe.h5ad");
    run("aggregate moved/recipe.h5 --by sample,leiden -o sums.tsv");
}

static void a_tiny_sample_does_not_stop_a_study(void **state) {
    require_device(state);
    for (int cells = 1; cells <= 5; cells += 4) {
        write_study(cells);
        const char *log =
            run("study " SHEET " --device $DEVICE -o r.h5 --table obs -o obs.csv").err;
        assert_contains(log, "skipped");
        assert_contains(read_text("obs.csv"), "\n151,b,");
        assert_true(read_array("r.h5", "markers/score").shape[0] >= 3);
    }
}

static void an_empty_cell_is_dropped_where_qc_misses_it(void **state) {
    (void)state;
    write_study(1);
    write_text("b.mtx", "%%MatrixMarket matrix coordinate integer general\n"
                        "2 120 3\n1 1 4\n1 2 5\n1 3 6\n");
    run("study " SHEET " --device cpu -o r.h5 --table obs -o obs.csv");
    assert_contains(read_text("obs.csv"), "\n151,b,");
    assert_null(strstr(read_text("obs.csv"), "\n152,b,"));
}

static void a_small_study_gets_the_components_that_it_has(void **state) {
    require_device(state);
    const int shapes[][2] = {{40, 300}, {300, 30}};
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        plant_sample("a.mtx", 1, shapes[i][0], shapes[i][1]);
        run("study a.mtx --device $DEVICE -o r.h5");
        const stored_array scores = read_array("r.h5", "pca/x");
        assert_int_equal(scores.shape[1],
                         i ? read_array("r.h5", "hvg/features").length : scores.shape[0] - 1);
        run("verify r.h5");
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST(a_sheet_expands_to_the_long_chain),
        TEST(an_unknown_gene_is_warned_of_once),
        TEST(one_sample_needs_no_harmony),
        TEST(a_single_input_is_corrected_by_its_samples),
        TEST(a_study_starts_from_the_counts),
        TEST(options_go_to_their_stages),
        TEST(mistakes_are_refused_before_any_work),
        TEST_ON_BOTH_DEVICES(the_printed_command_gives_the_same_bytes),
        TEST_ON_BOTH_DEVICES(a_tiny_sample_does_not_stop_a_study),
        TEST(an_empty_cell_is_dropped_where_qc_misses_it),
        TEST_ON_BOTH_DEVICES(a_small_study_gets_the_components_that_it_has),
    };
    return RUN_TESTS(tests);
}
