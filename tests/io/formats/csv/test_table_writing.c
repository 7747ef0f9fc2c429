/* The text forms: small tables to the letter, and seeded ones read back. */
#include <fcntl.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/random.h"
#include "io/write.h"
#include "support/io/fixtures.h"

static char name_text[] = "a\0=b\0c,\"d\"\0e\nf";
static int64_t name_offsets[] = {0, 2, 5, 11};
static const cv_labels named = {.names = {4, name_offsets, name_text}};
static const cv_labels nameless;

static const cv_named_output *output_named(const char *path) {
    static cv_named_output output;
    assert_int_equal(cv_name_output(path, &output, &(cv_error){0}), CV_OK);
    return &output;
}

static void write_to(const char *path, const cv_dataset *dataset, const char *table,
                     const char *ending) {
    cv_error error = {0};
    const int descriptor = creat(path, 0600);
    if (cv_write_output(output_named(ending), dataset, table,
                        (cv_destination){descriptor, .name = path}, &error))
        fail_msg("%s", error.message);
    close(descriptor);
}

static void assert_file(const char *path, const char *expected) {
    size_t size = 0;
    char *text = read_file(path, &size);
    assert_string_equal(text, expected);
    free(text);
}

static void assert_table(cv_dataset dataset, const char *table, const char *ending,
                         const char *expected) {
    write_to("table", &dataset, table, ending);
    assert_file("table", expected);
}

/* Two observations, and the arrays of a few kinds. It lasts until the next call. */
static cv_dataset small_dataset(const cv_labels *labels, const int32_t *subset, int base) {
    static double scores[] = {0.1, -2, 1e-7, 4};
    static double distances[] = {0.5, 1.5};
    static int32_t neighbours[2];
    static int32_t sizes[] = {7, 9};
    static cv_array arrays[5];
    cv_axis rows = cv_file_axis("observation", 2, labels);
    rows.subset = subset;
    const cv_axis ranks = cv_numbered_axis("rank", 1);
    neighbours[0] = 1 + base;
    neighbours[1] = base;
    const cv_array made[] = {
        {"pca/x", CV_FLOAT64, 2, {2, 2}, false, scores, .axes = {rows, cv_numbered_axis("PC", 2)}},
        {"knn/index", CV_INT32, 2, {2, 1}, true, neighbours, {rows, ranks}, .refers_to = rows},
        {"knn/distance", CV_FLOAT64, 2, {2, 1}, false, distances, .axes = {rows, ranks}},
        {"kmeans/size", CV_INT32, 1, {2}, false, sizes, .axes = {cv_numbered_axis("cluster", 2)}},
        {"kmeans/iter", CV_INT32, 0, .data = sizes},
    };
    memcpy(arrays, made, sizeof arrays);
    static const cv_output search[] = {{"index", .kind = CV_NEIGHBOURS},
                                       {"distance", .kind = CV_DISTANCES}};
    arrays[1].output = &search[0];
    arrays[2].output = &search[1];
    return (cv_dataset){
        .current.axes = {rows}, .results = {arrays, .count = LENGTH(arrays)}, .index_base = base};
}

static void rows_are_named_or_numbered_or_neither(void **state) {
    (void)state;
    const int32_t subset[] = {3, 2};
    assert_table(small_dataset(&nameless, NULL, 1), "pca/x", ".csv", "PC1,PC2\n0.1,-2\n1e-07,4\n");
    assert_table(small_dataset(&nameless, subset, 1), "pca/x", ".tsv",
                 "\tPC1\tPC2\n4\t0.1\t-2\n3\t1e-07\t4\n");
    assert_table(small_dataset(&nameless, subset, 0), "/pca/x", ".csv",
                 ",PC1,PC2\n3,0.1,-2\n2,1e-07,4\n");
    assert_table(small_dataset(&named, NULL, 1), "pca/x", ".csv",
                 ",PC1,PC2\na,0.1,-2\n'=b,1e-07,4\n");
    assert_table(small_dataset(&named, subset, 1), "pca/x", ".csv",
                 ",PC1,PC2\n\"e\nf\",0.1,-2\n\"c,\"\"d\"\"\",1e-07,4\n");
    assert_table(small_dataset(&named, subset, 1), "pca/x", ".mtx",
                 "%%MatrixMarket matrix array real general\n%row e\\nf\n%row c,\"d\"\n"
                 "%column PC1\n%column PC2\n2 2\n0.1\n1e-07\n-2\n4\n");
}

