/* leiden and louvain against planted and proven optima, and direct calculations. */
#include <omp.h>
#include <stdio.h>

#include "device/transfer.h"
#include "methods/communities/communities.h"
#include "support/methods/harness.h"

enum {
    STAGES = 2,
};

static const cv_stage *const stages[STAGES] = {&cv_leiden_stage, &cv_louvain_stage};

/* The weight of the edge from a to a higher b: negative for none. */
typedef double edge_rule(int64_t a, int64_t b);

static cv_matrix graph_from(int64_t rows, edge_rule *rule) {
    cv_matrix graph = {rows, rows, .row_offsets = allocate(rows + 1, sizeof(int64_t))};
    for (int filling = 0; filling < 2; filling++) {
        if (filling) {
            graph.values = allocate(graph.stored + 1, sizeof(double));
            graph.column_indices = allocate(graph.stored + 1, sizeof(int32_t));
            graph.stored = 0;
        }
        for (int64_t row = 0; row < rows; graph.row_offsets[++row] = graph.stored)
            for (int64_t other = 0; other < rows; other++) {
                double weight = other == row ? -1 : rule(cv_min(row, other), cv_max(row, other));
                if (weight >= 0 && filling) {
                    ((double *)graph.values)[graph.stored] = weight;
                    graph.column_indices[graph.stored] = (int32_t)other;
                }
                graph.stored += weight >= 0;
            }
    }
    return graph;
}

/* The graph stage's result on these rows, which it frees. */
static cv_matrix neighbour_graph(cv_matrix rows, const char *words) {
    cv_neighbour_cache found = {0};
    cv_matrix graph = {0};
    outcome result =
        succeeded(try_building_on(cpu_backend(), &cv_graph_stage, &rows, words, &found));
    cv_matrix_download(cpu_backend(), &found.graph, &graph);
    cv_trim_cache(cpu_backend(), &found, 0);
    free_outcome(&result);
    cv_matrix_free(&rows);
    return graph;
}

static outcome cluster(cv_backend *backend, const cv_stage *stage, const cv_matrix *graph,
                       const char *words) {
    cv_matrix rows = gaussian_matrix(graph->rows, 1, 0);
    cv_neighbour_cache found = {.graph = resident_copy(backend, graph)};
    outcome result = succeeded(try_building_on(backend, stage, &rows, words, &found));
    cv_trim_cache(backend, &found, 0);
    cv_matrix_free(&rows);
    return result;
}

static double modularity_of(const outcome *result) {
    return *(const double *)output(result, "modularity");
}

static double direct_modularity(const cv_matrix *graph, const int32_t *labels, double resolution) {
    long double *strengths = allocate(graph->rows, sizeof *strengths);
    long double total = 0;
    long double inside = 0;
    for (int64_t row = 0; row < graph->rows; row++)
        for (int64_t at = graph->row_offsets[row]; at < graph->row_offsets[row + 1]; at++) {
            const double weight = cv_value_at(graph, at);
            total += weight;
            strengths[labels[row]] += weight;
            inside += labels[row] == labels[graph->column_indices[at]] ? weight : 0;
        }
    long double modularity = inside / total;
    for (int64_t label = 0; label < graph->rows; label++)
        modularity -= resolution * (strengths[label] / total) * (strengths[label] / total);
    free(strengths);
    return (double)modularity;
}

/* A search from each community's first row must reach as many rows as its size says. */
static void check_communities(const cv_matrix *graph, const outcome *result) {
    const int32_t *labels = output(result, "membership");
    const int32_t *sizes = output(result, "size");
    const int32_t count = *(const int32_t *)output(result, "communities");
    int64_t *queue = allocate(graph->rows, sizeof *queue);
    int64_t *firsts = allocate(count, sizeof *firsts); /* from 1 */
    bool *seen = allocate(graph->rows, sizeof *seen);
    for (int64_t first = 0; first < graph->rows; first++) {
        if (seen[first])
            continue;
        const int32_t label = labels[first];
        assert_in_range(label, 0, count - 1);
        assert_int_equal(firsts[label], 0);
        firsts[label] = first + 1;
        int64_t reached = 1;
        queue[0] = first;
        seen[first] = true;
        for (int64_t head = 0; head < reached; head++)
            for (int64_t at = graph->row_offsets[queue[head]];
                 at < graph->row_offsets[queue[head] + 1]; at++) {
                const int32_t other = graph->column_indices[at];
                if (!seen[other] && labels[other] == label && cv_value_at(graph, at) > 0)
                    seen[queue[reached++] = other] = true;
            }
        assert_int_equal(reached, sizes[label]);
    }
    for (int32_t label = 1; label < count; label++)
        assert_true(firsts[label] > 0 &&
                    (sizes[label] < sizes[label - 1] ||
                     (sizes[label] == sizes[label - 1] && firsts[label] > firsts[label - 1])));
    free(queue);
    free(firsts);
    free(seen);
}

