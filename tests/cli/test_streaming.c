/* Under a small --memory-limit, stages go over blocks of rows and give the same bytes. */
#include <string.h>

#include "support/cli/fixtures.h"
#include "support/cli/results.h"

/* A GPU's libraries take a few megabytes of their own, so its inputs and limits are larger. */
static int scale_for(void **state) {
    return require_device(state) ? 16 : 1;
}

static double total_over_stages(json_t *record, const char *key) {
    double total = 0;
    for (size_t stage = 0; stage < json_array_size(value_at(record, "stages")); stage++)
        total += number_at(record, text_of("stages/%zu/%s", stage, key));
    return total;
}

/* `streamed` has a digit for each stage: 1 where it must have gone over blocks. */
static json_t *assert_streams_alike(const char *chain, int kibibytes, const char *streamed) {
    run(text_of("%s --device $DEVICE -o whole.h5", chain));
    run(text_of("%s --device $DEVICE --threads 2 --memory-limit %dK -o blocks.h5", chain,
                kibibytes));
    assert_same_datasets("whole.h5", "blocks.h5");
    json_t *whole = read_provenance("whole.h5");
    json_t *blocks = read_provenance("blocks.h5");
    assert_true(total_over_stages(whole, "passes") == 0);
    assert_true(number_at(blocks, "peak_device_bytes") <= kibibytes * 1024.0);
    for (int stage = 0; streamed[stage]; stage++) {
        const char *checksum = text_of("stages/%d/checksum", stage);
        assert_string_equal(text_at(whole, checksum), text_at(blocks, checksum));
        if (streamed[stage] == '1' && number_at(blocks, text_of("stages/%d/passes", stage)) == 0)
            fail_msg("stage %d of '%s' did not stream", stage, chain);
    }
    return blocks;
}

/* Rows of very different depths, so that the filter drops single rows and a long run of them. */
static double *uneven_counts(int rows, int columns) {
    double *counts = planted_counts(rows, columns);
    for (int row = 0; row < rows; row++)
        if (row % 7 == 3 || (row > rows / 3 && row < rows / 2))
            memset(counts + (int64_t)row * columns + 3, 0, (columns - 3) * sizeof *counts);
    return counts;
}

static void counts_go_to_clusters_in_blocks(void **state) {
    const int scale = scale_for(state);
    const int rows = 6001 * scale;
    const double *counts = uneven_counts(rows, 60);
    write_sparse("x.mtx", counts, rows, 60);
    write_dense("x.h5", "x", counts, rows, 60);
    write_anndata("x.h5ad", counts, rows, 60);
    static const char *const inputs[] = {"x.mtx", "x.h5", "x.h5ad"};
    for (size_t input = 0; input < COUNT_OF(inputs); input++) {
        json_t *record = assert_streams_alike(
            text_of("filter %s --min-features 5 --min-observations %d then normalize --log1p "
                    "--scale-factor 100 then hvg --features 40 then pca --components 24 --scale "
                    "--keep-matrix then knn -k 6 then kmeans --centers 5 --restarts 2 --max-iter 9",
                    inputs[input], rows / 4),
            900 * scale, "111111");
        assert_int_equal(total_over_stages(record, "bytes_from_disk") > 0, input > 0 && scale == 1);
    }
    run("verify blocks.h5 --device $DEVICE");
}

static void subset_and_aggregate_go_in_blocks(void **state) {
    const int scale = scale_for(state);
    const int rows = 6001 * scale;
    write_anndata("x.h5ad", uneven_counts(rows, 60), rows, 60);
    assert_streams_alike("filter x.h5ad then subset --where 'n_genes_by_counts > 3' --columns "
                         "31-60,1-20 then normalize --log1p then aggregate --by n_genes_by_counts "
                         "--op mean",
                         900 * scale, "1111");
    run("verify blocks.h5 --device $DEVICE");
    /* Rows in another order need room only for those that are kept. */
    assert_streams_alike("subset x.h5ad --rows 5001-5100,7,2-4 --columns 9,1-5", 900 * scale, "1");
}

static void doublets_go_in_batches_of_groups(void **state) {
    const int scale = scale_for(state);
    write_dealt_samples(3001 * scale, 150, 20 * scale);
    json_t *record = assert_streams_alike(
        "annotate uneven.h5ad --rows in_turns.csv then doublets --by sample", 1500 * scale, "01");
    assert_true(number_at(record, "stages/1/details/skipped_groups") == 0);
    run("verify blocks.h5 --device $DEVICE");
}

