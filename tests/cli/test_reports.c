/* The provenance, and the commands that describe a file or the machine. */
#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

#include "support/cli/fixtures.h"
#include "support/cli/results.h"

static const char *checksum_of(const void *bytes, size_t size) {
    return text_of("%016" PRIx64, (uint64_t)XXH3_64bits(bytes, size));
}

static void provenance_describes_the_run(void **state) {
    bool on_cuda = require_device(state);
    const char *device = *state;
    write_counts();
    run("normalize counts.mtx --log1p then knn --metric cosine --device $DEVICE --threads 2 -o "
        "r.h5");
    json_t *root = read_provenance("r.h5");
    assert_true(json_equal(root, parse_json(read_array("r.h5", "provenance").bytes)));
    assert_json(root, "schema", "'cudaverse-provenance/1'");
    assert_json(root, "version", "'" CV_VERSION "'");
    assert_json(root, "command/2", "'counts.mtx'");
    assert_int_equal(json_array_size(value_at(root, "command")), 14);
    assert_int_equal(strlen(text_at(root, "started")), strlen("2000-01-01T00:00:00Z"));
    assert_string_equal(text_of("%s\n", text_at(root, "host")), shell("uname -n").out);
    assert_int_equal(json_is_object(value_at(root, "gpu")), on_cuda);
    assert_string_equal(text_at(root, "compute_device"), device);
    assert_json(root, "threads", "2");
    assert_true(number_at(root, "seconds") >= number_at(root, "read_seconds"));
    assert_true(number_at(root, "write_seconds") > 0);
    assert_int_equal(number_at(root, "startup_seconds") > 0, on_cuda);
    assert_int_equal(number_at(root, "peak_device_bytes") > 0, on_cuda);
    assert_true(number_at(root, "peak_host_bytes") > 1e6);

    const char *input = read_text("counts.mtx");
    assert_json(root, "inputs/0/path", "'counts.mtx'");
    assert_json(root, "inputs/0/format", "'matrix-market'");
    assert_json(root, "inputs/0/shape", "[90, 24]");
    assert_int_equal(number_at(root, "inputs/0/bytes"), strlen(input));
    assert_string_equal(text_at(root, "inputs/0/checksum"), checksum_of(input, strlen(input)));

    assert_json(root, "stages/0/parameters",
                "{'margin': 'rows', 'scale_factor': 1, 'log1p': true, 'method': 'total'}");
    assert_string_equal(text_at(root, "stages/0/output_device"), device);
    json_t *knn = value_at(root, "stages/1");
    assert_json(knn, "stage", "'knn'");
    assert_json(knn, "parameters",
                "{'k': 15, 'metric': 'cosine', 'reference': null, 'transfer': null, 'recall': 1}");
    assert_string_equal(text_at(knn, "requested_device"), device);
    assert_string_equal(text_at(knn, "device"), device);
    assert_string_equal(text_at(knn, "selection_reason"), text_of("explicit_%s", device));
    assert_json(knn, "fallback", "false");
    assert_true(*text_at(knn, "backend") && json_is_object(value_at(knn, "details")));
    assert_true(number_at(knn, "seconds") + number_at(knn, "transfer_seconds") <=
                number_at(root, "seconds"));

    stored_array index = read_array("r.h5", "knn/index");
    stored_array distance = read_array("r.h5", "knn/distance");
    char *both = scratch_memory(index.size + distance.size);
    memcpy(mempcpy(both, index.bytes, index.size), distance.bytes, distance.size);
    assert_string_equal(text_at(knn, "checksum"), checksum_of(both, index.size + distance.size));
}

static void matrix_checksums_follow_the_values(void **state) {
    require_device(state);
    write_counts();
    run("convert counts.mtx then normalize then convert --device $DEVICE -o r.h5");
    run("convert counts.mtx --device cpu -o cpu.h5");
    json_t *root = read_provenance("r.h5");
    const char *counts = text_at(root, "stages/0/checksum");
    assert_string_equal(counts, text_at(read_provenance("cpu.h5"), "stages/0/checksum"));
    assert_string_not_equal(counts, text_at(root, "stages/1/checksum"));
    assert_string_equal(text_at(root, "stages/1/checksum"), text_at(root, "stages/2/checksum"));
}

static void auto_says_why_it_took_the_cpu(void **state) {
    (void)state;
    write_counts();
    outcome result = shell("CUDA_VISIBLE_DEVICES=-1 cudaverse pca counts.mtx -o r.h5");
    assert_int_equal(result.status, 0);
    assert_contains(result.err, "using the CPU, because ");
    json_t *stage = value_at(read_provenance("r.h5"), "stages/0");
    assert_json(stage, "requested_device", "'auto'");
    assert_json(stage, "device", "'cpu'");
    assert_json(stage, "fallback", "true");
    assert_contains("unsupported_platform driver_unavailable", text_at(stage, "selection_reason"));
}

