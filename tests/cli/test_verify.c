/* What verify says of results that are sound, damaged, moved or made elsewhere. */
#include <hdf5.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "fixtures.h"
#include "results.h"

#define CHAIN                                                                                      \
    "normalize x.h5ad --log1p then pca --components 4 then knn -k 3 then kmeans --centers 3 "      \
    "--keep-matrix"

static void make_result(void) {
    write_anndata("x.h5ad", planted_counts(30, 12), 30, 12);
    run(CHAIN " --device $DEVICE -o r.h5");
    assert_int_equal(shell("cp r.h5 ../sound.h5").status, 0);
}

static void restore_result(void) {
    assert_int_equal(shell("cp ../sound.h5 r.h5").status, 0);
}

/* With `words` in its error line, or passing if that is NULL. It must leave every file alone. */
static json_t *verify(const char *arguments, const char *words) {
    const char *listing = "find . -printf '%p %s %T@\\n' | sort";
    const char *before = shell(listing).out;
    const outcome result =
        shell(text_of("timeout 60 cudaverse verify %s --json --quiet", arguments));
    if (result.status != (words ? 1 : 0) || (words && !strstr(result.err, words)))
        fail_msg("verify %s: exit %d\n%s%s", arguments, result.status, result.out, result.err);
    assert_string_equal(shell(listing).out, before);
    json_t *report = parse_json(result.out);
    assert_json(report, "verified", words ? "false" : "true");
    return report;
}

static hid_t open_result(void) {
    return H5Fopen("r.h5", H5F_ACC_RDWR, H5P_DEFAULT);
}