static void markers_go_in_blocks(void **state) {
    const int scale = scale_for(state);
    const int rows = 6001 * scale;
    write_anndata("x.h5ad", uneven_counts(rows, 60), rows, 60);
    assert_streams_alike(
        "filter x.h5ad --min-features 1 then normalize --log1p then markers --by "
        "n_genes_by_counts then markers --by n_genes_by_counts --versus 2 --name two",
        900 * scale, "1111");
    run("verify blocks.h5 --device $DEVICE");
}

static void searches_go_in_blocks(void **state) {
    const int scale = scale_for(state);
    const int rows = 3001 * scale;
    double *counts = planted_counts(rows, 20);
    for (int row = 0; row < rows; row += 3) /* ties across blocks */
        memcpy(counts + row * 20, counts + row % 9 * 20, 20 * sizeof *counts);
    write_sparse("x.mtx", counts, rows, 20);
    write_dense("x.h5", "x", counts, rows, 20);
    write_dense("few.h5", "x", counts + 20, 4, 20);
    run("convert x.h5 then kmeans --centers 3 --device $DEVICE -o labelled.h5");
    static const char *const chains[] = {
        "knn x.mtx -k 3 --metric cosine",
        "knn x.h5 -k 70",
        "knn x.mtx -k 5 --metric dot",
        "dedup x.mtx --radius 0.05 --metric cosine",
        "knn x.mtx -k 5 --reference labelled.h5 --transfer kmeans",
        "kmeans x.mtx --centers 7 --init random --max-iter 5",
        "kmeans x.h5 --centers-file few.h5 --max-iter 5",
    };
    for (size_t chain = 0; chain < COUNT_OF(chains); chain++)
        assert_streams_alike(chains[chain], 400 * scale, "1");
    /* The reference may be the large one. */
    assert_streams_alike("knn few.h5 -k 900 --reference x.h5", 400 * scale, "1");
}

static void probed_searches_and_dedup_go_in_blocks(void **state) {
    const int scale = scale_for(state);
    write_scattered("x.h5", PROBED_ROWS * scale, 12);
    static const char *const searches[] = {"", "--metric dot", "--metric cosine --reference x.h5"};
    for (size_t i = 0; i < COUNT_OF(searches); i++) {
        assert_streams_alike(text_of("knn x.h5 -k 5 --recall 0.9 %s", searches[i]), 1400 * scale,
                             "1");
        assert_true(read_array("blocks.h5", "knn/recall").values[0] < 1);
    }
    json_t *record = assert_streams_alike(
        text_of("dedup x.h5 --radius %g", scale == 1 ? 0.08 : 0.04), 1000 * scale, "1");
    assert_in_range(number_at(record, "stages/0/details/groups"), 100, 7000 * scale);
}

static void later_stages_build_on_a_search_in_blocks(void **state) {
    const int scale = scale_for(state);
    write_dense("x.h5", "x", planted_counts(1000 * scale, 200), 1000 * scale, 200);
    json_t *record = assert_streams_alike("knn x.h5 -k 4 --metric cosine then graph then leiden",
                                          1200 * scale, "100");
    assert_json(record, "stages/1/details/search", "'reused'");
    /* Here the matrix was resident for the search, and must make room for the graph. */
    if (scale == 1)
        assert_streams_alike("knn x.h5 -k 40 then graph", 4500, "00");
}

static void every_form_of_pca_goes_in_blocks(void **state) {
    const int scale = scale_for(state);
    write_dense("wide.h5", "x", planted_counts(256, 3000 * scale), 256, 3000 * scale);
    assert_streams_alike("pca wide.h5 --components 2", 5500 * scale, "1");
    write_dense("tall.h5", "x", planted_counts(5000 * scale, 30), 5000 * scale, 30);
    assert_streams_alike("normalize tall.h5 --margin columns then pca --components 30 --no-center",
                         800 * scale, "11");
}

/* Over 4,096 rows and columns, pca takes products rather than a Gram matrix. */
static void lanczos_goes_in_blocks(void **state) {
    const int rows = 9000 * scale_for(state);
    assert_int_equal(
        shell(
            text_of(
                "awk 'BEGIN { print \"%%%%MatrixMarket matrix coordinate real general\"; "
                "print %d, 4200, %d * 60; for (i = 1; i <= %d; i++) for (j = 1; j <= 60; j++) "
                "print i, j + 60 * (j <= 30 ? i %% 2 : (i * j) %% 70), 1 + (i + j) %% 3 }' >x.mtx",
                rows, rows, rows))
            .status,
        0);
    json_t *record =
        assert_streams_alike("pca x.mtx --components 1", rows > 9000 ? 60000 : 11000, "1");
    assert_json(record, "stages/0/details/method", "'lanczos'");
}

