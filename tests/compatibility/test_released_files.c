/* Files that release 0.1.0 wrote stay usable. 0.1.0/remake.sh has the commands that made them. */
#include <string.h>

#include "support/cli/results.h"

/* The cells of both samples take turns among the planted groups. */
enum {
    ATLAS_CELLS = 24,
    SAMPLE_CELLS = 6,
    GROUPS = 3,
};

static void copy_released_files(void) {
    assert_int_equal(shell("cp -R \"$CUDAVERSE_SOURCE/tests/compatibility/0.1.0/.\" .").status, 0);
}

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

static void assert_values(const char *path, const char *dataset, stored_array expected) {
    const stored_array actual = read_array(path, dataset);
    assert_int_equal(actual.length, expected.length);
    for (int64_t i = 0; i < actual.length; i++)
        assert_close(actual.values[i], expected.values[i], 1e-8);
}

static void assert_planted_groups(const char *path, const char *dataset, int cells, int base) {
    const stored_array labels = read_array(path, dataset);
    assert_int_equal(labels.length, cells);
    for (int cell = 0; cell < cells; cell++)
        assert_int_equal(labels.values[cell], base + cell % GROUPS);
}

/* Another CPU or BLAS may round otherwise, so other bytes pass if they are within tolerance. */
static void assert_verifies(const char *path, size_t stage_count) {
    json_t *report = parse_json(run(text_of("verify %s --json --device $DEVICE", path)).out);
    assert_json(report, "verified", "true");
    assert_json(report, "intact", "true");
    assert_json(report, "recomputed", "true");
    assert_json(report, "inputs/0/status", "'same'");
    assert_int_equal(json_array_size(value_at(report, "stages")), stage_count);
}

static void results_verify(void **state) {
    require_device(state);
    copy_released_files();
    assert_verifies("clean.h5", 3);
    assert_verifies("atlas.h5", 11);
    assert_verifies("mapped.h5", 1);
    assert_verifies("algebra.h5", 7);
}

static void assert_carried(const char *old_path, const char *new_path) {
    char *rest = text_of("%s", list_datasets(old_path));
    assert_true(*rest);
    for (char *name = strsep(&rest, " "); *name; name = strsep(&rest, " ")) {
        if (strcmp(name, "provenance") == 0)
            continue;
        const stored_array old = read_array(old_path, name);
        const stored_array carried = read_array(new_path, name);
        if (old.rank != carried.rank || old.shape[0] != carried.shape[0] ||
            old.size != carried.size || memcmp(old.bytes, carried.bytes, old.size) != 0)
            fail_msg("%s of %s has changed in %s", name, old_path, new_path);
    }
}

static void every_dataset_is_carried_into_a_further_chain(void **state) {
    require_device(state);
    copy_released_files();
    static const struct {
        const char *path;
        int index_base;
    } results[] = {{"clean.h5", 0}, {"atlas.h5", 1}, {"mapped.h5", 0}, {"algebra.h5", 1}};
    for (size_t i = 0; i < COUNT_OF(results); i++) {
        const char *path = results[i].path;
        run(text_of("kmeans %s --centers 2 --name two --index-base %d --device $DEVICE -o next.h5",
                    path, results[i].index_base));
        assert_carried(path, "next.h5");
        assert_true(json_equal(value_at(read_provenance("next.h5"), "inputs/0/provenance"),
                               parse_json(read_array(path, "provenance").bytes)));
        assert_verifies("next.h5", 1);
    }
}

static void a_split_chain_goes_on_in_the_other_index_base(void **state) {
    require_device(state);
    copy_released_files();
    run("hvg clean.h5 --features 9 then pca --components 3 --device $DEVICE -o next.h5");
    static const char *const datasets[] = {"filter/observations", "feature_selections/1",
                                           "hvg/features", "pca/x", "pca/rotation"};
    for (size_t i = 0; i < COUNT_OF(datasets); i++)
        assert_values("next.h5", datasets[i], read_array("atlas.h5", datasets[i]));
}

static void the_stored_search_and_graph_are_built_on(void **state) {
    require_device(state);
    copy_released_files();
    run("leiden atlas.h5 --name again then graph --weighting gaussian --name rebuilt "
        "--index-base 0 --device $DEVICE -o next.h5");
    json_t *record = read_provenance("next.h5");
    assert_json(record, "stages/0/details/graph", "'reused'");
    assert_json(record, "stages/1/details/search", "'reused'");
    assert_planted_groups("next.h5", "again/membership", ATLAS_CELLS, 0);
    assert_planted_groups("next.h5", "leiden/membership", ATLAS_CELLS, 0);
    assert_values("next.h5", "rebuilt/indices", read_array("atlas.h5", "graph/indices"));
    assert_values("next.h5", "rebuilt/data", read_array("atlas.h5", "graph/data"));
}

