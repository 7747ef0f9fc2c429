/* --use, --replace, rows that change after results, and the inputs that a result reads again. */
#include <math.h>
#include <string.h>

#include "support/cli/fixtures.h"
#include "support/cli/results.h"

#define QUIETLY " --device $DEVICE --threads 2 --quiet "
#define FILTER "filter data/x.h5ad --min-counts 1 "
#define TO_SCORES                                                                                  \
    "then normalize --scale-factor 100 --log1p then subset --columns 2-20 then hvg --features 10 " \
    "then pca --components 3 "
#define STUDY FILTER TO_SCORES "then knn -k 4 then kmeans --centers 3 "
#define CLOSER                                                                                     \
    "--where 'kmeans != 2' --replace then hvg --use expression --features 8 then pca "             \
    "--components 2 then knn -k 3 then kmeans --centers 2"

enum {
    ROWS = 60,
    COLUMNS = 24,
    GENES = 19, /* that TO_SCORES keeps, from the second column on */
};

static const double *write_study(void) {
    const double *counts = planted_counts(ROWS, COLUMNS);
    shell("mkdir -p data");
    write_anndata("data/x.h5ad", counts, ROWS, COLUMNS);
    return counts;
}

/* Of a result's /matrix, whether that is dense or sparse. */
static const double *read_matrix(const char *path, int rows, int columns) {
    if (!strstr(list_datasets(path), "matrix/indptr")) {
        assert_int_equal(read_array(path, "matrix").length, rows * columns);
        return read_array(path, "matrix").values;
    }
    const stored_array offsets = read_array(path, "matrix/indptr");
    const double *indices = read_array(path, "matrix/indices").values;
    const double *values = read_array(path, "matrix/data").values;
    double *dense =
        memset(scratch_memory(sizeof(double) * rows * columns), 0, sizeof(double) * rows * columns);
    assert_int_equal(offsets.length, rows + 1);
    for (int row = 0; row < rows; row++)
        for (int at = (int)offsets.values[row]; at < offsets.values[row + 1]; at++)
            dense[row * columns + (int)indices[at]] = values[at];
    return dense;
}

/* The rows were normalised over all their columns, before some were dropped. */
static void assert_layers(const double *counts, const char *counts_path, const char *path) {
    const stored_array kept = read_array(path, "observation_index");
    const double *raw = read_matrix(counts_path, (int)kept.length, GENES);
    const double *expression = read_matrix(path, (int)kept.length, GENES);
    for (int row = 0; row < kept.length; row++) {
        const double *own = counts + ((ptrdiff_t)kept.values[row] - 1) * COLUMNS;
        double sum = 0;
        for (int column = 0; column < COLUMNS; column++)
            sum += own[column];
        for (int gene = 0; gene < GENES; gene++) {
            assert_close(raw[row * GENES + gene], own[gene + 1], 0);
            assert_close(expression[row * GENES + gene], log1p(own[gene + 1] / sum * 100), 1e-13);
        }
    }
}

static void counts_and_expression_come_back(void **state) {
    require_device(state);
    const double *counts = write_study();
    run(STUDY "then subset --rows 40-50,3-9 then convert --use counts" QUIETLY "-o c.h5");
    run(STUDY "then subset --rows 40-50,3-9 then convert --use expression" QUIETLY "-o e.h5");
    assert_layers(counts, "c.h5", "e.h5");

    run(STUDY QUIETLY "-o study.h5");
    run("subset study.h5 --rows 40-50,3-9" QUIETLY "-o some.h5");
    shell("rm study.h5");
    run("convert some.h5 --use counts" QUIETLY "-o c2.h5");
    run("convert some.h5 --use expression" QUIETLY "-o e2.h5");
    assert_same_datasets("c.h5", "c2.h5");
    assert_same_datasets("e.h5", "e2.h5");
    run("verify e2.h5 --quiet");
}