/* Runs both stages and checks all that holds on any graph, also that a GPU agrees with the CPU.
 * Returns the lower modularity. */
static double check_stages(cv_backend *backend, const cv_matrix *graph, double resolution,
                           int seed) {
    char words[64];
    double lowest = INFINITY;
    snprintf(words, sizeof words, "--resolution %g --seed %d", resolution, seed);
    for (int stage = 0; stage < STAGES; stage++) {
        outcome result = cluster(backend, stages[stage], graph, words);
        check_communities(graph, &result);
        assert_near(modularity_of(&result),
                    direct_modularity(graph, output(&result, "membership"), resolution),
                    1e-13 * fmax(resolution, 1), "modularity");
        if (backend != cpu_backend()) {
            outcome on_cpu = cluster(cpu_backend(), stages[stage], graph, words);
            assert_same_outputs(&result, &on_cpu);
            free_outcome(&on_cpu);
        }
        lowest = fmin(lowest, modularity_of(&result));
        free_outcome(&result);
    }
    return lowest;
}

static double path(int64_t a, int64_t b) {
    return b == a + 1 ? 1 : -1;
}

static double ring_of_16(int64_t a, int64_t b) {
    return b == a + 15 ? 1 : path(a, b);
}

static double star(int64_t a, int64_t b) {
    return a == 0 && b > 0 ? 1 : -1;
}

static double bridged_cliques(int64_t a, int64_t b) {
    return a / 5 == b / 5 ? 1 : path(a, b);
}

static double faint_cliques(int64_t a, int64_t b) {
    return bridged_cliques(a, b) * 0x1p-1070;
}

/* Each pair may choose in the same round, and must not just swap. */
static double far_pairs(int64_t a, int64_t b) {
    return b == a + 100 ? 1 : -1;
}

static void small_graphs_reach_their_optimum(void **state) {
    cv_backend *backend = backend_for(state);
    const struct {
        edge_rule *rule;
        int64_t rows;
        double optimum;
    } cases[] = {
        {path, 2, 0},
        {path, 9, 0.75 - (25 + 36 + 25) / 256.0},
        {ring_of_16, 16, 0.5},
        {star, 40, 0},
        {bridged_cliques, 10, 20 / 21.0 - 0.5},
        {faint_cliques, 10, 20 / 21.0 - 0.5},
        {far_pairs, 200, 0.99},
    };
    for (int at = 0; at < COUNT_OF(cases); at++) {
        cv_matrix graph = graph_from(cases[at].rows, cases[at].rule);
        for (int seed = 0; seed < 3; seed++)
            assert_near(check_stages(backend, &graph, 1, seed), cases[at].optimum, 1e-13,
                        "modularity");
        cv_matrix_free(&graph);
    }
}

static double planted(int64_t a, int64_t b) {
    return cv_uniform((uint64_t)a, (uint64_t)b) < (a % 6 == b % 6 ? 0.2 : 0.012) ? 1 : -1;
}

/* Sizes are equal, so labels follow the first rows. */
static void planted_groups_are_found(void **state) {
    cv_backend *backend = backend_for(state);
    cv_matrix graph = graph_from(600, planted);
    for (int stage = 0; stage < STAGES; stage++) {
        outcome result = cluster(backend, stages[stage], &graph, "");
        for (int row = 0; row < graph.rows; row++)
            assert_int_equal(((const int32_t *)output(&result, "membership"))[row], row % 6);
        free_outcome(&result);
    }
    assert_near(check_stages(backend, &graph, 1e-300, 0), 1, 1e-13, "one community's modularity");
    check_stages(backend, &graph, 1e300, 0);
    cv_matrix_free(&graph);
}

