/* Which search and which graph a stage builds on, within a command and from one to the next. */
#include <math.h>
#include <string.h>

#include "support/cli/fixtures.h"
#include "support/cli/tampering.h"

static outcome run_on_device(const char *arguments) {
    return run(text_of("%s --device $DEVICE", arguments));
}

/* Stages from `first` up to `end`, with the input after the first one's name. */
static const char *chain_of(const char *const stages[][2], size_t first, size_t end,
                            const char *input) {
    const char *line = text_of("%s %s %s", stages[first][0], input, stages[first][1]);
    for (size_t i = first + 1; i < end; i++)
        line = text_of("%s then %s %s", line, stages[i][0], stages[i][1]);
    return line;
}

static void a_chain_may_be_split_anywhere(void **state) {
    require_device(state);
    static const char *const stages[][2] = {
        {"pca", "--components 4"},
        {"knn", "-k 9 --metric cosine --name near"},
        {"graph", "--weighting gaussian --name links"},
        {"convert", ""},
        {"leiden", ""},
        {"umap", "--neighbors 6 --epochs 20"},
        {"tsne", "--perplexity 3 --iterations 20"},
        {"diffmap", "--kernel knn"},
        {"knn", "-k 4"},
        {"louvain", ""},
    };
    const size_t count = COUNT_OF(stages);
    write_anndata("0.h5", planted_counts(60, 12), 60, 12);
    run_on_device(text_of("%s -o whole.h5", chain_of(stages, 0, count, "0.h5")));
    for (size_t done = 1; done < count; done++) {
        run_on_device(text_of("%s --index-base %zu -o %zu.h5",
                              chain_of(stages, done - 1, done, text_of("%zu.h5", done - 1)),
                              done % 2, done));
        run_on_device(
            text_of("%s -o rest.h5", chain_of(stages, done, count, text_of("%zu.h5", done))));
        assert_same_datasets("whole.h5", "rest.h5");
    }
    json_t *record = read_provenance("whole.h5");
    assert_json(record, "stages/4/details/graph", "'reused'");
    for (int stage = 5; stage <= 7; stage++) {
        assert_json(record, text_of("stages/%d/details/search", stage), "'reused'");
        assert_json(record, text_of("stages/%d/parameters/metric", stage), "'cosine'");
    }
    assert_json(record, "stages/9/details/graph", "'own'");
    assert_json(record, "stages/9/details/k", "4");
}

static void only_a_self_search_of_this_matrix_counts(void **state) {
    (void)state;
    static const char *const cases[][3] = {
        {"convert", "", "3"},
        {"kmeans", "--centers 2", "3"},
        {"knn", "-k 5 --name wide", "5"},
        {"knn", "-k 5 --name other --reference counts.mtx", "3"},
        {"arith", "--multiply 1", "15"},
        {"subset", "--columns 1-24", "15"},
    };
    write_counts();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *first =
            text_of("convert counts.mtx then knn -k 3 then %s %s", cases[i][0], cases[i][1]);
        run_on_device(text_of("%s then graph -o whole.h5", first));
        assert_json(read_provenance("whole.h5"), "stages/3/details/k", cases[i][2]);
        run_on_device(text_of("%s -o a.h5", first));
        run_on_device("graph a.h5 -o b.h5");
        assert_same_datasets("whole.h5", "b.h5");
    }
}

static void a_search_without_its_matrix_is_enough_for_a_graph(void **state) {
    require_device(state);
    write_anndata("x.h5ad", planted_counts(30, 12), 30, 12);
    run_on_device("knn x.h5ad -k 4 then graph then leiden -o whole.h5");
    run_on_device("knn x.h5ad -k 4 -o a.h5");
    run_on_device("graph a.h5 -o b.h5");
    run_on_device("leiden b.h5 -o r.h5 -o r.h5ad -o d/");
    assert_same_datasets("whole.h5", "r.h5");
    assert_contains(list_datasets("r.h5ad"), "obs/leiden/codes");
    verify("r.h5", NULL);
    assert_refused(1, "umap a.h5 -o c.h5", "holds no current matrix; add 'convert'");
    run_on_device("kmeans x.h5ad --centers 2 -o a.h5");
    assert_refused(1, "leiden a.h5 -o c.h5", "nor a search of its rows");
}