static void results_follow_the_rows(void **state) {
    require_device(state);
    write_study();
    run(STUDY "then graph then umap --epochs 5" QUIETLY "-o all.h5");
    const outcome cut = run("subset all.h5 --rows 31,7,8 --device $DEVICE -o cut.h5");
    assert_contains(cut.err, "dropped what no longer fits the rows in /knn, /graph\n");
    assert_null(strstr(list_datasets("cut.h5"), "knn/"));
    assert_null(strstr(list_datasets("cut.h5"), "graph/"));
    const char *const followers[] = {"pca/x", "kmeans/cluster", "umap/coordinates"};
    for (size_t i = 0; i < COUNT_OF(followers); i++) {
        const stored_array whole = read_array("all.h5", followers[i]);
        const stored_array part = read_array("cut.h5", followers[i]);
        const int64_t width = whole.length / ROWS;
        assert_int_equal(part.length, 3 * width);
        assert_memory_equal(part.values, whole.values + 30 * width, width * sizeof(double));
        assert_memory_equal(part.values + width, whole.values + 6 * width,
                            2 * width * sizeof(double));
    }
    assert_memory_equal(read_array("cut.h5", "pca/rotation").values,
                        read_array("all.h5", "pca/rotation").values, 30 * sizeof(double));
    run(STUDY "then graph then umap --epochs 5 then subset --rows 31,7,8" QUIETLY "-o one.h5");
    assert_same_datasets("cut.h5", "one.h5");
    run("verify one.h5 --quiet");
    run("report cut.h5 --quiet -o cut.html");
    run("knn cut.h5 -k 1" QUIETLY "-o again.h5");
}

/* The oracle takes the cluster's rows by number, and never goes back to an earlier matrix. */
static void a_closer_look_equals_a_fresh_analysis(void **state) {
    require_device(state);
    write_study();
    run(STUDY QUIETLY "-o study.h5");
    assert_refused(2, "hvg study.h5 --use expression" QUIETLY "-o no.h5", "or add --replace");
    run("subset study.h5 " CLOSER QUIETLY "-o split.h5");
    const stored_array clusters = read_array("study.h5", "kmeans/cluster");
    const char *rows = "";
    for (int row = 0; row < ROWS; row++)
        if (clusters.values[row] != 2)
            rows = text_of("%s%s%d", rows, *rows ? "," : "", row + 1);
    run(text_of("normalize data/x.h5ad --scale-factor 100 --log1p then subset --columns 2-20 "
                "--rows %s then hvg --features 8 then pca --components 2 then knn -k 3 then "
                "kmeans --centers 2" QUIETLY "-o fresh.h5",
                rows));
    const char *const results[] = {"hvg/features", "pca/x", "knn/index", "kmeans/cluster"};
    for (size_t i = 0; i < COUNT_OF(results); i++) {
        const stored_array fresh = read_array("fresh.h5", results[i]);
        assert_int_equal(read_array("split.h5", results[i]).size, fresh.size);
        assert_memory_equal(read_array("split.h5", results[i]).bytes, fresh.bytes, fresh.size);
    }
    run(STUDY "then subset " CLOSER QUIETLY "-o whole.h5");
    assert_same_datasets("split.h5", "whole.h5");
    run("verify split.h5 --quiet");
    run("verify whole.h5 --quiet");

    run("predict data/x.h5ad --model split.h5" QUIETLY "-o a.h5");
    run("predict data/x.h5ad --model fresh.h5" QUIETLY "-o b.h5");
    assert_memory_equal(read_array("a.h5", "pca/x").bytes, read_array("b.h5", "pca/x").bytes,
                        read_array("b.h5", "pca/x").size);
}

static void assert_splits_agree(const char *first, const char *rest) {
    const int stage = (int)strcspn(rest, " ");
    run(text_of("%s then %s" QUIETLY "-o whole.h5", first, rest));
    run(text_of("%s" QUIETLY "-o first.h5", first));
    run(text_of("%.*s first.h5%s" QUIETLY "-o split.h5", stage, rest, rest + stage));
    assert_same_datasets("whole.h5", "split.h5");
}