/* The narrow Gaussian gives weights of every magnitude, and zeros. */
static void neighbour_graphs_give_connected_communities(void **state) {
    cv_backend *backend = backend_for(state);
    const char *const kinds[] = {"", "--weighting distance --symmetrize mutual",
                                 "--weighting gaussian --sigma 0.05"};
    for (int kind = 0; kind < COUNT_OF(kinds); kind++) {
        cv_matrix graph = neighbour_graph(gaussian_matrix(700, 6, 1), kinds[kind]);
        for (int step = 0; step < 3; step++)
            check_stages(backend, &graph, (double[]){0.3, 1, 3}[step], step);
        cv_matrix_free(&graph);
    }
}

static double hubs(int64_t a, int64_t b) {
    return a < 3 ? 1 + cv_uniform((uint64_t)a, (uint64_t)b) : -1;
}

static double dense(int64_t a, int64_t b) {
    return cv_uniform((uint64_t)a, (uint64_t)b);
}

/* These outgrow a warp's table and a block's. One community, at 0, is the mark to reach. */
static void hubs_and_dense_graphs_do_not_overshoot(void **state) {
    cv_backend *backend = backend_for(state);
    cv_matrix graphs[] = {graph_from(3000, hubs), graph_from(200, dense)};
    for (int at = 0; at < COUNT_OF(graphs); at++) {
        assert_true(check_stages(backend, &graphs[at], 1, 0) > -1e-13);
        check_stages(backend, &graphs[at], 3, 1);
        cv_matrix_free(&graphs[at]);
    }
}

static double weightless(int64_t a, int64_t b) {
    return b == a + 5 ? 0 : -1;
}

static void no_weight_gives_singletons(void **state) {
    cv_backend *backend = backend_for(state);
    for (int run = 0; run < 4; run++) {
        cv_matrix graph = graph_from(run < 2 ? 4 : 9, weightless);
        outcome result = cluster(backend, stages[run % STAGES], &graph, "");
        check_communities(&graph, &result);
        assert_true(isnan(modularity_of(&result)));
        assert_non_null(strstr(result.step.warning, "each row is its own community"));
        free_outcome(&result);
        cv_matrix_free(&graph);
    }
}

/* Two communities that alternate every ten rows of a path. */
static void refined_groups_are_connected_parts_of_communities(void **state) {
    enum {
        ROWS = 200
    };
    cv_backend *backend = backend_for(state);
    int32_t target[2][ROWS];
    for (int row = 0; row < ROWS; row++)
        target[0][row] = row / 10 % 2;
    cv_matrix graph = graph_from(ROWS, path);
    cv_matrix resident = resident_copy(backend, &graph);
    cv_span span = cv_span_begin(backend);
    const cv_level level = cv_first_level(backend, &resident, 1);
    int32_t *labels = cv_scratch(backend, 2, sizeof target[0]);
    CV_RUN(backend, upload, labels, target, sizeof target[0]);
    const int64_t groups = cv_refine(backend, &level, 1, 0, 0, labels, labels + ROWS);
    assert_in_range(groups, ROWS / 10, ROWS / 2);
    assert_int_equal(cv_split_unconnected(backend, &level, labels + ROWS), groups);
    assert_int_equal(cv_split_unconnected(backend, &level, labels), ROWS / 10);
    CV_RUN(backend, download, target, labels, sizeof target);
    for (int row = 1; row < ROWS; row++) {
        assert_int_equal(target[0][row], row / 10);
        assert_true(row % 10 || target[1][row] != target[1][row - 1]);
    }
    cv_span_end(backend, span);
    cv_matrix_release(backend, &resident);
    cv_matrix_free(&graph);
}

static double fan(int64_t a, int64_t b) {
    return a == 0 || b == a + 1 ? 1 : -1;
}

static double uneven_fan(int64_t a, int64_t b) {
    return fan(a, b) * (double)b;
}

static const void *copy_weights(cv_backend *backend, const cv_level *level) {
    return level->sums ? cv_host_copy(backend, level->sums, level->entries, sizeof(int64_t))
                       : cv_host_copy(backend, level->counts, level->entries, sizeof(uint32_t));
}