static void convert_reads_the_matrix_behind_a_search(void **state) {
    require_device(state);
    write_text("x.csv", ",a,b\np,0,1\nq,0,3\nr,7,3\n");
    const double values[] = {0, 1, 0, 3, 7, 3};
    run_on_device("knn x.csv -k 1 -o a.h5");
    run_on_device("convert a.h5 -o r.h5ad");
    assert_memory_equal(read_array("r.h5ad", "X").values, values, sizeof values);
    assert_memory_equal(read_array("r.h5ad", "obsp/distances/data").values, ((double[]){2, 2, 7}),
                        3 * sizeof(double));
    run("verify r.h5ad");
    run_on_device("convert a.h5 -o r.h5");
    assert_memory_equal(read_array("r.h5", "matrix").values, values, sizeof values);
    verify("r.h5", NULL);

    assert_int_equal(shell("rm x.csv").status, 0);
    assert_contains(run("convert a.h5 --device $DEVICE -o bare.h5ad").err, "lacks the matrices");
    assert_string_equal(read_array("bare.h5ad", "obs/_index").bytes, "p\nq\nr\n");
    assert_contains(run("convert a.h5 --device $DEVICE --table knn/distance -o -").out, "r\t7\n");
    assert_refused(1, "convert a.h5 --quiet -o y.csv", "convert needs the matrix behind a.h5");
}

static void the_cache_moves_only_when_it_is_used(void **state) {
    const bool on_cuda = require_device(state);
    enum {
        ROWS = 600,
        K = 40,
        SLACK = 16384
    };
    write_dense("x.h5", "X", planted_counts(ROWS, 6), ROWS, 6);
    run_on_device("convert x.h5 then knn -k 40 then graph -o a.h5");
    run_on_device("convert a.h5 then leiden then graph --name again then louvain -o b.h5");
    const double graph_bytes = 24 * sum_of(read_array("a.h5", "graph/edges")) + 8 * (ROWS + 1);
    const double uploads[] = {8 * ROWS * 6, graph_bytes, 12 * ROWS * K, 0};
    for (size_t i = 0; i < COUNT_OF(uploads); i++) {
        const double counted =
            number_at(read_provenance("b.h5"), text_of("stages/%zu/bytes_to_device", i));
        assert_true(counted >= on_cuda * uploads[i] && counted <= on_cuda * (uploads[i] + SLACK));
    }
}

/* Each search takes 12 MB, so the limit has room for only one of them. */
static void the_cache_is_freed_once_no_stage_needs_it(void **state) {
    (void)state;
    write_dense("x.h5", "X", planted_counts(1000, 2), 1000, 2);
    run_on_device(
        "knn x.h5 -k 999 then knn -k 999 --name again --threads 2 --memory-limit 20M -o r.h5");
    assert_int_equal(read_array("r.h5", "knn/index").shape[1], 999);
}

/* The matrix takes 320 bytes a row and the lists 180, so neither leaves room for the graphs. */
static void what_a_stage_does_not_need_waits_on_the_host(void **state) {
    require_device(state);
    enum {
        ROWS = 3000
    };
    write_dense("x.h5", "X", planted_counts(ROWS, 40), ROWS, 40);
    run_on_device("convert x.h5 then knn -o a.h5");
    static const char *const chains[] = {
        "leiden a.h5 then umap --epochs 3",
        "graph a.h5 then leiden then umap --epochs 3",
        "graph a.h5 --weighting umap then umap --neighbors 16 --epochs 3 then louvain",
        "umap a.h5 --epochs 3 then reduce --margin rows --op sum then graph",
    };
    for (size_t i = 0; i < COUNT_OF(chains); i++) {
        run_on_device(text_of("%s -o whole.h5", chains[i]));
        run_on_device(text_of("%s --threads 2 --memory-limit %d -o r.h5", chains[i], 780 * ROWS));
        assert_same_datasets("whole.h5", "r.h5");
        assert_json(read_provenance("r.h5"), "stages/0/details/search", "'reused'");
    }
}

