/* What chains write, on both devices. */
#include <math.h>
#include <string.h>

#include "support/cli/fixtures.h"
#include "support/cli/results.h"

#define NORMALIZE "--scale-factor 1e4 --log1p"
#define CLUSTER "-k 5 then kmeans --centers 3 --restarts 4"
#define WHOLE_CHAIN NORMALIZE " then pca --components 4 then knn " CLUSTER

static outcome run_on_device(const char *arguments) {
    return run(text_of("%s --device $DEVICE", arguments));
}

static void assert_values(const char *path, const char *dataset, const double *expected,
                          int64_t length) {
    stored_array array = read_array(path, dataset);
    assert_int_equal(array.length, length);
    for (int64_t i = 0; i < length; i++)
        assert_close(array.values[i], expected[i], 1e-14);
}

static void chain_recovers_planted_groups_without_leaving_the_device(void **state) {
    bool on_cuda = require_device(state);
    enum {
        ROWS = 3000,
        COLUMNS = 60,
        K = 5
    };
    int64_t stored = write_sparse("x.mtx", planted_counts(ROWS, COLUMNS), ROWS, COLUMNS);
    outcome result = run_on_device("normalize x.mtx " WHOLE_CHAIN " -o r.h5");
    assert_string_equal(result.out, "");
    assert_contains(result.err, "3000 observations x 60 features");
    assert_contains(result.err, "cudaverse: kmeans ");
    assert_contains(result.err, "peak memory");
    assert_string_equal(list_files(), "r.h5 r.h5.provenance.json x.mtx ");
    assert_null(strstr(list_datasets("r.h5"), "matrix"));

    stored_array scores = read_array("r.h5", "pca/x");
    assert_true(scores.shape[0] == ROWS && scores.shape[1] == 4);
    const double *cluster = read_array("r.h5", "kmeans/cluster").values;
    const double *index = read_array("r.h5", "knn/index").values;
    for (int row = 0; row < ROWS; row++) {
        assert_true(cluster[row] == cluster[row % PLANTED_GROUPS]);
        for (int rank = 0; rank < K; rank++)
            assert_int_equal(((int)index[row * K + rank] - 1) % PLANTED_GROUPS,
                             row % PLANTED_GROUPS);
    }
    assert_values("r.h5", "kmeans/size", (double[]){1000, 1000, 1000}, 3);
    assert_int_equal(read_array("r.h5", "kmeans/iter").rank, 0);
    assert_resident("r.h5", on_cuda, 12 * stored + 8 * (ROWS + 1));
}

static void current_matrix_is_written_in_its_layout(void **state) {
    require_device(state);
    const double counts[] = {1, 0, 3, 0, 2, 2};
    write_sparse("x.mtx", counts, 2, 3);
    run_on_device("normalize x.mtx --scale-factor 8 --log1p then knn -k 1 -o sparse.h5");
    assert_values("sparse.h5", "matrix/data", (double[]){log(3), log(7), log(5), log(5)}, 4);
    assert_values("sparse.h5", "matrix/indices", (double[]){0, 2, 1, 2}, 4);
    assert_values("sparse.h5", "matrix/indptr", (double[]){0, 2, 4}, 3);

    write_anndata("x.h5ad", counts, 2, 3);
    run_on_device("convert x.h5ad --transpose -o dense.h5 -o copy.h5");
    assert_string_equal(list_datasets("dense.h5"),
                        "features matrix obs/_index observations provenance var/_index ");
    assert_values("dense.h5", "matrix", (double[]){1, 0, 0, 2, 3, 2}, 6);
    assert_string_equal(read_array("dense.h5", "observations").bytes, "gene1\ngene2\ngene3\n");
    assert_string_equal(read_array("dense.h5", "features").bytes, "cell1\ncell2\n");
    assert_same_datasets("dense.h5", "copy.h5");
}

static void named_stages_keep_their_own_options(void **state) {
    require_device(state);
    write_dense("x.h5", "points", (double[]){0, 1, 3, 7}, 4, 1);
    write_dense("start.h5", "centers", (double[]){7, 0}, 1, 2);
    run_on_device("knn x.h5 -k 1 then knn -k 2 --name wide then kmeans --centers-file start.h5 "
                  "--centers-transpose --index-base 0 -o r.h5");
    assert_values("r.h5", "knn/index", (double[]){1, 0, 1, 2}, 4);
    assert_values("r.h5", "wide/distance", (double[]){1, 3, 1, 2, 2, 3, 4, 6}, 8);
    assert_values("r.h5", "kmeans/cluster", (double[]){1, 1, 1, 0}, 4);
    assert_values("r.h5", "kmeans/centers", (double[]){7, 4.0 / 3}, 2);
    assert_null(strstr(list_datasets("r.h5"), "matrix"));
}

