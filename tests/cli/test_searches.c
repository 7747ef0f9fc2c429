/* knn --recall, knn --metric dot and dedup, in every output and in chains. */
#include <string.h>

#include "support/cli/fixtures.h"
#include "support/cli/results.h"

static void write_copies(void) {
    write_text("x.csv", ",x,y\na,1,2\nb,5,5\nc,1,2\nd,5,5.01\ne,9,9\n");
}

static void dedup_writes_its_table_in_every_form(void **state) {
    require_device(state);
    write_copies();
    const char *table = "\tgroup\tkeep\na\t1\tTRUE\nb\t2\tTRUE\nc\t1\tFALSE\nd\t2\tFALSE\n"
                        "e\t3\tTRUE\n";
    assert_string_equal(run("dedup x.csv --radius 0.1 --device $DEVICE -o - -o d/ -o r.npy -o "
                            "r.h5 -o r.h5ad -o r.zarr -o r.html")
                            .out,
                        table);
    assert_string_equal(read_text("d/dedup.tsv"), table);
    const int32_t groups[] = {1, 2, 1, 2, 3};
    assert_memory_equal(read_text("r.npy") + 128, groups, sizeof groups);
    assert_memory_equal(read_array("r.h5", "dedup/group").bytes, groups, sizeof groups);
    assert_memory_equal(read_array("r.h5ad", "obs/dedup_group").bytes, groups, sizeof groups);
    assert_contains(read_text("r.html"), "dedup");
    run("verify r.h5");
    run("verify r.h5ad");
    run("verify r.zarr");
    run("dedup x.csv --radius 0 --name same --index-base 0 then knn -k 1 --table same -o r.mtx");
    assert_contains(read_text("r.mtx"), "\n5 1\n0\n1\n0\n2\n3\n");
}

static void subset_keeps_the_first_of_each_group(void **state) {
    require_device(state);
    write_copies();
    run("convert x.csv then dedup --radius 0.1 --device $DEVICE -o found.h5 -o found.h5ad");
    static const char *const starts[] = {"dedup x.csv --radius 0.1 then subset", "subset found.h5",
                                         "subset found.h5ad"};
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        const char *chain =
            text_of("%s --where dedup_keep --device $DEVICE -o - -o kept.h5", starts[i]);
        assert_string_equal(run(chain).out, "\tx\ty\na\t1\t2\nb\t5\t5\ne\t9\t9\n");
        run("verify kept.h5");
    }
    assert_refused(1, "subset found.h5 --where dedup_group -o r.h5", "is not boolean");
}

static void a_search_by_inner_products_is_no_graph(void **state) {
    require_device(state);
    write_counts();
    const char *log = run("convert counts.mtx then knn --metric dot then leiden --device $DEVICE "
                          "-o r.h5 -o r.h5ad")
                          .err;
    assert_contains(log, "will not use this search by inner products");
    assert_json(read_provenance("r.h5"), "stages/2/details/search", "'own'");
    assert_null(strstr(list_datasets("r.h5ad"), "obsp/"));
    assert_null(strstr(list_datasets("r.h5ad"), "uns/neighbors"));
    const stored_array distance = read_array("r.h5", "knn/distance");
    assert_true(distance.values[0] < 0);
    assert_memory_equal(read_array("r.h5ad", "obsm/knn_distance").bytes, distance.bytes,
                        distance.size);
    run("verify r.h5ad");
    run("graph r.h5 --device $DEVICE -o next.h5");
    assert_json(read_provenance("next.h5"), "stages/0/details/search", "'own'");
}

#define LAYOUT " then leiden --iterations 1 then umap --epochs 2 --device $DEVICE"

static void later_stages_build_on_a_probed_search(void **state) {
    require_device(state);
    write_scattered("x.h5", PROBED_ROWS, 4);
    assert_contains(run("knn x.h5 --recall 0.9 then graph" LAYOUT " -o whole.h5").err,
                    "rows, recall 0.9");
    assert_json(read_provenance("whole.h5"), "stages/1/details/search", "'reused'");
    assert_json(read_provenance("whole.h5"), "stages/3/details/search", "'reused'");
    run("knn x.h5 --recall 0.9 --device $DEVICE -o search.h5 -o search.h5ad");
    run("verify search.h5ad");
    assert_close(read_array("search.h5ad", "uns/knn/recall").values[0],
                 read_array("whole.h5", "knn/recall").values[0], 0);
    run("convert x.h5 then knn --recall 0.9 --device $DEVICE -o search.h5");
    run("graph search.h5" LAYOUT " -o split.h5");
    const stored_array layout = read_array("whole.h5", "umap/coordinates");
    assert_memory_equal(read_array("split.h5", "umap/coordinates").bytes, layout.bytes,
                        layout.size);
}

static void a_probed_search_transfers_labels(void **state) {
    require_device(state);
    write_scattered("x.h5", PROBED_ROWS, 4);
    run("pca x.h5 --components 3 then dedup --radius 0.01 then kmeans --centers 3 --device $DEVICE "
        "-o model.h5");
    run("predict x.h5 --model model.h5 then knn --reference model.h5 --transfer kmeans --recall "
        "0.9 --device $DEVICE -o r.h5");
    const double recall = read_array("r.h5", "knn/recall").values[0];
    assert_true(recall >= 0.9 && recall < 1);
    const stored_array voted = read_array("r.h5", "knn/label");
    const stored_array nearest = read_array("r.h5", "kmeans/cluster");
    int agreeing = 0;
    for (int row = 0; row < PROBED_ROWS; row++)
        agreeing += voted.values[row] == nearest.values[row];
    assert_true(agreeing > 0.95 * PROBED_ROWS);
    run("verify r.h5");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST_ON_BOTH_DEVICES(dedup_writes_its_table_in_every_form),
        TEST_ON_BOTH_DEVICES(subset_keeps_the_first_of_each_group),
        TEST_ON_BOTH_DEVICES(a_search_by_inner_products_is_no_graph),
        TEST_ON_BOTH_DEVICES(later_stages_build_on_a_probed_search),
        TEST_ON_BOTH_DEVICES(a_probed_search_transfers_labels),
    };
    return RUN_TESTS(tests);
}