static void assert_edit_refused(const char *stage, const char *dataset, int entry, double value,
                                const char *words) {
    double *values = read_array("r.h5", dataset).values;
    values[entry] = value;
    overwrite(dataset, H5T_NATIVE_DOUBLE, values);
    assert_refused(1, text_of("%s r.h5 --name new --device cpu -o out.h5", stage), words);
    restore_result();
}

static void an_edited_search_or_graph_is_refused(void **state) {
    (void)state;
    write_dense("x.h5", "X", (double[]){0, 1, 3, 7}, 4, 1);
    run_on_device("convert x.h5 then knn -k 2 then graph -o r.h5");
    mark_as_edited();
    shell("cp r.h5 ../sound.h5");
    assert_edit_refused("graph", "knn/index", 0, 5, "/knn/index does not fit");
    assert_edit_refused("graph", "knn/index", 2, 2, "has 2 at row 2, rank 1, the row itself");
    assert_edit_refused("umap", "knn/index", 1, 2, "has 2 at row 1, rank 2, which that row lists");
    assert_edit_refused("graph", "knn/distance", 0, -1, "/knn/distance has -1 at row 1, rank 1");
    assert_edit_refused("graph", "knn/distance", 1, 0.5, "has 0.5 at row 1, rank 2");
    assert_edit_refused("graph", "knn/distance", 2, NAN, "has nan at row 2, rank 1");
    assert_edit_refused("graph", "knn/distance", 7, INFINITY, "from row 4 overflows");
    assert_edit_refused("leiden", "graph/data", 0, 2,
                        "has 2 at row 1, column 2, but not the other");
    assert_edit_refused("leiden", "graph/indices", 1, 3, "at row 1, column 4, but not the other");
    assert_edit_refused("leiden", "graph/indices", 0, 0, "has no diagonal");
    assert_edit_refused("leiden", "graph/indices", 0, 4, "/graph/indices[0] is 4, outside 0 to 3");
    assert_edit_refused("leiden", "graph/indptr", 1, 9, "never fall");
    assert_edit_refused("louvain", "graph/data", 0, -1, "no weight can be negative");
    assert_edit_refused("louvain", "graph/data", 0, NAN, "/graph");

    hid_t file = open_result();
    H5Ldelete(file, "graph", H5P_DEFAULT);
    H5Adelete_by_name(file, "knn/index", "is_index", H5P_DEFAULT);
    H5Fclose(file);
    assert_refused(1, "leiden r.h5 -o out.h5", "/graph is no sparse float64 matrix of 4 x 4");
    assert_edit_refused("graph", "knn/index", 0, 0, "which is no row of the matrix");
    file = open_result();
    H5Ldelete(file, "knn/distance", H5P_DEFAULT);
    H5Fclose(file);
    assert_refused(1, "graph r.h5 --name new -o out.h5", "/knn lacks an int32 index and a float64");
    run_on_device("leiden r.h5 -o out.h5"); /* which has no use for the search */
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST_ON_BOTH_DEVICES(a_chain_may_be_split_anywhere),
        TEST(only_a_self_search_of_this_matrix_counts),
        TEST_ON_BOTH_DEVICES(a_search_without_its_matrix_is_enough_for_a_graph),
        TEST_ON_BOTH_DEVICES(convert_reads_the_matrix_behind_a_search),
        TEST_ON_BOTH_DEVICES(the_cache_moves_only_when_it_is_used),
        TEST_ON_BOTH_DEVICES(what_a_stage_does_not_need_waits_on_the_host),
        TEST(the_cache_is_freed_once_no_stage_needs_it),
        TEST(an_edited_search_or_graph_is_refused),
    };
    return RUN_TESTS(tests);
}
