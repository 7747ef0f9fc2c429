/* Work that cannot fit is refused before the stages ahead of it run, with a size that is near the
 * truth. */
#include <stdlib.h>
#include <string.h>

#include "support/cli/fixtures.h"
#include "support/cli/results.h"

static outcome run_within(const char *chain, double bytes) {
    return shell(
        text_of("cudaverse %s --device cpu --threads 2 --memory-limit %.0f -o r.h5", chain, bytes));
}

static double named_size(outcome refusal) {
    assert_int_equal(refusal.status, 4);
    assert_contains(refusal.err, "needs at least ");
    char *unit = NULL;
    const double size = strtod(strstr(refusal.err, "at least ") + strlen("at least "), &unit);
    assert_memory_equal(unit, " MB", 3);
    return size * 1e6;
}

static void the_named_size_is_a_close_lower_bound(void **state) {
    (void)state;
    write_dense("x.h5", "x", planted_counts(600, 45), 600, 45);
    write_dense("wide.h5", "x", planted_counts(70, 900), 70, 900);
    write_anndata("x.h5ad", planted_counts(3000, 40), 3000, 40);
    static const char *const chains[] = {
        "graph x.h5",
        "knn x.h5 -k 8 then graph then leiden",
        "louvain x.h5",
        "knn x.h5 -k 20 then umap --epochs 2",
        "knn x.h5 -k 40 then umap --epochs 2 --metric cosine --components 9",
        "tsne x.h5 --perplexity 3 --iterations 2",
        "diffmap x.h5 --kernel knn",
        "diffmap x.h5 --kernel knn --components 40",
        "diffmap x.h5",
        "graph wide.h5",
        "distance x.h5 then reduce --margin rows --op sum",
        "matmul x.h5 --crossprod",
        "svd wide.h5",
        "svd x.h5 --nu 0 --nv 0",
        "pca wide.h5 --components 20",
        "pca x.h5ad --components 5",
        "hvg x.h5ad --features 10",
        "normalize x.h5ad --margin columns",
        "kmeans x.h5ad --centers 2 --max-iter 2",
    };
    for (size_t at = 0; at < COUNT_OF(chains); at++) {
        const double size = named_size(run_within(chains[at], 1024));
        /* Just past it, the stages start, and what stops them is the memory that they take. */
        const outcome past = run_within(chains[at], 1.001 * size);
        if (past.status != 4 || named_size(past) <= size)
            fail_msg("'%s' needs less than the %.0f bytes that it named", chains[at], size);
        if (run_within(chains[at], 2 * size).status != 0)
            fail_msg("'%s' needs over twice the %.0f bytes that it named", chains[at], size);
    }
}

static void assert_refused_after(int stages, const char *chain, const char *words) {
    const outcome result = shell(text_of("cudaverse %s --device $DEVICE -o r.h5", chain));
    assert_int_equal(result.status, 4);
    assert_contains(result.err, words);
    for (const char *line = result.err; (line = strstr(line, " s on ")); line++)
        stages--;
    assert_int_equal(stages, 0);
}

static void a_later_stage_is_refused_once_its_rows_are_known(void **state) {
    require_device(state);
    write_sparse("x.mtx", planted_counts(2500, 30), 2500, 30);
    /* 90 links a row at 32.5 bytes, an offset and 2 coordinates. */
    const char *refusal = "tsne on x.mtx: the graph of neighbours needs at least 7.372 MB, but "
                          "--memory-limit allows 4.194 MB; raise the limit, or lower --perplexity";
    const char *rest = "then hvg --features 9 then pca then knn then leiden then tsne";
    assert_refused_after(
        0, text_of("normalize x.mtx --log1p %s --threads 2 --memory-limit 4M", rest), refusal);
    assert_refused_after(
        1, text_of("filter x.mtx --min-counts 1 %s --threads 2 --memory-limit 4M", rest), refusal);
    assert_refused_after(0,
                         "pca x.mtx then distance then arith --add 1 --threads 2 --memory-limit 8M",
                         "distance on x.mtx: the table of distances needs at least 50.04 MB");
    assert_refused_after(0, "knn x.mtx -k 300 then umap --threads 2 --memory-limit 8M",
                         "or move knn after it");
}