static void predict_goes_in_blocks(void **state) {
    const int scale = scale_for(state);
    const int rows = 6000 * scale;
    write_sparse("x.mtx", planted_counts(rows, 50), rows, 50);
    run("normalize x.mtx --log1p --scale-factor 100 then hvg --features 30 then pca --components "
        "20 "
        "then kmeans --centers 4 --device $DEVICE -o model.h5");
    assert_streams_alike("predict x.mtx --model model.h5", 800 * scale, "1");
    const stored_array trained = read_array("model.h5", "kmeans/cluster");
    assert_memory_equal(trained.bytes, read_array("blocks.h5", "kmeans/cluster").bytes,
                        trained.size);
}

static void every_output_gets_a_streamed_matrix(void **state) {
    const int scale = scale_for(state);
    write_anndata("x.h5ad", uneven_counts(2000 * scale, 40), 2000 * scale, 40);
    const char *chain = "filter x.h5ad --min-features 5 then normalize --log1p --device $DEVICE";
    run(text_of("%s -o whole.csv -o whole.h5ad", chain));
    run(text_of("%s --threads 2 --memory-limit %dK -o blocks.csv -o blocks.h5ad", chain,
                150 * scale));
    assert_int_equal(shell("cmp whole.csv blocks.csv").status, 0);
    for (int layer = 0; layer < 2; layer++) {
        const char *dataset = layer ? "layers/counts" : "X";
        run(text_of("convert whole.h5ad --dataset %s --device cpu -o a.h5", dataset));
        run(text_of("convert blocks.h5ad --dataset %s --device cpu -o b.h5", dataset));
        assert_same_datasets("a.h5", "b.h5");
    }
}

static void errors_name_the_same_place(void **state) {
    require_device(state);
    double *counts = planted_counts(4000, 20);
    memset(counts + 3210 * 20, 0, 20 * sizeof *counts);
    write_sparse("empty.mtx", counts, 4000, 20);
    counts[3500 * 20 + 6] = -2;
    write_sparse("negative.mtx", counts, 4000, 20);
    const char *const cases[][2] = {{"normalize negative.mtx", "row 3501, column 7 holds -2"},
                                    {"normalize empty.mtx", "row 3211 sums to 0"},
                                    {"knn empty.mtx --metric cosine", "row 3211 of the matrix"}};
    for (size_t at = 0; at < COUNT_OF(cases); at++)
        assert_refused(
            1, text_of("%s --threads 2 --memory-limit 500K --device $DEVICE -o r.h5", cases[at][0]),
            cases[at][1]);
}

static void a_result_file_goes_on_in_blocks(void **state) {
    (void)state;
    write_anndata("x.h5ad", uneven_counts(5000, 40), 5000, 40);
    run("filter x.h5ad --min-features 5 then normalize --log1p --device cpu -o sparse.h5");
    assert_streams_alike("hvg sparse.h5 --features 30 then pca --components 25", 600, "11");
    assert_int_equal(shell("mv whole.h5 scores.h5").status, 0);
    json_t *record =
        assert_streams_alike("knn scores.h5 -k 3 then kmeans --centers 3 --max-iter 4", 500, "11");
    assert_contains(
        run("provenance blocks.h5").out,
        text_of("\nkmeans went in blocks: %.0f passes, ", number_at(record, "stages/1/passes")));
    assert_null(strstr(run("provenance whole.h5").out, "in blocks"));
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST_ON_BOTH_DEVICES(counts_go_to_clusters_in_blocks),
        TEST_ON_BOTH_DEVICES(subset_and_aggregate_go_in_blocks),
        TEST_ON_BOTH_DEVICES(doublets_go_in_batches_of_groups),
        TEST_ON_BOTH_DEVICES(markers_go_in_blocks),
        TEST_ON_BOTH_DEVICES(searches_go_in_blocks),
        TEST_ON_BOTH_DEVICES(probed_searches_and_dedup_go_in_blocks),
        TEST_ON_BOTH_DEVICES(later_stages_build_on_a_search_in_blocks),
        TEST_ON_BOTH_DEVICES(every_form_of_pca_goes_in_blocks),
        TEST_ON_BOTH_DEVICES(lanczos_goes_in_blocks),
        TEST_ON_BOTH_DEVICES(predict_goes_in_blocks),
        TEST_ON_BOTH_DEVICES(every_output_gets_a_streamed_matrix),
        TEST_ON_BOTH_DEVICES(errors_name_the_same_place),
        TEST(a_result_file_goes_on_in_blocks),
    };
    return RUN_TESTS(tests);
}
