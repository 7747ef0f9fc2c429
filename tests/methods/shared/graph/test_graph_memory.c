/* The stages that build on a graph give the same bits in little memory as in plenty. */
#include <omp.h>

#include "support/methods/harness.h"

enum {
    ROWS = 6000,
    K = 15,
};

/* Row r's j-th neighbour is 2 + 40j to 41 + 40j rows further on, so the graph has almost its most
 * entries. Only the first is mutual, or else with `has_hub` it is the last row. */
static cv_neighbours drawn_lists(cv_backend *backend, bool has_hub) {
    cv_matrix index = {ROWS, K, ROWS * K, CV_INT32, .values = allocate(ROWS * K, sizeof(int32_t))};
    cv_matrix distance = cv_dense(allocate(ROWS * K, sizeof(double)), ROWS, K);
    for (int64_t link = 0; link < ROWS * K; link++) {
        const int64_t row = link / K;
        const int64_t rank = link % K;
        int64_t other = (row + 2 + rank * 40 + (int64_t)(cv_random(1, link) % 40)) % (ROWS - 1);
        if (rank == 0)
            other = has_hub && row < ROWS - 1 ? ROWS - 1 : row ^ 1;
        ((int32_t *)index.values)[link] = (int32_t)other;
        *entry(&distance, row, rank) = (double)rank + cv_uniform(2, link);
    }
    const cv_neighbours lists = {ROWS, K, .index = resident_copy(backend, &index).values,
                                 .distance = resident_copy(backend, &distance).values};
    cv_matrix_free(&index);
    cv_matrix_free(&distance);
    return lists;
}

/* The stage on those lists, or on the graph that `graph` makes of them with `graph_words`. Short of
 * memory means within so many bytes a row, with leave to release the lists. */
static outcome run_within(cv_backend *backend, const cv_stage *stage, const char *words,
                          const char *graph_words, bool has_hub, int64_t row_bytes, int64_t *peak) {
    cv_matrix rows = gaussian_matrix(ROWS, 1, 0);
    cv_neighbour_cache found = {.neighbours = drawn_lists(backend, has_hub)};
    if (graph_words) {
        outcome graph =
            succeeded(try_building_on(backend, &cv_graph_stage, &rows, graph_words, &found));
        cv_trim_cache(backend, &found, CV_CACHED_GRAPH);
        free_outcome(&graph);
    }
    const int64_t limit = backend->memory_limit;
    found.lets_lists_go = row_bytes > 0;
    backend->memory_limit = row_bytes ? row_bytes * ROWS : limit;
    backend->peak_bytes = 0;
    const outcome result = try_building_on(backend, stage, &rows, words, &found);
    *peak = backend->peak_bytes / ROWS;
    backend->memory_limit = limit;
    cv_trim_cache(backend, &found, 0);
    cv_matrix_free(&rows);
    return succeeded(result);
}

static void little_memory_gives_the_same_bits(void **state) {
    cv_backend *backend = backend_for(state);
    static const struct {
        const cv_stage *stage;
        const char *words;
        const char *graph_words;
        int64_t row_bytes; /* with 29 entries a row */
    } cases[] = {
        {&cv_graph_stage, "", NULL, 600},
        {&cv_graph_stage, "--weighting umap", NULL, 740},
        {&cv_graph_stage, "--weighting distance --symmetrize mutual", NULL, 400},
        {&cv_leiden_stage, "", NULL, 620},
        {&cv_louvain_stage, "", NULL, 480},
        {&cv_leiden_stage, "", "", 850},
        {&cv_leiden_stage, "", "--weighting gaussian", 1050},
        {&cv_umap_stage, "--epochs 3", NULL, 800},
    };
    const int threads = omp_get_max_threads();
    omp_set_num_threads(2); /* each has a workspace */
    for (int at = 0; at < 2 * COUNT_OF(cases); at++) {
        outcome results[2];
        int64_t peaks[2];
        for (int is_short = 0; is_short < 2; is_short++)
            results[is_short] = run_within(backend, cases[at / 2].stage, cases[at / 2].words,
                                           cases[at / 2].graph_words, at % 2,
                                           is_short * cases[at / 2].row_bytes, &peaks[is_short]);
        assert_true(peaks[1] < peaks[0]);
        assert_same_outputs(&results[0], &results[1]);
        free_outcome(&results[0]);
        free_outcome(&results[1]);
    }
    omp_set_num_threads(threads);
}

/* Hubs that link to more labels than a GPU's shared memory holds, several of them in one slot. */
static void hubs_have_room_to_spill(void **state) {
    cv_backend *backend = backend_for(state);
    const int32_t hubs[] = {0, 1, 15, 16, 40, ROWS - 1};
    const int64_t k = COUNT_OF(hubs) / 2;
    cv_matrix rows = gaussian_matrix(ROWS, 1, 0);
    cv_matrix index = {ROWS, k, ROWS * k, CV_INT32, .values = allocate(ROWS * k, sizeof(int32_t))};
    for (int64_t link = 0; link < ROWS * k; link++) {
        const int32_t hub = hubs[link % k * 2 + (int64_t)(cv_random(3, link) % 2)];
        ((int32_t *)index.values)[link] = hub == link / k ? 100 : hub;
    }
    cv_matrix distance = cv_dense(allocate(ROWS * k, sizeof(double)), ROWS, k);
    outcome results[2];
    for (int side = 0; side < 2; side++) {
        cv_backend *own = side ? backend : cpu_backend();
        cv_neighbour_cache found = {
            .neighbours = {ROWS, k, .index = resident_copy(own, &index).values,
                           .distance = resident_copy(own, &distance).values}};
        results[side] = succeeded(try_building_on(own, &cv_leiden_stage, &rows, "", &found));
        cv_trim_cache(own, &found, 0);
    }
    assert_same_outputs(&results[0], &results[1]);
    free_outcome(&results[0]);
    free_outcome(&results[1]);
    cv_matrix_free(&rows);
    cv_matrix_free(&index);
    cv_matrix_free(&distance);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        ON_CPU_AND_CUDA(little_memory_gives_the_same_bits),
        ON_CPU_AND_CUDA(hubs_have_room_to_spill),
    };
    return RUN_TESTS(tests);
}