static void earlier_provenance_nests_under_its_input(void **state) {
    (void)state;
    write_counts();
    write_dense("start.h5", "centers", (double[]){0, 0, 0, 9, 9, 9}, 2, 3);
    run("pca counts.mtx --components 3 --device cpu -o a.h5");
    run("kmeans a.h5 --centers-file start.h5 --device cpu -o b.h5 --provenance b.json");
    assert_string_equal(list_files(), "a.h5 a.h5.provenance.json b.h5 b.json counts.mtx start.h5 ");
    json_t *root = parse_json(read_text("b.json"));
    assert_true(json_equal(value_at(root, "inputs/0/provenance"), read_provenance("a.h5")));
    assert_json(root, "inputs/1/role", "'--centers-file'");
    assert_json(root, "inputs/1/shape", "[2, 3]");
    assert_json(root, "stages/0/parameters/centers", "null");
    assert_json(root, "stages/0/parameters/tolerance", "1e-6");

    assert_true(json_equal(parse_json(run("provenance b.h5 --json").out), root));
    const char *table = run("provenance b.h5").out;
    assert_contains(table, "components=3");
    assert_contains(strstr(table, "components=3"), text_at(root, "stages/0/checksum"));
}

static void any_file_name_stays_valid_text(void **state) {
    (void)state;
    write_sparse("a \"b\" \xff\xc3\xa9\xe2\x82\n\033%s", planted_counts(6, 3), 6, 3);
    outcome result = run("pca a* --device cpu -o r.h5");
    assert_null(strchr(result.err, '\033'));
    assert_string_equal(text_at(read_provenance("r.h5"), "inputs/0/path"),
                        "a \"b\" \uFFFD\u00E9\uFFFD\uFFFD\n\033%s");
    assert_null(strchr(run("provenance r.h5").out, '\033'));
}

static void info_shows_the_file_as_understood(void **state) {
    (void)state;
    write_anndata("x.h5ad", (double[]){1.5, 0, 3, 0, -2, 2}, 2, 3);
    json_t *info = parse_json(run("info x.h5ad --transpose --json").out);
    assert_json(info, "format", "'h5ad'");
    assert_json(info, "observations", "3");
    assert_json(info, "features", "2");
    assert_json(info, "nonzeros", "4");
    assert_json(info, "sum", "4.5");
    assert_json(info, "first_features", "['cell1', 'cell2']");
    assert_contains(run("info x.h5ad").out, "gene1, gene2, gene3\n");

    write_dense("two.h5", "first", planted_counts(6, 3), 6, 3);
    write_dense("two.h5", "second", planted_counts(9, 3), 9, 3);
    info = parse_json(run("info two.h5 --dataset second --json").out);
    assert_json(info, "observations", "9");
    assert_contains(text_at(info, "other_datasets/0"), "first");
}

static void diagnostics_report_a_working_device(void **state) {
    bool on_cuda = require_device(state);
    json_t *machine = parse_json(run("diagnostics --json --device $DEVICE").out);
    assert_string_equal(text_at(machine, "status"), on_cuda ? "cuda_ready" : "cpu_only");
    assert_string_equal(text_at(machine, text_of("self_test/%s", (char *)*state)), "passed");
    assert_int_equal(json_array_size(value_at(machine, "libraries")), on_cuda ? 3 : 0);
    assert_json(machine, "next_steps", "[]");
}

static void diagnostics_explain_a_missing_gpu(void **state) {
    (void)state;
    outcome optional = shell("CUDA_VISIBLE_DEVICES=-1 cudaverse diagnostics");
    assert_int_equal(optional.status, 0);
    assert_contains(optional.out, "cpu_only");
    outcome required = shell("CUDA_VISIBLE_DEVICES=-1 cudaverse diagnostics --json --device cuda");
    assert_int_equal(required.status, 3);
    json_t *machine = parse_json(required.out);
    assert_contains(text_at(machine, "summary"), text_at(machine, "detection_error"));
    assert_contains(required.err, text_at(machine, "next_steps/0"));
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST_ON_BOTH_DEVICES(provenance_describes_the_run),
        TEST_ON_BOTH_DEVICES(matrix_checksums_follow_the_values),
        TEST(auto_says_why_it_took_the_cpu),
        TEST(earlier_provenance_nests_under_its_input),
        TEST(any_file_name_stays_valid_text),
        TEST(info_shows_the_file_as_understood),
        TEST_ON_BOTH_DEVICES(diagnostics_report_a_working_device),
        TEST(diagnostics_explain_a_missing_gpu),
    };
    return RUN_TESTS(tests);
}