static void rows_that_a_filter_drops_do_not_count(void **state) {
    (void)state;
    double *counts = planted_counts(2500, 30);
    memset(counts + 200 * 30, 0, 2300 * 30 * sizeof *counts);
    write_sparse("x.mtx", counts, 2500, 30);
    assert_refused(4, "graph x.mtx --threads 2 --memory-limit 1M --device cpu -o r.h5",
                   "at least 1.05 MB");
    run("filter x.mtx --min-counts 1 then graph --threads 2 --memory-limit 1M --device cpu -o "
        "r.h5");
}

static void a_stored_graph_counts_by_its_edges(void **state) {
    (void)state;
    write_dense("x.h5", "x", planted_counts(900, 12), 900, 12);
    run("knn x.h5 then graph --device cpu -o graph.h5");
    const double edges = read_array("graph.h5", "graph/edges").values[0];
    assert_close((named_size(run_within("leiden graph.h5", 1024)) - 900 * 89) / (2 * edges), 12,
                 0.1);
}

static void impossible_options_keep_their_own_error(void **state) {
    (void)state;
    write_dense("x.h5", "x", planted_counts(500, 8), 500, 8);
    write_dense("wide.h5", "x", planted_counts(3, 9000), 3, 9000);
    const char *const cases[][2] = {
        {"knn x.h5 -k 2e9 then graph then leiden then umap", "-k is 2000000000"},
        {"umap x.h5 --neighbors 2e9", "--neighbors is 2000000000"},
        {"umap x.h5 --components 2e9", "--components is 2000000000"},
        {"tsne x.h5 --perplexity 1e300", "--perplexity is 1e+300"},
        {"diffmap x.h5 --components 2e9", "--components is 2000000000"},
        {"pca x.h5 --components 2e9 then svd", "--components is 2000000000"},
        {"matmul x.h5 --with wide.h5", "as many rows there"},
        {"kmeans x.h5 --centers 2e9", "gives 2000000000 centres"},
    };
    for (size_t at = 0; at < COUNT_OF(cases); at++)
        assert_refused(
            1, text_of("%s --threads 2 --memory-limit 9M --device cpu -o r.h5", cases[at][0]),
            cases[at][1]);
}

static void what_cannot_stream_says_its_size(void **state) {
    require_device(state);
    write_dense("x.h5", "x", planted_counts(2500, 100), 2500, 100);
    assert_refused(4, "transpose x.h5 --threads 2 --memory-limit 1M --device $DEVICE -o r.h5",
                   "the whole matrix needs at least 2 MB");
    assert_refused(4, "pca x.h5 --threads 2 --memory-limit 20K --device $DEVICE -o r.h5",
                   "the Gram matrix needs at least 0.7264 MB");
    assert_refused(4, "knn x.h5 --threads 2 --memory-limit 60K --device $DEVICE -o r.h5", "needs");
}

/* Terabytes, which no option has to limit. */
static void the_machine_is_a_limit_too(void **state) {
    (void)state;
    write_dense("x.h5", "x", planted_counts(400000, 1), 400000, 1);
    assert_refused(4, "knn x.h5 -k 360000 then graph --device cpu -o r.h5",
                   "at least 3.528 TB, but there is room for");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST(the_named_size_is_a_close_lower_bound),
        TEST_ON_BOTH_DEVICES(a_later_stage_is_refused_once_its_rows_are_known),
        TEST(rows_that_a_filter_drops_do_not_count),
        TEST(a_stored_graph_counts_by_its_edges),
        TEST(impossible_options_keep_their_own_error),
        TEST_ON_BOTH_DEVICES(what_cannot_stream_says_its_size),
        TEST(the_machine_is_a_limit_too),
    };
    return RUN_TESTS(tests);
}
