/* Communities of high modularity: Louvain (Blondel, Guillaume, Lambiotte and Lefebvre, 2008) and
 * Leiden (Traag, Waltman and van Eck, 2019). Both also move vertices on the way back down the
 * levels (Rotta and Noack, 2011), and end by splitting what is not connected. docs/communities.md
 * lists the other departures. */
#include <stdio.h>

#include "stages/levels.h"
#include "stages/linking.h"

enum {
    RESOLUTION,
    ITERATIONS,
};

enum {
    MOST_LEVELS = 40,
    MOST_VERTICES = 1 << 30, /* labels go up to twice this */
};

/* Of the refinement, in mean edge weights. */
#define RANDOMNESS 0.01

#define RESOLUTION_OPTION                                                                          \
    { "--resolution", CV_OPTION_POSITIVE, "NUMBER", "1", "higher gives more, smaller communities" }

static const cv_option leiden_options[] = {
    [RESOLUTION] = RESOLUTION_OPTION,
    [ITERATIONS] = {"--iterations", CV_OPTION_COUNT, "N", "2",
                    "passes, each from the last one's communities"},
    {0},
};

static const cv_option louvain_options[] = {
    [RESOLUTION] = RESOLUTION_OPTION,
    {0},
};

typedef struct {
    cv_backend *backend;
    double resolution;
    bool refines;
    double randomness;
    int64_t iterations;
    int64_t iteration;
    uint64_t seed;
    uint64_t draws;
} optimiser;

static uint64_t next_key(optimiser *how) {
    return cv_random(how->seed, how->draws++);
}

/* Each level takes about half the time of the one below, on the way up and on the way down. */
static int64_t move_vertices(optimiser *how, const cv_level *level, double share, int32_t *labels) {
    cv_progress(how->backend, "finding communities",
                ((double)how->iteration + share) / (double)how->iterations);
    return cv_move_locally(how->backend, level, how->resolution, next_key(how), labels);
}

static void improve(optimiser *how, const cv_level *level, int depth, int32_t *labels) {
    cv_backend *backend = how->backend;
    const double margin = ldexp(0.5, -depth);
    int64_t count = move_vertices(how, level, 0.5 - margin, labels);
    if (count == level->vertices || depth == MOST_LEVELS || !cv_ok(backend))
        return;
    cv_span span = cv_span_begin(backend);
    int32_t *groups = cv_scratch(backend, level->vertices, sizeof *groups);
    if (how->refines)
        count = cv_refine(backend, level, how->resolution, how->randomness, next_key(how), labels,
                          groups);
    if (!how->refines || count == level->vertices) {
        CV_RUN(backend, copy, groups, labels, level->vertices * sizeof *groups);
        count = cv_close_gaps(backend, level->vertices, level->vertices, groups);
    }
    const cv_coarsening merged = cv_coarsen(backend, level, groups, count, labels);
    improve(how, &merged.coarse, depth + 1, merged.coarse_labels);
    CV_RUN_IN(backend, community, inherit_labels, level->vertices, &merged);
    cv_span_end(backend, span);
    move_vertices(how, level, 0.5 + margin / 2, labels);
}

/* Returns the number of communities. */
static int64_t find_communities(optimiser *how, const cv_matrix *graph, int32_t *labels) {
    cv_backend *backend = how->backend;
    cv_span span = cv_span_begin(backend);
    const cv_level level = cv_first_level(backend, graph, 1);
    int64_t count = level.vertices;
    how->randomness = RANDOMNESS * level.total / (double)cv_max(level.entries, 1);
    cv_make_singletons(backend, level.vertices, labels);
    for (; how->iteration < how->iterations && level.total > 0 && cv_ok(backend);
         how->iteration++) {
        improve(how, &level, 0, labels);
        count = cv_split_pieces(backend, &level, labels);
    }
    cv_span_end(backend, span);
    return count;
}

static void run(cv_step *step, bool refines, int64_t iterations) {
    cv_backend *backend = step->backend;
    const double resolution = step->values[RESOLUTION].number;
    if (step->rows.count > MOST_VERTICES) {
        cv_fail(&backend->error, CV_BAD_INPUT,
                "the matrix has %" PRId64 " rows but communities can be found among at most %d; "
                "cluster a subset",
                step->rows.count, MOST_VERTICES);
        return;
    }
    cv_matrix graph = cv_graph_for(step);
    int32_t *labels = cv_resident_output(step, "membership", cv_as_indices(cv_list_of(step->rows)));
    optimiser how = {backend, resolution, refines, .iterations = iterations, .seed = step->seed};
    const int64_t count = find_communities(&how, &graph, labels);

    /* Rounded afresh, since lifting millions of tiny weights would show in the last digits. */
    const cv_level level = cv_first_level(backend, &graph, 0);
    const double modularity =
        level.total > 0 ? cv_modularity(backend, &level, resolution, labels) : NAN;
    cv_matrix_release(backend, &graph);
    cv_number_output(step, "modularity", modularity);
    int32_t *communities = cv_host_output(step, "communities", (cv_array){.type = CV_INT32});
    int32_t *sizes = cv_resident_output(
        step, "size", cv_as_counts(cv_list_of(cv_numbered_axis("community", count))));
    cv_order_by_size(backend, level.vertices, count, labels, sizes);
    if (!cv_ok(backend))
        return;
    *communities = (int32_t)count;
    cv_add_count(step, "communities", (double)count);
    if (isnan(modularity))
        snprintf(step->warning, sizeof step->warning,
                 "no edge of the graph has any weight, so each row is its own community and "
                 "modularity is NaN; give graph a larger --sigma");
}

static void run_leiden(cv_step *step) {
    run(step, true, step->values[ITERATIONS].count);
}

static void run_louvain(cv_step *step) {
    run(step, false, 1);
}

#define COMMUNITY_STAGE(method)                                                                    \
    .summary = "communities of the graph, by the " method " method",                               \
    .description = "Divides the latest graph into connected communities of high modularity, or "   \
                   "else\nthe graph that graph makes by default. Labels go by falling size. The "  \
                   "order in\nwhich the " method " method visits the rows is drawn by --seed.",    \
    .outputs = "membership, modularity, communities, size", .main_output = "membership",           \
    .describes_rows = true, .needs = CV_NEEDS_SEARCH, .uses = CV_USES_NEIGHBOURS | CV_USES_GRAPH

const cv_stage cv_leiden_stage = {
    .name = "leiden",
    .options = leiden_options,
    .run = run_leiden,
    COMMUNITY_STAGE("Leiden"),
};

const cv_stage cv_louvain_stage = {
    .name = "louvain",
    .options = louvain_options,
    .run = run_louvain,
    COMMUNITY_STAGE("Louvain"),
};