static void every_history_is_replayed(void **state) {
    require_device(state);
    write_study();
    assert_splits_agree("normalize data/x.h5ad --margin columns then subset --rows 5-40 then pca "
                        "--components 2",
                        "subset --rows 3-9 then convert --use expression");
    assert_splits_agree("subset data/x.h5ad --rows 5-40 then normalize --margin columns then pca "
                        "--components 2",
                        "subset --rows 3-9 then convert --use expression");
    assert_splits_agree("arith data/x.h5ad --multiply 3 then normalize then pca --components 2",
                        "convert --use counts");
    assert_splits_agree("normalize data/x.h5ad then subset --columns 9-20,2 then normalize --use "
                        "counts --log1p then pca --components 2",
                        "convert --use expression");
    assert_splits_agree("kmeans data/x.h5ad --centers 3", "aggregate --by kmeans");
    assert_splits_agree("pca data/x.h5ad --components 3 then umap --epochs 5",
                        "kmeans --use umap --centers 2 then knn --use pca");
    assert_splits_agree(FILTER "--min-observations 24 then normalize then filter --replace "
                               "--min-observations 28 then pca --components 2",
                        "convert --use expression --replace");
}

static void what_cannot_be_replayed_is_refused(void **state) {
    (void)state;
    write_study();
    run("transpose data/x.h5ad then normalize then pca --components 2" QUIETLY "-o a.h5");
    assert_refused(1, "convert a.h5 --use counts" QUIETLY "-o no.h5",
                   "went through transpose, which cannot be replayed; end a command after");
    run("transpose data/x.h5ad" QUIETLY "-o turned.h5");
    run("normalize turned.h5 then pca --components 2" QUIETLY "-o b.h5");
    run("convert b.h5 --use counts" QUIETLY "-o counts.h5");
    assert_memory_equal(read_matrix("counts.h5", COLUMNS, ROWS),
                        read_matrix("turned.h5", COLUMNS, ROWS), sizeof(double) * ROWS * COLUMNS);

    run("subset data/x.h5ad --rows 2-50 then normalize --margin columns then subset --rows 1-20 "
        "then pca --components 2" QUIETLY "-o c.h5");
    assert_refused(1, "convert c.h5 --use expression" QUIETLY "-o no.h5", "went through normalize");
    assert_refused(
        1, "normalize data/x.h5ad then transpose then convert --use counts" QUIETLY "-o no.h5",
        "other rows");
}

static void inputs_are_found_and_checked(void **state) {
    (void)state;
    const double *counts = write_study();
    assert_int_equal(shell("mkdir -p old/results && mv data old && cd old && cudaverse filter "
                           "\"$PWD/data/x.h5ad\" --min-counts 1 " TO_SCORES QUIETLY
                           "-o results/study.h5 && cd .. && mv old new")
                         .status,
                     0);
    run("convert new/results/study.h5 --use counts" QUIETLY "-o c.h5");
    shell("mv new/data elsewhere");
    assert_refused(1, "convert new/results/study.h5 --use expression" QUIETLY "-o e.h5",
                   "old/data/x.h5ad is missing; restore it, or name the original");
    run("convert new/results/study.h5 --use expression --inputs-from elsewhere" QUIETLY "-o e.h5");
    assert_layers(counts, "c.h5", "e.h5");
    run("verify new/results/study.h5 --inputs-from elsewhere --quiet");

    shell("mv elsewhere new/data && echo >>new/data/x.h5ad");
    assert_refused(1, "hvg new/results/study.h5 --use expression --replace" QUIETLY "-o no.h5",
                   "new/data/x.h5ad has changed");
    /* As in release 0.1.0, an .h5ad can be had without them. */
    const outcome partial = run("knn new/results/study.h5" QUIETLY "-o partial.h5ad");
    assert_contains(partial.err, "warning: the output lacks the matrices behind");
    assert_contains(partial.err, "new/data/x.h5ad has changed");
    assert_contains(list_datasets("partial.h5ad"), "obsm/X_pca ");
}

