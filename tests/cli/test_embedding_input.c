/* Float16 input and shards of .npy give the bytes of one float32 file, in less memory. */
#include <math.h>
#include <stdio.h>

#include "support/cli/results.h"

enum {
    COLUMNS = 48,
    SHARDS = 3,
};

static uint64_t scatter(int64_t row, int64_t column) {
    const uint64_t bits = (uint64_t)(row * COLUMNS + column + 1) * UINT64_C(0x9e3779b97f4a7c15);
    return (bits ^ bits >> 29) * UINT64_C(0xbf58476d1ce4e5b9) >> 32;
}

/* Positive, from 1/8 to 8, and in five groups. */
static uint16_t half_at(int64_t row, int64_t column) {
    return (uint16_t)(0x3000 + scatter(row % 5, column) % 0x1400 +
                      scatter(row + 5, column) % 0x400);
}

/* `size` is 2 for float16, or 4 for the same values as float32. */
static void write_rows(const char *path, int size, int first, int rows) {
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    fprintf(file, "\x93NUMPY%c%c%c%c%-117s\n", 1, 0, 118, 0,
            text_of("{'descr': '=f%d', 'fortran_order': False, 'shape': (%d, %d), }", size, rows,
                    COLUMNS));
    for (int64_t at = 0; at < (int64_t)rows * COLUMNS; at++) {
        const uint16_t half = half_at(first + at / COLUMNS, at % COLUMNS);
        const float single = ldexpf((float)(1024 + half % 1024), half / 1024 - 25);
        fwrite(size == 2 ? (const void *)&half : &single, size, 1, file);
    }
    assert_int_equal(fclose(file), 0);
}

/* half.npy, single.npy, and the former in unequal shards. A GPU's libraries take a few megabytes of
 * their own, so its inputs are larger. Returns the rows. */
static int write_inputs(void **state) {
    const int rows = require_device(state) ? 160001 : 4001;
    const int starts[SHARDS + 1] = {0, rows / 3, rows / 3 + 1, rows};
    write_rows("half.npy", 2, 0, rows);
    write_rows("single.npy", 4, 0, rows);
    for (int shard = 0; shard < SHARDS; shard++)
        write_rows(text_of("part-%d.npy", shard), 2, starts[shard],
                   starts[shard + 1] - starts[shard]);
    return rows;
}

static void assert_same_files(const char *path, const char *other) {
    assert_int_equal(shell(text_of("cmp %s %s", path, other)).status, 0);
}

static void every_stage_and_output_gets_the_float32_values(void **state) {
    write_inputs(state);
    static const char *const chains[][2] = {
        {"convert", ""},
        {"subset", "--rows 900-1000,1-50 --columns 9-20,2"},
        {"knn", "-k 4 then pca --components 3"},
        {"knn", "-k 4 --metric cosine then normalize --log1p then qc"},
        {"kmeans", "--centers 5 then hvg --features 9 --flavor pearson_residuals"},
        {"subset", "--rows 1-300 then knn then leiden then umap --epochs 5 then tsne --iterations "
                   "5 then diffmap"},
        {"subset", "--rows 1-300 then graph then louvain then diffmap --kernel knn --components 6"},
        {"knn", "-k 4 --metric dot then dedup --radius 3 --table dedup/group"},
        {"subset", "--rows 1-300 then knn --use counts then distance"},
    };
    for (size_t i = 0; i < COUNT_OF(chains); i++) {
        for (int is_half = 0; is_half < 2; is_half++) {
            const char *name = is_half ? "half" : "single";
            run(text_of("%s %s.npy %s --device $DEVICE -o %s.h5 -o %s.h5ad -o %s.tsv", chains[i][0],
                        name, chains[i][1], name, name, name));
        }
        assert_same_datasets("half.h5", "single.h5");
        assert_same_files("half.tsv", "single.tsv");
        const stored_array layers[] = {read_array("half.h5ad", "X"),
                                       read_array("single.h5ad", "X")};
        assert_int_equal(layers[0].size, layers[1].size);
        assert_memory_equal(layers[0].bytes, layers[1].bytes, layers[0].size);
        assert_string_equal(text_at(read_provenance("half.h5"), "stages/0/checksum"),
                            text_at(read_provenance("single.h5"), "stages/0/checksum"));
        run("verify half.h5 --device $DEVICE");
    }
}

