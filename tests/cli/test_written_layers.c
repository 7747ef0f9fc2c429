/* The counts and the expression in each output, against direct loops. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "support/cli/fixtures.h"
#include "support/cli/results.h"

enum {
    DROPPED_ROWS = 7, /* the first ones */
    DROPPED_COLUMNS = 2,
};

typedef struct {
    const double *counts;
    int rows;
    int columns;
} study;

static study write_study(int rows, int columns) {
    const study made = {planted_counts(rows, columns), rows, columns};
    write_sparse("x.mtx", made.counts, rows, columns);
    run("convert x.mtx -o x.h5ad --device cpu");
    return made;
}

/* The rows go after pca, so the layers are not final until then. */
static const char *chain_on(const char *input, study made, const char *flags) {
    return text_of("subset %s --columns %d-%d then normalize --scale-factor 100 --log1p then hvg "
                   "--features 10 then pca --components 2 then subset --rows %d-%d --device "
                   "$DEVICE --threads 3 %s",
                   input, DROPPED_COLUMNS + 1, made.columns, DROPPED_ROWS + 1, made.rows, flags);
}

static void assert_layer(const char *path, const char *group, study made, bool is_expression) {
    const stored_array values = read_array(path, text_of("%s/data", group));
    const stored_array indices = read_array(path, text_of("%s/indices", group));
    const stored_array offsets = read_array(path, text_of("%s/indptr", group));
    assert_int_equal(offsets.length, made.rows - DROPPED_ROWS + 1);
    int64_t at = 0;
    for (int64_t row = DROPPED_ROWS; row < made.rows; row++) {
        const double *counts = made.counts + row * made.columns + DROPPED_COLUMNS;
        double sum = 0;
        for (int column = 0; column < made.columns - DROPPED_COLUMNS; column++)
            sum += counts[column];
        assert_true(offsets.values[row - DROPPED_ROWS] == (double)at);
        for (int column = 0; column < made.columns - DROPPED_COLUMNS; column++) {
            const double wanted =
                is_expression ? log1p(counts[column] * 100 / sum) : counts[column];
            if (wanted == 0)
                continue;
            if (at == values.length || indices.values[at] != column ||
                !(fabs(values.values[at] - wanted) <= 1e-14 * wanted))
                fail_msg("%s of %s differs at entry %ld", group, path, (long)at);
            at++;
        }
    }
    assert_int_equal(at, values.length);
}

static bool has(const char *path, const char *dataset) {
    return strstr(text_of(" %s", list_datasets(path)), text_of(" %s ", dataset)) != NULL;
}

static void matrices_chooses_them(void **state) {
    require_device(state);
    const study made = write_study(COUNTS_ROWS, COUNTS_COLUMNS);
    static const char *const choices[] = {"none", "counts", "expression", "counts,expression"};
    for (int choice = 0; choice < (int)COUNT_OF(choices); choice++) {
        const bool has_counts = choice & 1;
        const bool has_expression = choice & 2;
        run(chain_on("x.mtx", made, text_of("--matrices %s -o r.h5 -o r.h5ad", choices[choice])));
        assert_int_equal(has("r.h5", "_layers/counts/data"), has_counts);
        assert_int_equal(has("r.h5", "_layers/expression/data"), has_expression);
        assert_int_equal(has("r.h5ad", "X/data"), has_counts || has_expression);
        assert_int_equal(has("r.h5ad", "layers/counts/data"), has_counts && has_expression);
        assert_true(has("r.h5ad", "obsm/X_pca"));
        if (has_counts)
            assert_layer("r.h5", "_layers/counts", made, false);
        if (has_expression)
            assert_layer("r.h5", "_layers/expression", made, true);
        if (has_counts || has_expression)
            assert_layer("r.h5ad", "X", made, has_expression);
        run("verify r.h5 --device $DEVICE");
        run("verify r.h5ad --device $DEVICE");
    }
    assert_layer("r.h5ad", "layers/counts", made, false);
    assert_refused(2, "normalize x.mtx --matrices counts -o r.tsv", "--matrices chooses");
}

static void a_result_with_layers_needs_no_input(void **state) {
    require_device(state);
    const study made = write_study(COUNTS_ROWS, COUNTS_COLUMNS);
    run("subset x.h5ad --columns 3-24 then normalize --scale-factor 100 --log1p then pca "
        "--device $DEVICE --matrices counts,expression -o both.h5");
    run("knn both.h5 --device $DEVICE --matrices counts -o counts.h5");
    assert_int_equal(shell("rm x.h5ad").status, 0);
    const char *rows = text_of("--rows %d-%d --device $DEVICE", DROPPED_ROWS + 1, made.rows);
    assert_contains(run(text_of("subset both.h5 %s -o r.h5ad", rows)).err, "x.h5ad is missing");
    assert_layer("r.h5ad", "X", made, true);
    assert_layer("r.h5ad", "layers/counts", made, false);
    run("verify r.h5ad --device $DEVICE");
    run(text_of("subset counts.h5 %s then convert --use counts -o r.h5", rows));
    assert_layer("r.h5", "matrix", made, false);
    run("verify r.h5 --device $DEVICE");
    assert_refused(1, "convert counts.h5 --use expression -o e.h5", "x.h5ad is missing");
}