/* With H5I_INVALID_HID for a type, the values are as the file stores them. */
static void overwrite(const char *path, hid_t type, const void *values) {
    hid_t file = open_result();
    hid_t dataset = H5Dopen2(file, path, H5P_DEFAULT);
    hid_t stored = H5Dget_type(dataset);
    assert_true(
        H5Dwrite(dataset, type < 0 ? stored : type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0);
    H5Tclose(stored);
    H5Dclose(dataset);
    H5Fclose(file);
}

static void overwrite_attribute(const char *name, const void *value) {
    hid_t file = open_result();
    hid_t attribute = H5Aopen(file, name, H5P_DEFAULT);
    hid_t type = H5Aget_type(attribute);
    assert_true(H5Awrite(attribute, type, value) >= 0);
    H5Tclose(type);
    H5Aclose(attribute);
    H5Fclose(file);
}

static const char *checksum_of(const void *bytes, size_t size) {
    return text_of("%016" PRIx64, (uint64_t)XXH3_64bits(bytes, size));
}

static json_t *stored_provenance(void) {
    return parse_json(read_array("r.h5", "provenance").bytes);
}

static void store_provenance(const json_t *provenance) {
    char *text = json_dumps(provenance, 0);
    const char *checksum = checksum_of(text, strlen(text));
    overwrite("provenance", H5I_INVALID_HID, (const void *)&text);
    overwrite_attribute("provenance_checksum", (const void *)&checksum);
    free(text);
}

/* As if another device had computed these values: the file stays consistent. */
static void store_as_computed(const char *path, const double *values) {
    overwrite(path, H5T_NATIVE_DOUBLE, values);
    const stored_array array = read_array("r.h5", path);
    json_t *provenance = stored_provenance();
    json_object_set_new(value_at(provenance, "datasets"), path,
                        json_string(checksum_of(array.bytes, array.size)));
    store_provenance(provenance);
}

static void a_sound_result_recomputes(void **state) {
    const bool on_cuda = require_device(state);
    make_result();
    json_t *report = verify("r.h5", NULL);
    assert_json(report, "inputs/0/status", "'same'");
    assert_string_equal(text_at(report, "device"), *state);
    for (int stage = 0; stage < 4; stage++)
        assert_json(report, text_of("stages/%d/status", stage), "'identical'");
    assert_contains(run("verify r.h5").out, "stage  identical  kmeans\n");
    if (on_cuda)
        assert_json(verify("r.h5 --device cpu", NULL), "device", "'cpu'");
}

static void one_altered_bit_in_any_dataset_is_named(void **state) {
    (void)state;
    make_result();
    char *rest = text_of("%s", list_datasets("r.h5"));
    for (char *name = strsep(&rest, " "); *name; name = strsep(&rest, " ")) {
        if (strcmp(name, "provenance") == 0)
            continue;
        stored_array array = read_array("r.h5", name);
        if (!array.values)
            array.bytes = scratch_memory(array.size);
        array.bytes[0] ^= 1;
        overwrite(name, H5I_INVALID_HID, array.bytes);
        assert_json(verify("r.h5", text_of("/%s has altered values", name)), "integrity/altered",
                    text_of("['/%s']", name));
        restore_result();
    }
}

static void altered_structure_is_named(void **state) {
    (void)state;
    make_result();
    hid_t file = open_result();
    H5Lmove(file, "pca/sdev", file, "pca/spread", H5P_DEFAULT, H5P_DEFAULT);
    H5Adelete_by_name(file, "knn/index", "is_index", H5P_DEFAULT);
    H5Fclose(file);
    overwrite_attribute("index_base", &(int32_t){0});
    json_t *report = verify("r.h5", "/pca/sdev is missing");
    assert_json(report, "integrity/altered", "['/', '/knn/index']");
    assert_json(report, "integrity/added", "['/pca/spread']");

    restore_result();
    const char *text = read_array("r.h5", "provenance").bytes;
    overwrite("provenance", H5I_INVALID_HID, (const void *)&text);
    assert_json(verify("r.h5", "/provenance has been altered"), "recomputed", "false");
    assert_refused(1, "verify x.h5ad", "not a cudaverse result");
}

static void carried_groups_are_covered(void **state) {
    (void)state;
    write_counts();
    run("pca counts.mtx --components 3 --device cpu -o a.h5");
    run("knn a.h5 --device cpu --index-base 0 -o r.h5");
    assert_json(verify("r.h5", NULL), "others/0/status", "'identical'");
    overwrite("pca/sdev", H5T_NATIVE_DOUBLE, (double[]){3, 2, 1});
    verify("r.h5", "/pca/sdev has altered values");
}

static void inputs_are_found_after_a_move_and_compared(void **state) {
    (void)state;
    write_counts();
    assert_int_equal(
        shell("mkdir -p a/data a/out && mv counts.mtx a/data && cd a && seq 90 >ids && "
              "cudaverse pca data/counts.mtx --row-names ids --device cpu -o out/r.h5")
            .status,
        0);
    verify("a/out/r.h5", NULL);
    shell("mv a b");
    assert_contains(text_at(verify("b/out/r.h5", NULL), "inputs/0/found"), "/b/data/counts.mtx");
    shell("seq 2 91 >b/ids");
    verify("b/out/r.h5", "/b/ids has changed");
    shell("seq 90 >b/ids; echo '%' >>b/data/counts.mtx");
    assert_json(verify("b/out/r.h5", "counts.mtx has changed"), "inputs/0/status", "'changed'");
    shell("rm b/data/counts.mtx");
    assert_json(verify("b/out/r.h5", "data/counts.mtx is missing"), "intact", "true");
    shell("mkfifo b/data/counts.mtx");
    assert_json(verify("b/out/r.h5", "cannot be read again"), "inputs/0/status", "'stream'");
}

static void standard_input_is_never_read(void **state) {
    (void)state;
    write_counts();
    run("pca - --device cpu -o r.h5 <counts.mtx");
    assert_json(verify("r.h5 <counts.mtx", "standard input"), "inputs/0/status", "'stream'");
}

static void the_recorded_command_writes_nothing(void **state) {
    (void)state;
    make_result();
    json_t *provenance = stored_provenance();
    json_array_extend(
        value_at(provenance, "command"),
        parse_json(
            "[\"-o\", \"x.h5ad\", \"-o\", \"d/\", \"-o\", \"-\", \"--provenance\", \"p.json\"]"));
    store_provenance(provenance);
    verify("r.h5", NULL);
    json_array_extend(value_at(provenance, "command"),
                      parse_json("[\"then\", \"knn\", \"-k\", \"99\", \"--name\", \"far\"]"));
    store_provenance(provenance);
    verify("r.h5", "cannot be recomputed");
    static const char *const commands[] = {"[\"c\", \"verify\", \"r.h5\"]", "[\"c\", \"--help\"]",
                                           "[]", "[\"c\", 7]", "[\"sh\", \"-c\", \"touch made\"]"};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        json_object_set(provenance, "command", parse_json(commands[i]));
        store_provenance(provenance);
        verify("r.h5", "recorded command cannot be run");
    }
}

