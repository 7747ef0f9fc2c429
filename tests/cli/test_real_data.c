/* Public single-cell counts give the values that the R package cudaverse 0.4.1 and scanpy give. */
#include "support/cli/fixtures.h"
#include "support/cli/results.h"

enum {
    COMPONENTS = 20,
    CENTERS = 10
};

static void assert_starts_with(const double *actual, json_t *expected) {
    assert_true(json_array_size(expected) > 0);
    for (size_t i = 0; i < json_array_size(expected); i++)
        assert_close(actual[i], json_number_value(json_array_get(expected, i)), 0);
}

static json_t *expected_of(const char *key, const char *method) {
    json_t *all = parse_json(read_text(require_data("expected.json")));
    return value_at(json_object_get(all, key), method);
}

static void assert_sdev(json_t *expected) {
    const double *sdev = read_array("r.h5", "pca/sdev").values;
    static const int listed[] = {0, 1, 2, COMPONENTS - 1};
    for (size_t i = 0; i < COUNT_OF(listed); i++)
        assert_close(sdev[listed[i]], number_at(expected, text_of("sdev/%zu", i)), 1e-8);
}

static void assert_like_scanpy(const char *file, const char *options) {
    json_t *expected = expected_of(file, "scanpy");
    run(text_of("filter '%s' %s --min-observations 3 then normalize --scale-factor 1e4 --log1p "
                "then hvg then pca --components 20 --device $DEVICE -o r.h5",
                require_data(file), options));
    const stored_array genes = read_array("r.h5", "hvg/features");
    assert_int_equal(read_array("r.h5", "filter/features").length,
                     number_at(expected, "features_kept"));
    assert_int_equal(genes.length, number_at(expected, "hvg"));
    assert_close(sum_of(genes), number_at(expected, "hvg_index_sum"), 0);
    assert_sdev(expected);
}

static void assert_graph_like_r(json_t *expected) {
    run("graph a.h5 then leiden then louvain then diffmap --components 3 --device $DEVICE -o g.h5");
    assert_close(sum_of(read_array("g.h5", "graph/edges")), number_at(expected, "edges"), 0);
    static const char *const methods[] = {"leiden", "louvain"};
    for (size_t i = 0; i < COUNT_OF(methods); i++) {
        const double found = sum_of(read_array("g.h5", text_of("%s/modularity", methods[i])));
        const double reference = number_at(expected, text_of("%s_modularity", methods[i]));
        if (!(found >= reference - 0.005))
            fail_msg("%s's modularity is %.4f, and igraph's %.4f", methods[i], found, reference);
    }
    const double *eigenvalues = read_array("g.h5", "diffmap/eigenvalues").values;
    for (int i = 0; i < 3; i++)
        assert_close(eigenvalues[i], number_at(expected, text_of("diffmap_eigenvalues/%d", i)),
                     1e-6);
}

static void assert_like_r(bool on_cuda, const char *key, const char *file, const char *options,
                          int64_t input_bytes) {
    json_t *expected = expected_of(key, "r_package");
    run(text_of("normalize '%s' %s --scale-factor 1e4 --log1p then pca --components 20 "
                "then knn -k 15 --device $DEVICE -o a.h5",
                require_data(file), options));
    assert_resident("a.h5", on_cuda, input_bytes);
    shell("rm -f start.h5");
    write_dense("start.h5", "centers", read_array("a.h5", "pca/x").values, CENTERS, COMPONENTS);
    run("kmeans a.h5 --centers-file start.h5 --device $DEVICE -o r.h5");
    assert_sdev(expected);

    stored_array index = read_array("r.h5", "knn/index");
    assert_starts_with(index.values, value_at(expected, "first_neighbours"));
    assert_close(sum_of(index), number_at(expected, "index_sum"), 0);
    assert_close(sum_of(read_array("r.h5", "knn/distance")), number_at(expected, "distance_sum"),
                 1e-8);

    assert_starts_with(read_array("r.h5", "kmeans/size").values, value_at(expected, "sizes"));
    assert_close(sum_of(read_array("r.h5", "kmeans/iter")), number_at(expected, "iter"), 0);
    assert_close(sum_of(read_array("r.h5", "kmeans/tot_withinss")),
                 number_at(expected, "tot_withinss"), 1e-8);
    assert_graph_like_r(expected);
}

static int64_t sparse_bytes(int64_t rows, int64_t stored) {
    return 12 * stored + 8 * (rows + 1);
}

static void one_10x_sample_in_three_forms(void **state) {
    static const char *const forms[][2] = {{"10x/v3_chr21/matrix.mtx.gz", "--transpose"},
                                           {"10x/v3_chr21", ""},
                                           {"10x/v3_chr21.h5", ""}};
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        assert_like_r(require_device(state), "10x/v3_chr21", forms[i][0], forms[i][1],
                      sparse_bytes(1107, 23866));
}

static void starmap_loom(void **state) {
    static const char file[] = "real/starmap_mpfc.loom";
    assert_like_r(require_device(state), file, file, "", sparse_bytes(3704, 150007));
}

static void blood_cells_in_10x_hdf5(void **state) {
    static const char file[] = "real/pbmc_1k_citeseq.h5";
    assert_like_r(require_device(state), file, file, "", sparse_bytes(892, 2009028));
    assert_like_scanpy(file, "");
}

static void dense_worm_neurons(void **state) {
    static const char file[] = "real/worm_neuron_2100.h5";
    assert_like_r(require_device(state), file, file, "--dataset /X", 8 * 2100 * 13488);
    assert_like_scanpy(file, "--dataset /X");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST_ON_BOTH_DEVICES(one_10x_sample_in_three_forms),
        TEST_ON_BOTH_DEVICES(starmap_loom),
        TEST_ON_BOTH_DEVICES(blood_cells_in_10x_hdf5),
        TEST_ON_BOTH_DEVICES(dense_worm_neurons),
    };
    return RUN_TESTS(tests);
}