static void one_changed_sample_is_named(void **state) {
    (void)state;
    const double *counts = planted_counts(ROWS, COLUMNS);
    shell("mkdir -p old/a old/b");
    write_anndata("old/a/x.h5ad", counts, ROWS / 2, COLUMNS);
    write_anndata("old/b/x.h5ad", counts + ROWS / 2 * COLUMNS, ROWS / 2, COLUMNS);
    run("merge old/a/x.h5ad old/b/x.h5ad " TO_SCORES QUIETLY "-o old/study.h5");
    assert_refused(1, "merge old/a/x.h5ad old/b/x.h5ad then knn -k 99" QUIETLY "-o no.h5",
                   "knn on the samples: -k is 99");
    run("aggregate old/study.h5 --by sample" QUIETLY "-o before.h5");
    shell("mv old new && mv new/study.h5 .");
    run("aggregate study.h5 --by sample --inputs-from new" QUIETLY "-o after.h5");
    assert_same_datasets("before.h5", "after.h5");
    shell("mv study.h5 new && echo >>new/b/x.h5ad");
    assert_refused(1, "aggregate new/study.h5 --by sample" QUIETLY "-o no.h5",
                   "new/b/x.h5ad has changed");
    shell("rm new/b/x.h5ad");
    assert_refused(1, "aggregate new/study.h5 --by sample" QUIETLY "-o no.h5",
                   "b/x.h5ad is missing");
}

/* A value of X that would be refused shows whether the matrix was read. */
static void unknown_names_come_before_the_matrix(void **state) {
    (void)state;
    double *counts = planted_counts(ROWS, COLUMNS);
    counts[5] = NAN;
    write_anndata("x.h5ad", counts, ROWS, COLUMNS);
    write_dense("x.h5ad", "obsm/X_scVI", counts + COLUMNS, ROWS, 2);
    assert_refused(1, "knn x.h5ad --use X_scvi" QUIETLY "-o no.h5", "the nearest are 'X_scVI'");
    assert_refused(1,
                   "kmeans x.h5ad --centers 2 then subset --where 'kmean == 1'" QUIETLY "-o no.h5",
                   "the nearest are 'kmeans'");
    assert_refused(
        1, "kmeans x.h5ad --centers 2 then subset --where 'kmeans == 1'" QUIETLY "-o no.h5", "NaN");
}

/* X is half of layers/counts and a quarter of layers/twice. */
static const double *write_layers(void) {
    const double *counts = planted_counts(ROWS, COLUMNS);
    double *halves = planted_counts(ROWS, COLUMNS);
    double *twice = planted_counts(ROWS, COLUMNS);
    for (int i = 0; i < ROWS * COLUMNS; i++) {
        halves[i] /= 2;
        twice[i] *= 2;
    }
    write_anndata("plain.h5ad", halves, ROWS, COLUMNS);
    write_dense("plain.h5ad", "layers/twice", twice, ROWS, COLUMNS);
    write_dense("plain.h5ad", "obsm/X_scVI", counts, ROWS, 3);
    shell("cp plain.h5ad x.h5ad");
    write_dense("x.h5ad", "layers/counts", counts, ROWS, COLUMNS);
    return counts;
}

static void layers_and_embeddings_can_be_used(void **state) {
    require_device(state);
    const double *counts = write_layers();
    run("subset x.h5ad --rows 9,4 --columns 3,1 then convert --use counts" QUIETLY "-o a.h5");
    const double picked[] = {counts[8 * COLUMNS + 2], counts[8 * COLUMNS], counts[3 * COLUMNS + 2],
                             counts[3 * COLUMNS]};
    assert_memory_equal(read_matrix("a.h5", 2, 2), picked, sizeof picked);
    assert_string_equal(read_array("a.h5", "features").bytes, "gene3\ngene1\n");

    run("knn x.h5ad --dataset obsm/X_scVI -k 3" QUIETLY "-o direct.h5");
    run("pca x.h5ad --components 2 then knn --use X_scVI -k 3" QUIETLY "-o used.h5");
    assert_memory_equal(read_array("used.h5", "knn/index").bytes,
                        read_array("direct.h5", "knn/index").bytes, sizeof(int32_t) * ROWS * 3);
    assert_splits_agree("subset x.h5ad --rows 2-50 --columns 2-9 then pca --components 2 then knn",
                        "leiden --use X_scVI then convert --use counts");
}