static void lists_and_scalars_are_one_column(void **state) {
    (void)state;
    assert_table(small_dataset(&named, NULL, 0), "kmeans/size", ".csv",
                 ",size\ncluster0,7\ncluster1,9\n");
    assert_table(small_dataset(&named, NULL, 1), "kmeans/iter", ".csv", "iter\n7\n");
    assert_table(small_dataset(&named, NULL, 1), "kmeans/iter", ".mtx",
                 "%%MatrixMarket matrix array integer general\n%column iter\n1 1\n7\n");
}

static void neighbours_take_the_long_form(void **state) {
    (void)state;
    assert_table(small_dataset(&named, NULL, 0), "knn", ".csv",
                 "query,rank,neighbour,distance\na,1,'=b,0.5\n'=b,1,a,1.5\n");
    assert_table(small_dataset(&nameless, NULL, 0), "knn", ".csv",
                 "query,rank,neighbour,distance\n0,1,1,0.5\n1,1,0,1.5\n");
    assert_table(small_dataset(&nameless, (const int32_t[]){4, 8}, 1), "knn", ".csv",
                 "query,rank,neighbour,distance\n5,1,9,0.5\n9,1,5,1.5\n");
    assert_table(small_dataset(&named, NULL, 1), "knn", ".mtx",
                 "%%MatrixMarket matrix array real general\n%column query\n%column rank\n"
                 "%column neighbour\n%column distance\n%query a\n%query =b\n%neighbour a\n"
                 "%neighbour =b\n2 4\n1\n2\n1\n1\n2\n1\n0.5\n1.5\n");
}

static void failures_name_their_cause(void **state) {
    (void)state;
    cv_dataset dataset = small_dataset(&named, NULL, 1);
    const cv_destination full = {open("/dev/full", O_WRONLY), .name = "out.csv"};
    cv_error error = {0};
    assert_int_equal(cv_write_output(output_named(".csv"), &dataset, "pca", full, &error),
                     CV_USAGE);
    assert_non_null(strstr(error.message, "'pca'; give --table one of pca/x, knn, knn/index,"));
    error = (cv_error){0};
    cv_write_output(output_named(".csv.gz"), &dataset, "pca/x", full, &error);
    assert_failed(&error, "out.csv: cannot be written (No space left on device)");
    close(full.descriptor);
}

static cv_status open_in_turn(void *folder, const char *name, cv_destination *destination,
                              cv_error *error) {
    int *descriptor = folder;
    if (*descriptor >= 0)
        close(*descriptor);
    *descriptor = creat(name, 0600);
    *destination = (cv_destination){*descriptor, .name = "a table"};
    return error->status;
}

static void every_table_gets_a_file(void **state) {
    (void)state;
    char symbol_text[] = "w\0x\0-y\0z";
    const cv_labels genes = {.names = named.names,
                             .symbols = {4, (int64_t[]){0, 2, 4, 7}, symbol_text},
                             .origins = (int32_t[]){10, 20, 30, 40}};
    cv_dataset dataset = small_dataset(&named, NULL, 1);
    dataset.features = cv_file_axis("feature", 2, &genes);
    dataset.features.subset = (const int32_t[]){0, 2};
    int descriptor = -1;
    assert_int_equal(
        cv_write_folder(output_named("/"), &dataset, open_in_turn, &descriptor, &(cv_error){0}), 0);
    close(descriptor);
    assert_file("features.tsv", "\tindex\tid\tsymbol\na\t11\ta\tw\n"
                                "\"c,\"\"d\"\"\"\t31\t\"c,\"\"d\"\"\"\t'-y\n");
    assert_file("observations.tsv", "\tindex\na\t1\n'=b\t2\n");
    assert_file("knn_index.tsv", "\trank1\na\t2\n'=b\t1\n");
    assert_file("kmeans_iter.tsv", "iter\n7\n");
    assert_int_equal(access("knn.tsv", R_OK) | access("pca_x.tsv", R_OK), 0);
}

/* Names from an alphabet of everything that a table treats specially. */
static cv_names random_names(uint64_t seed, int64_t count) {
    static const char *const letters[] = {"a", "1", ",", "\t", "\"", "\n", "\r", "'", "=",
                                          "-", "@", " ", "#",  ";",  "\\", "n",  "%", "\xC3\xA9"};
    cv_names names = {count, calloc(count, sizeof(int64_t)), calloc(count, 16)};
    for (int64_t i = 0; i < count; i++) {
        char *end = names.text + (names.offsets[i] = 16 * i);
        for (uint64_t j = 0; j <= cv_random(seed, i) % 4; j++)
            end = stpcpy(end, letters[cv_random(seed + 1, 4 * i + j) % LENGTH(letters)]);
    }
    return names;
}