static void split_chain_gives_the_unsplit_datasets(void **state) {
    require_device(state);
    write_anndata("x.h5ad", planted_counts(90, 24), 90, 24);
    run_on_device("normalize x.h5ad " WHOLE_CHAIN " --keep-matrix -o whole.h5");
    run_on_device("normalize x.h5ad " NORMALIZE " -o a.h5");
    run_on_device("pca a.h5 --components 4 then knn -k 5 --keep-matrix --index-base 0 -o b.h5");
    run_on_device("convert b.h5 then kmeans --centers 3 --restarts 4 -o c.h5");
    assert_same_datasets("whole.h5", "c.h5");
    assert_values("c.h5", "pre_pca", read_array("a.h5", "matrix").values, 90 * 24);
    assert_int_equal(read_array("c.h5", "features").length, 24);
    assert_int_equal(read_array("c.h5", "observations").length, 90);
}

static void an_earlier_matrix_is_written_again(void **state) {
    require_device(state);
    write_counts();
    run_on_device("normalize counts.mtx then knn " CLUSTER " -o whole.h5");
    run_on_device("normalize counts.mtx -o a.h5");
    run_on_device("knn a.h5 " CLUSTER " -o b.h5");
    assert_same_datasets("whole.h5", "b.h5");
    assert_contains(list_datasets("b.h5"), "matrix/data");
}

static void an_earlier_group_needs_another_name(void **state) {
    (void)state;
    write_counts();
    run_on_device("pca counts.mtx --components 4 then knn -k 3 -o a.h5");
    assert_refused(2, "knn a.h5 -o b.h5", "a.h5 already has /knn; give knn its own --name");
    run_on_device("knn a.h5 -k 7 --name kn -o b.h5");
    assert_int_equal(read_array("b.h5", "knn/index").shape[1], 3);
    assert_int_equal(read_array("b.h5", "kn/index").shape[1], 7);
}

static void threads_do_not_change_the_bytes(void **state) {
    require_device(state);
    write_sparse("x.mtx", planted_counts(9000, 30), 9000, 30);
    run_on_device("normalize x.mtx " WHOLE_CHAIN " --keep-matrix --threads 1 -o one.h5");
    run_on_device("normalize x.mtx " WHOLE_CHAIN " --keep-matrix --threads 5 -o five.h5");
    assert_same_datasets("one.h5", "five.h5");
}

static void seed_changes_the_start(void **state) {
    require_device(state);
    write_counts();
    run_on_device("kmeans counts.mtx --centers 12 --seed 1 -o a.h5");
    run_on_device("kmeans counts.mtx --centers 12 --seed 2 -o b.h5");
    stored_array first = read_array("a.h5", "kmeans/cluster");
    assert_memory_not_equal(first.bytes, read_array("b.h5", "kmeans/cluster").bytes, first.size);
}

static void quiet_leaves_only_warnings(void **state) {
    (void)state;
    write_counts();
    assert_string_equal(run("pca counts.mtx --components 2 then knn --quiet -o r.h5").err, "");
    assert_contains(run("pca counts.mtx then knn --quiet -o r.h5").err,
                    "warning: knn runs on pca's default of 2 components");
    assert_contains(run("knn counts.mtx --keep-matrix --quiet -o r.h5").err,
                    "warning: --keep-matrix");
    assert_contains(run("normalize counts.mtx --log1p then normalize --log1p --quiet -o r.h5").err,
                    "warning: normalize: ");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST_ON_BOTH_DEVICES(chain_recovers_planted_groups_without_leaving_the_device),
        TEST_ON_BOTH_DEVICES(current_matrix_is_written_in_its_layout),
        TEST_ON_BOTH_DEVICES(named_stages_keep_their_own_options),
        TEST_ON_BOTH_DEVICES(split_chain_gives_the_unsplit_datasets),
        TEST_ON_BOTH_DEVICES(an_earlier_matrix_is_written_again),
        TEST(an_earlier_group_needs_another_name),
        TEST_ON_BOTH_DEVICES(threads_do_not_change_the_bytes),
        TEST_ON_BOTH_DEVICES(seed_changes_the_start),
        TEST(quiet_leaves_only_warnings),
    };
    return RUN_TESTS(tests);
}