static void assert_multiple(const char *chain, const double *counts, double factor) {
    run(text_of("%s" QUIETLY "-o multiple.h5", chain));
    const double *values = read_matrix("multiple.h5", ROWS, COLUMNS);
    for (int i = 0; i < ROWS * COLUMNS; i++)
        assert_close(values[i], counts[i] * factor, 0);
}

static void only_convert_makes_a_layer_the_expression(void **state) {
    (void)state;
    const double *counts = write_layers();
    write_text("kinds.csv", "cell,kind\ncell1,a\n");
    assert_multiple("annotate x.h5ad --rows kinds.csv --use twice then convert --use expression",
                    counts, 0.5);
    assert_multiple("convert x.h5ad --use twice then convert --use expression", counts, 2);
    assert_multiple("convert x.h5ad --use twice then convert --use counts", counts, 1);
    assert_multiple("convert plain.h5ad --use twice then convert --use counts", counts, 2);
    assert_multiple("normalize plain.h5ad then convert --use twice then normalize then convert "
                    "--use counts",
                    counts, 2);
}

static void new_rows_leave_the_counts_layer_behind(void **state) {
    (void)state;
    const double *counts = write_layers();
    run("transpose x.h5ad" QUIETLY "-o turned.h5ad");
    assert_null(strstr(list_datasets("turned.h5ad"), "layers/counts"));
    run("convert turned.h5ad then transpose" QUIETLY "-o back.h5");
    assert_multiple("convert back.h5", counts, 0.5);
}

static void reading_flags_fit_the_matrix_that_is_read_again(void **state) {
    (void)state;
    const double *counts = write_layers();
    shell("seq -f G%g 24 >genes");
    run("pca x.h5ad --column-names genes --components 2" QUIETLY "-o named.h5");
    run("convert named.h5 --use X_scVI" QUIETLY "-o a.h5");
    assert_memory_equal(read_matrix("a.h5", ROWS, 3), counts, sizeof(double) * ROWS * 3);
    run("subset x.h5ad --transpose --rows 1-2" QUIETLY "-o turned.h5");
    assert_refused(1, "convert turned.h5 --use X_scVI" QUIETLY "-o no.h5", "has 3 rows, but");

    write_dense("x.h5ad", "obsm/holes", (double[ROWS]){NAN}, ROWS, 1);
    run("pca x.h5ad --components 2" QUIETLY "-o scores.h5");
    assert_refused(1, "convert scores.h5 --use holes" QUIETLY "-o no.h5", "NaN");
}

static void clusters_are_named_by_their_stored_numbers(void **state) {
    (void)state;
    write_study();
    run(STUDY "--index-base 0" QUIETLY "-o zero.h5");
    assert_refused(1, "subset zero.h5 --where 'kmeans == 1'" QUIETLY "-o no.h5",
                   "give it --index-base 0");
    run("subset zero.h5 --where 'kmeans == 1' --index-base 0" QUIETLY "-o one.h5");
    const stored_array rows = read_array("one.h5", "observation_index");
    for (int i = 0; i < rows.length; i++)
        assert_close(read_array("zero.h5", "kmeans/cluster").values[(int)rows.values[i]], 1, 0);
    run("kmeans zero.h5 --centers 2 --replace then subset --where 'kmeans == 1'" QUIETLY "-o b.h5");
}

static void the_kept_matrix_goes_with_the_scores_that_remain(void **state) {
    (void)state;
    write_study();
    assert_splits_agree("pca data/x.h5ad --components 3 --keep-matrix",
                        "subset --use counts --columns 1-5 then pca --components 2 --replace "
                        "--keep-matrix");
}