static void a_level_waits_on_the_host_if_memory_is_short(void **state) {
    enum {
        ROWS = 1200
    };
    cv_backend *backend = backend_for(state);
    int32_t pairs[ROWS];
    for (int32_t row = 0; row < ROWS; row++)
        pairs[row] = row / 2;
    for (int is_uneven = 0; is_uneven < 2; is_uneven++) {
        cv_matrix graph = graph_from(ROWS, is_uneven ? uneven_fan : fan);
        cv_matrix resident = resident_copy(backend, &graph);
        cv_span span = cv_span_begin(backend);
        const cv_level first = cv_first_level(backend, &resident, 1);
        assert_true(cv_is_uniform(&first) != is_uneven);
        assert_int_equal(first.hub_entries, ROWS - 1);
        int32_t *groups = cv_scratch_from(backend, pairs, ROWS, sizeof *pairs);
        cv_level level = cv_coarsen(backend, &first, groups, ROWS / 2, groups).coarse;
        const int64_t weight_bytes = level.entries * (is_uneven ? 8 : 4);
        const void *before = copy_weights(backend, &level);
        assert_null(cv_set_level_aside(backend, &level, &level).targets);

        const int64_t limit = backend->memory_limit;
        const int64_t held = backend->memory_limit = backend->allocated_bytes;
        const cv_level aside = cv_set_level_aside(backend, &level, &level);
        assert_int_equal(held - backend->allocated_bytes, weight_bytes + 4 * level.entries);
        cv_take_back(backend, &level, &aside);
        backend->memory_limit = limit;
        assert_memory_equal(before, copy_weights(backend, &level), weight_bytes);
        cv_release_entries(backend, &level);
        cv_span_end(backend, span);
        cv_matrix_release(backend, &resident);
        cv_matrix_free(&graph);
    }
}

static double band(int64_t a, int64_t b) {
    return b - a < 250 && dense(a, b) < 0.4 ? 1 : -1;
}

/* The graph is just large enough for threads to share a round. */
static void only_the_seed_changes_the_result(void **state) {
    cv_backend *backend = backend_for(state);
    cv_matrix graph = graph_from(3000, band);
    const int threads = omp_get_max_threads();
    omp_set_num_threads(1);
    outcome alone = cluster(cpu_backend(), &cv_leiden_stage, &graph, "--iterations 1");
    outcome reseeded = cluster(backend, &cv_leiden_stage, &graph, "--iterations 1 --seed 1");
    outcome longer = cluster(backend, &cv_leiden_stage, &graph, "");
    omp_set_num_threads(2);
    outcome together = cluster(backend, &cv_leiden_stage, &graph, "--iterations 1");
    omp_set_num_threads(threads);
    assert_same_outputs(&alone, &together);
    assert_true(modularity_of(&reseeded) != modularity_of(&alone));
    assert_true(modularity_of(&longer) > modularity_of(&alone));
    free_outcome(&alone);
    free_outcome(&reseeded);
    free_outcome(&longer);
    free_outcome(&together);
    cv_matrix_free(&graph);
}

/* igraph's Leiden reaches 0.578 on such rows. A first level that is always left to settle ends as
 * low as 0.562. Smaller graphs do not show it, and the CPU would take minutes. */
static void large_smooth_graphs_are_not_cut_too_coarsely(void **state) {
    cv_backend *backend = backend_for(state);
    cv_matrix rows = gaussian_matrix(200000, 10, 3);
    for (int run = 0; run < 4 * STAGES; run++) {
        char words[32];
        snprintf(words, sizeof words, "--seed %d", run / STAGES);
        outcome result = run_stage(backend, stages[run % STAGES], &rows, words);
        assert_true(modularity_of(&result) > 0.578 - 0.005);
        free_outcome(&result);
    }
    cv_matrix_free(&rows);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        ON_CPU_AND_CUDA(small_graphs_reach_their_optimum),
        ON_CPU_AND_CUDA(planted_groups_are_found),
        ON_CPU_AND_CUDA(neighbour_graphs_give_connected_communities),
        ON_CPU_AND_CUDA(hubs_and_dense_graphs_do_not_overshoot),
        ON_CPU_AND_CUDA(no_weight_gives_singletons),
        ON_CPU_AND_CUDA(refined_groups_are_connected_parts_of_communities),
        ON_CPU_AND_CUDA(a_level_waits_on_the_host_if_memory_is_short),
        ON_CPU_AND_CUDA(only_the_seed_changes_the_result),
        ON_CUDA(large_smooth_graphs_are_not_cut_too_coarsely),
    };
    return RUN_TESTS(tests);
}