/* The stored counts lack a gene that was part of the rows' sums. */
static void no_stage_is_replayed_on_a_stored_layer(void **state) {
    require_device(state);
    write_counts();
    const char *chain = "normalize counts.mtx then subset --columns 2-24 then pca --device $DEVICE";
    run(text_of("%s -o plain.h5", chain));
    run(text_of("%s --matrices counts -o stored.h5", chain));
    run("convert plain.h5 --device $DEVICE -o plain.h5ad");
    run("convert stored.h5 --device $DEVICE -o stored.h5ad");
    static const char *const parts[] = {"X/data", "layers/counts/data"};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        const stored_array plain = read_array("plain.h5ad", parts[i]);
        assert_memory_equal(read_array("stored.h5ad", parts[i]).bytes, plain.bytes, plain.size);
    }
}

/* Large enough for the compact form, or under the limit for blocks that come from the file. */
static void large_ones_are_written_in_blocks(void **state) {
    require_device(state);
    const study made = write_study(11000, 800);
    assert_contains(run(chain_on("x.h5ad", made, "-o r.h5 -o r.h5ad")).err, "in compact form");
    assert_layer("r.h5ad", "X", made, true);
    assert_layer("r.h5ad", "layers/counts", made, false);
    const double stored = (double)read_array("r.h5ad", "X/data").length;
    assert_true(strtod(shell("stat -c %s r.h5ad").out, NULL) < 21 * stored); /* shared indices */

    run(chain_on("x.h5ad", made, "--memory-limit 25M --compress -o small.h5ad -o small.zarr"));
    assert_layer("small.h5ad", "X", made, true);
    run("convert small.zarr --dataset layers/counts --device cpu -o counts.h5");
    assert_layer("counts.h5", "matrix", made, false);

    run("convert x.h5ad --device $DEVICE --compress -o gzip.h5ad -o x.zarr");
    static const char *const inputs[] = {"gzip.h5ad", "x.zarr"};
    for (size_t i = 0; i < COUNT_OF(inputs); i++) {
        assert_contains(run(chain_on(inputs[i], made, "-o again.h5")).err, "in compact form");
        assert_same_datasets("again.h5", "r.h5");
    }
}

static void a_zarr_store_serves_as_a_result(void **state) {
    require_device(state);
    write_counts();
    run("normalize counts.mtx --log1p then pca --components 3 then kmeans --centers 3 --device "
        "$DEVICE -o r.h5 -o r.zarr");
    run("verify r.zarr --device $DEVICE");
    assert_contains(run("provenance r.zarr").out, "kmeans");
    run("report r.zarr -o r.html");
    assert_contains(read_text("r.html"), "kmeans");
    static const char *const models[] = {"r.h5", "r.zarr"};
    for (size_t i = 0; i < COUNT_OF(models); i++)
        run(text_of("predict counts.mtx --model %s then knn --reference %s -k 3 --device $DEVICE "
                    "-o %s.tsv",
                    models[i], models[i], models[i]));
    assert_string_equal(read_text("r.zarr.tsv"), read_text("r.h5.tsv"));
}

/* The new rows are fewer than the input's, so their numbers alone would pass for some of those. */
static void counts_of_replaced_rows_are_refused(void **state) {
    (void)state;
    write_study(40, 12);
    static const char *const replacers[] = {
        "transpose", "reduce --margin columns",
        "kmeans --centers 3 then aggregate --by kmeans --use expression"};
    for (size_t i = 0; i < COUNT_OF(replacers); i++) {
        run(text_of("normalize x.mtx then %s -o r.h5 --device cpu", replacers[i]));
        assert_refused(1, "convert r.h5 --use counts -o c.mtx --device cpu", "replaced the rows");
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST_ON_BOTH_DEVICES(matrices_chooses_them),
        TEST_ON_BOTH_DEVICES(a_result_with_layers_needs_no_input),
        TEST_ON_BOTH_DEVICES(no_stage_is_replayed_on_a_stored_layer),
        TEST_ON_BOTH_DEVICES(large_ones_are_written_in_blocks),
        TEST_ON_BOTH_DEVICES(a_zarr_store_serves_as_a_result),
        TEST(counts_of_replaced_rows_are_refused),
    };
    return RUN_TESTS(tests);
}