static void predict_says_what_its_model_started_from(void **state) {
    (void)state;
    write_layers();
    run("pca x.h5ad --use twice --components 2" QUIETLY "-o model.h5");
    assert_contains(run("predict x.h5ad --model model.h5" QUIETLY "-o a.h5").err,
                    "give predict --use layers/twice");
    assert_string_equal(
        run("predict x.h5ad --use layers/twice --model model.h5" QUIETLY "-o a.h5").err, "");
    const stored_array scores = read_array("model.h5", "pca/x");
    const double *predicted = read_array("a.h5", "pca/x").values;
    for (int i = 0; i < scores.length; i++)
        assert_close(predicted[i], scores.values[i], 1e-9);

    run("pca x.h5ad --components 2 then kmeans --centers 3 then aggregate --by kmeans" QUIETLY
        "-o sums.h5");
    assert_refused(1, "predict x.h5ad --model sums.h5" QUIETLY "-o no.h5", "made with aggregate");
    run("umap x.h5ad --epochs 5 then kmeans --use umap --centers 2" QUIETLY "-o layout.h5");
    assert_refused(1, "predict x.h5ad --model layout.h5" QUIETLY "-o no.h5", "without --use umap");
}

/* The limit leaves no room for the counts beside the matrix that is worked on. */
static void held_matrices_give_way(void **state) {
    const int rows = require_device(state) ? 64000 : 4000;
    write_anndata("x.h5ad", planted_counts(rows, 100), rows, 100);
    const char *chain = "normalize x.h5ad --log1p then hvg --features 20 then pca --components 3 "
                        "then kmeans --centers 3 then aggregate --by kmeans" QUIETLY;
    run(text_of("%s -o free.h5", chain));
    run(text_of("%s --memory-limit %d -o limited.h5", chain, rows * 1000));
    assert_same_datasets("free.h5", "limited.h5");
    assert_true(number_at(read_provenance("limited.h5"), "stages/4/passes") > 0);
}

/* Over these limits the input first does not fit, then fits but not with its copies, then fits. */
static void a_matrix_is_read_again_under_any_limit(void **state) {
    const int rows = require_device(state) ? 64000 : 3000;
    write_anndata("x.h5ad", planted_counts(rows, 100), rows, 100);
    run(text_of(
        "subset x.h5ad --rows 9-%d then normalize --log1p then pca then kmeans --centers 3" QUIETLY
        "-o r.h5",
        rows));
    run("markers r.h5 --by kmeans" QUIETLY "-o free.h5");
    for (int row_bytes = 400; row_bytes <= 2400; row_bytes += 500) {
        const char *output = text_of("limited%d.h5", row_bytes);
        run(text_of("markers r.h5 --by kmeans --memory-limit %d" QUIETLY "-o %s", rows * row_bytes,
                    output));
        assert_same_datasets("free.h5", output);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST_ON_BOTH_DEVICES(counts_and_expression_come_back),
        TEST_ON_BOTH_DEVICES(results_follow_the_rows),
        TEST_ON_BOTH_DEVICES(a_closer_look_equals_a_fresh_analysis),
        TEST_ON_BOTH_DEVICES(every_history_is_replayed),
        TEST(what_cannot_be_replayed_is_refused),
        TEST(inputs_are_found_and_checked),
        TEST(one_changed_sample_is_named),
        TEST(unknown_names_come_before_the_matrix),
        TEST_ON_BOTH_DEVICES(layers_and_embeddings_can_be_used),
        TEST(only_convert_makes_a_layer_the_expression),
        TEST(new_rows_leave_the_counts_layer_behind),
        TEST(reading_flags_fit_the_matrix_that_is_read_again),
        TEST(clusters_are_named_by_their_stored_numbers),
        TEST(the_kept_matrix_goes_with_the_scores_that_remain),
        TEST(predict_says_what_its_model_started_from),
        TEST_ON_BOTH_DEVICES(held_matrices_give_way),
        TEST_ON_BOTH_DEVICES(a_matrix_is_read_again_under_any_limit),
    };
    return RUN_TESTS(tests);
}