static void another_devices_values_are_judged_by_tolerance(void **state) {
    (void)state;
    make_result();
    double *scores = read_array("r.h5", "pca/x").values;
    scores[5] += 1e-11;
    store_as_computed("pca/x", scores);
    json_t *report = verify("r.h5", NULL);
    assert_json(report, "stages/1/status", "'agrees'");
    assert_json(report, "stages/2/status", "'identical'");
    assert_close(number_at(report, "stages/1/datasets/0/largest_error") * 1e11, 1, 1e-3);
    scores[5] += 1e-6;
    store_as_computed("pca/x", scores);
    assert_json(verify("r.h5", "recomputing pca, /pca/x is off by 1e-06"), "intact", "true");

    restore_result();
    double *index = read_array("r.h5", "knn/index").values;
    index[2] = 2; /* a row of another group */
    store_as_computed("knn/index", index);
    verify("r.h5", "/knn/index differs in 1 of its values");
}

static void turn_columns(const char *path, int first) {
    const stored_array array = read_array("r.h5", path);
    for (int64_t row = 0; row < array.shape[0]; row++) {
        double *pair = array.values + row * array.shape[1] + first;
        const double turned = 0.6 * pair[0] + 0.8 * pair[1];
        pair[1] = 0.6 * pair[1] - 0.8 * pair[0];
        pair[0] = turned;
    }
    store_as_computed(path, array.values);
}

static void ties_may_be_broken_another_way(void **state) {
    (void)state;
    /* Equal spread along the first two axes, so each point there has two neighbours at one
     * distance. */
    write_dense("x.h5", "X", (double[]){2, 0, 0, -2, 0, 0, 0, 2, 0, 0, -2, 0, 0, 0, 1, 0, 0, -1}, 6,
                3);
    run("knn x.h5 -k 3 then pca --components 3 --device cpu -o r.h5");
    turn_columns("pca/x", 0);
    turn_columns("pca/rotation", 0);
    double *distance = read_array("r.h5", "knn/distance").values;
    double *index = read_array("r.h5", "knn/index").values;
    assert_true(index[0] == 5 && index[1] == 6);
    distance[0] = nextafter(distance[0], 0);
    index[0] = 6;
    index[1] = 5;
    store_as_computed("knn/distance", distance);
    store_as_computed("knn/index", index);
    json_t *report = verify("r.h5", NULL);
    assert_contains(text_at(report, "stages/0/remark"), "among ties");
    assert_contains(text_at(report, "stages/1/remark"), "among ties");
    turn_columns("pca/x", 1);
    turn_columns("pca/rotation", 1);
    verify("r.h5", "recomputing pca");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST_ON_BOTH_DEVICES(a_sound_result_recomputes),
        TEST(one_altered_bit_in_any_dataset_is_named),
        TEST(altered_structure_is_named),
        TEST(carried_groups_are_covered),
        TEST(inputs_are_found_after_a_move_and_compared),
        TEST(standard_input_is_never_read),
        TEST(the_recorded_command_writes_nothing),
        TEST(another_devices_values_are_judged_by_tolerance),
        TEST(ties_may_be_broken_another_way),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