static void a_result_is_a_model(void **state) {
    require_device(state);
    copy_released_files();
    run("predict sample.csv --model atlas.h5 --index-base 0 --device $DEVICE -o sample.h5");
    run("filter counts --min-features 3 then predict --model atlas.h5 --device $DEVICE -o own.h5");
    static const char *const datasets[] = {"pca/x", "kmeans/cluster"};
    for (size_t i = 0; i < COUNT_OF(datasets); i++) {
        assert_values("sample.h5", datasets[i], read_array("mapped.h5", datasets[i]));
        assert_values("own.h5", datasets[i], read_array("atlas.h5", datasets[i]));
    }
}

static void a_result_is_a_reference(void **state) {
    require_device(state);
    copy_released_files();
    run("knn mapped.h5 -k 3 --reference atlas.h5 --transfer leiden --device $DEVICE -o next.h5");
    assert_planted_groups("next.h5", "knn/label", SAMPLE_CELLS, 1);
    assert_close(sum_of(read_array("next.h5", "knn/vote")), SAMPLE_CELLS, 0);
    const stored_array index = read_array("next.h5", "knn/index");
    assert_int_equal(index.length, SAMPLE_CELLS * 3);
    for (int i = 0; i < index.length; i++)
        assert_int_equal(((int)index.values[i] - 1) % GROUPS, i / 3 % GROUPS);
}

static void anndata_is_an_input(void **state) {
    (void)state;
    copy_released_files();
    run("convert sample.h5ad --dataset layers/counts --device cpu -o counts.h5");
    run("convert sample.csv --device cpu -o original.h5");
    assert_values("counts.h5", "matrix", read_array("original.h5", "matrix"));
    assert_string_equal(read_array("counts.h5", "observations").bytes,
                        read_array("original.h5", "observations").bytes);
    assert_string_equal(read_array("counts.h5", "features").bytes,
                        read_array("original.h5", "features").bytes);
    run("pca sample.h5ad --device cpu -o next.h5");
    assert_values("next.h5", "pca/x", read_array("sample.h5ad", "obsm/X_pca"));
}

static void a_result_is_drawn(void **state) {
    (void)state;
    copy_released_files();
    run("report atlas.h5 -o atlas.html");
    const char *page = read_text("atlas.html");
    static const char *const parts[] = {
        "observations, of 25 read</dt><dd>24<",
        "features, of 14 read</dt><dd>9<",
        "clusters in <bdi>louvain</bdi></dt><dd>3<",
        "in 14 stages",
        "UMAP <span>by <bdi>kmeans<",
        "t-SNE <span>by <bdi>leiden<",
        "Diffusion map <span>by <bdi>louvain<",
        "3 components hold 90.3% of the variance",
        "cudaverse filter counts --min-features 3",
        "Values were scaled to a sum of ",
        "genes were selected by normalised dispersion (Satija et al., 2015).",
        "by Euclidean distance, in an exact search.",
    };
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        assert_contains(page, parts[i]);
}

static void assert_record(const char *path, const char *stored) {
    json_t *record = parse_json(stored);
    assert_json(record, "version", "'0.1.0'");
    assert_true(json_equal(parse_json(run(text_of("provenance %s --json", path)).out), record));
    const char *table = run(text_of("provenance %s", path)).out;
    assert_true(starts_with(table, "cudaverse 0.1.0 on example (CPU)"));
    for (size_t i = 0; i < json_array_size(value_at(record, "stages")); i++)
        assert_contains(table, text_at(record, text_of("stages/%zu/checksum", i)));
}

static void provenance_is_read_from_every_form(void **state) {
    (void)state;
    copy_released_files();
    assert_record("atlas.h5", read_array("atlas.h5", "provenance").bytes);
    assert_record("sample.h5ad", read_array("sample.h5ad", "uns/cudaverse/provenance").bytes);
    assert_record("clean.h5.provenance.json", read_text("clean.h5.provenance.json"));
    assert_contains(run("provenance atlas.h5").out, "margin=rows scale_factor=100 log1p=true");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST_ON_BOTH_DEVICES(results_verify),
        TEST_ON_BOTH_DEVICES(every_dataset_is_carried_into_a_further_chain),
        TEST_ON_BOTH_DEVICES(a_split_chain_goes_on_in_the_other_index_base),
        TEST_ON_BOTH_DEVICES(the_stored_search_and_graph_are_built_on),
        TEST_ON_BOTH_DEVICES(a_result_is_a_model),
        TEST_ON_BOTH_DEVICES(a_result_is_a_reference),
        TEST(anndata_is_an_input),
        TEST(a_result_is_drawn),
        TEST(provenance_is_read_from_every_form),
    };
    return RUN_TESTS(tests);
}