static void a_reference_may_have_either_type(void **state) {
    write_inputs(state);
    write_rows("few2.npy", 2, 7, 200);
    write_rows("few4.npy", 4, 7, 200);
    run("knn few4.npy --reference single.npy --device $DEVICE -o expected.h5");
    static const char *const pairs[] = {"few2.npy --reference half.npy",
                                        "few4.npy --reference half.npy",
                                        "few2.npy --reference single.npy"};
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        run(text_of("knn %s --device $DEVICE -o r.h5", pairs[i]));
        assert_same_datasets("r.h5", "expected.h5");
    }
}

static void shards_take_two_bytes_a_value(void **state) {
    const double bytes = 2.0 * COLUMNS * write_inputs(state);
    run("merge part-*.npy --device $DEVICE -o r.npy");
    assert_true(number_at(read_provenance("r.npy"), "peak_device_bytes") < 1.5 * bytes);
    run("convert single.npy --device $DEVICE -o expected.npy");
    assert_same_files("r.npy", "expected.npy");
}

/* Promoting the matrix would count as a pass. */
static void stages_that_only_search_never_promote(void **state) {
    write_inputs(state);
    run("subset half.npy --rows 1-300 then knn then graph then leiden then louvain then umap "
        "--epochs 5 "
        "then tsne --iterations 5 then diffmap --device $DEVICE -o r.h5");
    json_t *record = read_provenance("r.h5");
    for (size_t stage = 0; stage < json_array_size(value_at(record, "stages")); stage++)
        assert_true(number_at(record, text_of("stages/%zu/passes", stage)) == 0);
}

static void shards_beyond_the_limit_give_the_bytes_of_one_file(void **state) {
    const int rows = write_inputs(state);
    const char *limit =
        text_of("--device $DEVICE --threads 2 --memory-limit %d", rows * COLUMNS * 7 / 4);
    static const char *const stages[][2] = {{"knn", "-k 3"},
                                            {"kmeans", "--centers 5 --max-iter 4"}};
    for (size_t i = 0; i < COUNT_OF(stages); i++) {
        run(text_of("%s single.npy %s --device $DEVICE -o whole.tsv", stages[i][0], stages[i][1]));
        run(text_of("merge part-*.npy then %s %s %s -o r.tsv", stages[i][0], stages[i][1], limit));
        assert_same_files("r.tsv", "whole.tsv");
        assert_true(number_at(read_provenance("r.tsv"), "stages/1/passes") > 0);
        run(text_of("%s half.npy %s %s -o r.tsv", stages[i][0], stages[i][1], limit));
        assert_same_files("r.tsv", "whole.tsv");
    }
}

static void shards_of_two_types_take_the_wider(void **state) {
    const int rows = write_inputs(state);
    write_rows("part-1.npy", 4, rows / 3, 1);
    run("merge part-*.npy --device $DEVICE -o r.npy");
    run("convert single.npy --device $DEVICE -o expected.npy");
    assert_same_files("r.npy", "expected.npy");
}

static void a_file_that_stays_on_disk_is_checked_as_it_is_read(void **state) {
    write_inputs(state);
    assert_contains(run("convert half.npy --device cpu --memory-limit 100K -o r.h5").err,
                    "stays on disk");
    FILE *file = fopen("half.npy", "r+b");
    assert_non_null(file);
    assert_int_equal(fseek(file, 128 + 2 * (3000 * COLUMNS + 4), SEEK_SET), 0);
    fwrite(&(uint16_t){0x7e00}, 2, 1, file);
    assert_int_equal(fclose(file), 0);
    assert_refused(1, "convert half.npy --device cpu -o s.h5", "row 3001, column 5 is NaN");
    assert_refused(1, "convert half.npy --device cpu --memory-limit 100K -o s.h5",
                   "row 3001, column 5 is NaN");
    assert_refused(1, "merge part-0.npy half.npy --device cpu -o s.h5",
                   "half.npy: row 3001, column 5 is NaN");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST_ON_BOTH_DEVICES(every_stage_and_output_gets_the_float32_values),
        TEST_ON_BOTH_DEVICES(a_reference_may_have_either_type),
        TEST_ON_BOTH_DEVICES(shards_take_two_bytes_a_value),
        TEST_ON_BOTH_DEVICES(stages_that_only_search_never_promote),
        TEST_ON_BOTH_DEVICES(shards_beyond_the_limit_give_the_bytes_of_one_file),
        TEST(shards_of_two_types_take_the_wider),
        TEST(a_file_that_stays_on_disk_is_checked_as_it_is_read),
    };
    return RUN_TESTS(tests);
}
