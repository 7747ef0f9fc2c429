/* Public single-cell counts give the values that the R package cudaverse 0.4.1 gives. */
#include "fixtures.h"
#include "results.h"

enum {
    COMPONENTS = 20,
    CENTERS = 10
};

static void assert_starts_with(const double *actual, json_t *expected) {
    assert_true(json_array_size(expected) > 0);
    for (size_t i = 0; i < json_array_size(expected); i++)
        assert_close(actual[i], json_number_value(json_array_get(expected, i)), 0);
}

static void assert_like_r(bool on_cuda, const char *key, const char *file, const char *options,
                          int64_t input_bytes) {
    json_t *all = parse_json(read_text(require_data("expected.json")));
    json_t *expected = value_at(json_object_get(all, key), "r_package");
    run(text_of("normalize '%s' %s --scale-factor 1e4 --log1p then pca --components 20 "
                "then knn -k 15 --device $DEVICE -o a.h5",
                require_data(file), options));
    assert_resident("a.h5", on_cuda, input_bytes);
    write_dense("start.h5", "centers", read_array("a.h5", "pca/x").values, CENTERS, COMPONENTS);
    run("kmeans a.h5 --centers-file start.h5 --device $DEVICE -o r.h5");

    const double *sdev = read_array("r.h5", "pca/sdev").values;
    static const int listed[] = {0, 1, 2, COMPONENTS - 1};
    for (size_t i = 0; i < COUNT_OF(listed); i++)
        assert_close(sdev[listed[i]], number_at(expected, text_of("sdev/%zu", i)), 1e-8);

    stored_array index = read_array("r.h5", "knn/index");
    assert_starts_with(index.values, value_at(expected, "first_neighbours"));
    assert_close(sum_of(index), number_at(expected, "index_sum"), 0);
    assert_close(sum_of(read_array("r.h5", "knn/distance")), number_at(expected, "distance_sum"),
                 1e-8);

    assert_starts_with(read_array("r.h5", "kmeans/size").values, value_at(expected, "sizes"));
    assert_close(sum_of(read_array("r.h5", "kmeans/iter")), number_at(expected, "iter"), 0);
    assert_close(sum_of(read_array("r.h5", "kmeans/tot_withinss")),
                 number_at(expected, "tot_withinss"), 1e-8);
}

static void sparse_10x_counts(void **state) {
    assert_like_r(require_device(state), "10x/v3_chr21", "10x/v3_chr21/matrix.mtx.gz",
                  "--transpose", 12 * 23866 + 8 * (1107 + 1));
}

static void dense_worm_neurons(void **state) {
    assert_like_r(require_device(state), "real/worm_neuron_2100.h5", "real/worm_neuron_2100.h5",
                  "--dataset /X", 8 * 2100 * 13488);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST_ON_BOTH_DEVICES(sparse_10x_counts),
        TEST_ON_BOTH_DEVICES(dense_worm_neurons),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