static cv_matrix random_matrix(uint64_t seed, int64_t rows, int64_t columns, double *dense) {
    const bool sparse = seed % 2;
    cv_matrix matrix = {rows, columns, .type = seed % 3 ? CV_FLOAT64 : CV_FLOAT32,
                        .values = calloc(rows * columns, sizeof(double))};
    if (sparse) {
        matrix.row_offsets = calloc(rows + 1, sizeof(int64_t));
        matrix.column_indices = calloc(rows * columns, sizeof(int32_t));
    }
    for (int64_t cell = 0; cell < rows * columns; cell++) {
        if (!sparse || (cell / columns % 5 != 1 && cv_random(seed, cell) % 3)) {
            cv_store(matrix.values, matrix.type, matrix.stored,
                     ldexp(cv_uniform(seed + 1, cell) - 0.5, (int)(cell % 140) - 70));
            dense[cell] = cv_value_at(&matrix, matrix.stored);
            if (sparse)
                matrix.column_indices[matrix.stored] = (int32_t)(cell % columns);
            matrix.stored++;
        }
        if (sparse)
            matrix.row_offsets[cell / columns + 1] = matrix.stored;
    }
    return matrix;
}

static void assert_same_names(const cv_names *found, const cv_names *wanted) {
    assert_int_equal(found->count, wanted->count);
    for (int64_t i = 0; i < wanted->count; i++)
        assert_string_equal(cv_name_at(found, i), cv_name_at(wanted, i));
}

static void assert_same_files(const char *first, const char *second) {
    size_t sizes[2];
    char *bytes[] = {read_file(first, &sizes[0]), read_file(second, &sizes[1])};
    assert_int_equal(sizes[0], sizes[1]);
    assert_memory_equal(bytes[0], bytes[1], sizes[0]);
    free(bytes[0]);
    free(bytes[1]);
}

/* The larger shapes have several blocks, which begin inside rows. */
static void random_tables_read_back(void **state) {
    (void)state;
    static const int64_t shapes[][2] = {{1, 1}, {7, 3}, {301, 257}, {2, 40000}, {40000, 1}};
    for (uint64_t seed = 0; seed < 6 * LENGTH(shapes); seed++) {
        const int64_t rows = shapes[seed / 6][0];
        const int64_t columns = shapes[seed / 6][1];
        double *dense = calloc(rows * columns, sizeof *dense);
        cv_labels labels[] = {{.names = random_names(4 * seed, rows)},
                              {.names = random_names(4 * seed + 2, columns)}};
        cv_dataset dataset = {
            .current = {random_matrix(seed, rows, columns, dense),
                        .axes = {cv_file_axis("observation", rows, &labels[0]),
                                 cv_file_axis("feature", columns, &labels[1])}},
        };
        static const char *const endings[][2] = {
            {".tsv", ".tsv.gz"}, {".csv", ".csv.gz"}, {".mtx", ".mtx.gz"}};
        const char *ending = endings[seed / 2 % 3][cv_random(0, seed) % 2];
        omp_set_num_threads(1);
        write_to("alone", &dataset, "matrix", ending);
        omp_set_num_threads(3);
        write_to(input_path, &dataset, "matrix", ending);
        assert_same_files("alone", input_path);

        cv_input input = must_read(INPUT());
        assert_matrix(&input.matrix, rows, columns, dense);
        assert_same_names(&input.rows.names, &labels[0].names);
        assert_same_names(&input.columns.names, &labels[1].names);
        cv_input_free(&input);
        cv_matrix_free(&dataset.current.matrix);
        cv_labels_free(&labels[0]);
        cv_labels_free(&labels[1]);
        free(dense);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_are_named_or_numbered_or_neither),
        cmocka_unit_test(lists_and_scalars_are_one_column),
        cmocka_unit_test(neighbours_take_the_long_form),
        cmocka_unit_test(failures_name_their_cause),
        cmocka_unit_test(every_table_gets_a_file),
        cmocka_unit_test(random_tables_read_back),
    };
    return RUN_TESTS(tests);
}
