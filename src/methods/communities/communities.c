/* Communities of high modularity: Louvain (Blondel, Guillaume, Lambiotte and Lefebvre, 2008) and
 * Leiden (Traag, Waltman and van Eck, 2019). Both also move vertices on the way back down the
 * levels (Rotta and Noack, 2011), and end by splitting what is not connected. docs/methods.md
 * lists the other departures. */
#include "methods/communities/communities.h"
#include "base/counted.h"
#include "methods/shared/graph/neighbour_graph.h"

enum {
    RESOLUTION,
    ITERATIONS,
};

enum {
    /* On a small graph one start can be unlucky by 0.01, and more cost little. */
    MOST_STARTS = 5,
    ENTRIES_OF_ALL_STARTS = 1 << 20,
    MOST_SWEEPS = 500,
    /* If the first level converges, its communities can grow too large to take apart, so every
     * other start leaves it early. Either way can be 0.01 behind the other on 200,000 rows. */
    EARLY_STOP_SWEEPS = 3,
    LEAST_STARTS = 2,
    MOST_LEVELS = 40,
    MOST_VERTICES = 1 << 30, /* labels go up to twice this */
    /* Its offset, strength and two labels, and its share of cv_moving. */
    BYTES_PER_VERTEX = 24 + 65,
};

/* The randomness of Leiden's refinement, in mean edge weights. */
#define RANDOMNESS 0.01

#define RESOLUTION_OPTION                                                                          \
    {                                                                                              \
        "--resolution", CV_OPTION_SERIES, "R[,R]", "1",                                            \
            "higher gives more; a list, a group for each"                                          \
    }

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
    int64_t iterations;
    double randomness;
    int64_t starts;
    int64_t passes; /* iterations done, of all starts */
    uint64_t key;
} optimiser;

static uint64_t next_key(optimiser *how) {
    return how->key = cv_random(how->key, 0);
}

static int64_t move_vertices(optimiser *how, const cv_level *level, double share, int sweeps,
                             int32_t *labels) {
    cv_progress(how->backend, "the work",
                ((double)how->passes + share) / (double)(how->starts * how->iterations));
    return cv_move_locally(how->backend, level, how->resolution, next_key(how), sweeps, labels);
}

static void improve(optimiser *how, cv_level *level, int depth, int sweeps, int32_t *labels);

/* Improves the labels of the `communities` on the next level, whose memory then goes. */
static void improve_coarser(optimiser *how, cv_level *level, int depth, int64_t communities,
                            int32_t *labels) {
    cv_backend *backend = how->backend;
    CV_SCRATCH_SCOPE(backend);
    int32_t *refined = cv_scratch(backend, level->vertices, sizeof *refined);
    const int64_t groups = how->refines ? cv_refine(backend, level, how->resolution,
                                                    how->randomness, next_key(how), labels, refined)
                                        : level->vertices;
    cv_coarsening merged = groups < level->vertices
                               ? cv_coarsen(backend, level, refined, groups, labels)
                               : cv_coarsen(backend, level, labels, communities, labels);
    /* The first level's entries are the graph's. */
    const cv_level aside =
        depth > 0 ? cv_set_level_aside(backend, level, &merged.coarse) : (cv_level){0};
    improve(how, &merged.coarse, depth + 1, MOST_SWEEPS, merged.coarse_labels);
    cv_release_entries(backend, &merged.coarse);
    cv_take_back(backend, level, &aside);
    CV_RUN_IN(backend, community, inherit_labels, level->vertices, &merged);
}

/* Moves vertices on this level for at most `sweeps`, recurses on a coarser one, and moves again. */
static void improve(optimiser *how, cv_level *level, int depth, int sweeps, int32_t *labels) {
    const double work_left = ldexp(0.5, -depth); /* if each level takes half as long as the last */
    const int64_t communities = move_vertices(how, level, 0.5 - work_left, sweeps, labels);
    if (communities == level->vertices || depth == MOST_LEVELS || !cv_ok(how->backend))
        return;
    improve_coarser(how, level, depth, communities, labels);
    move_vertices(how, level, 0.5 + work_left / 2, MOST_SWEEPS, labels);
}

/* Keeps the best of the starts, and returns its number of communities. */
static int64_t find_communities(optimiser *how, const cv_matrix *graph, uint64_t seed,
                                int32_t *best) {
    cv_backend *backend = how->backend;
    CV_SCRATCH_SCOPE(backend);
    cv_level level = cv_first_level(backend, graph, 1);
    int32_t *labels = cv_scratch(backend, level.vertices, sizeof *labels);
    int64_t best_count = level.vertices;
    double best_modularity = -INFINITY;
    cv_make_singletons(backend, level.vertices, best);
    if (level.total > 0) {
        how->randomness = RANDOMNESS * level.total / (double)level.entries;
        how->starts =
            cv_max(cv_min(ENTRIES_OF_ALL_STARTS / level.entries, MOST_STARTS), LEAST_STARTS);
    }
    for (int64_t start = 0; start < how->starts; start++) {
        int64_t count = 0;
        how->key = cv_random(seed, (uint64_t)start);
        cv_make_singletons(backend, level.vertices, labels);
        for (int64_t done = 0; done < how->iterations && cv_ok(backend); done++, how->passes++) {
            improve(how, &level, 0, start % 2 && done == 0 ? EARLY_STOP_SWEEPS : MOST_SWEEPS,
                    labels);
            count = cv_split_unconnected(backend, &level, labels);
        }
        const double modularity = cv_modularity(backend, &level, how->resolution, labels);
        if (modularity > best_modularity) {
            CV_RUN(backend, copy, best, labels, level.vertices * sizeof *best);
            best_modularity = modularity;
            best_count = count;
        }
    }
    return best_count;
}

static void run(cv_step *step) {
    cv_backend *backend = step->backend;
    const double resolution = step->values[RESOLUTION].number;
    if (step->rows.count > MOST_VERTICES) {
        cv_reject(backend,
                  "the matrix has %" PRId64 " rows but communities can be found among at most %d; "
                  "cluster a subset",
                  step->rows.count, MOST_VERTICES);
        return;
    }
    const bool is_cached = step->cache && step->cache->graph.rows > 0;
    cv_add_text(step, "graph", is_cached ? "reused" : "own");
    cv_matrix graph =
        is_cached ? cv_share_matrix(backend, &step->cache->graph) : cv_graph_pattern(step);
    cv_let_lists_go(step);
    int32_t *labels = cv_resident_output(step, "membership", cv_as_indices(cv_list_of(step->rows)));
    const bool is_leiden = step->stage->options == leiden_options;
    optimiser how = {backend, resolution, is_leiden,
                     .iterations = is_leiden ? step->values[ITERATIONS].count : 1};
    const int64_t count = find_communities(&how, &graph, step->seed, labels);

    /* Rounded again without the floor of 1, which over millions of tiny weights would show. */
    const cv_level level = cv_first_level(backend, &graph, 0);
    const double modularity =
        level.total > 0 ? cv_modularity(backend, &level, resolution, labels) : NAN;
    cv_matrix_release(backend, &graph);
    cv_number_output(step, "modularity", modularity);
    int32_t *communities = cv_host_output(step, "communities", (cv_array){.type = CV_INT32});
    int32_t *sizes = cv_resident_output(
        step, "size", cv_as_counts(cv_list_of(cv_numbered_axis(CV_COMMUNITY_AXIS, count))));
    cv_order_by_size(backend, level.vertices, count, labels, sizes);
    if (!cv_ok(backend))
        return;
    *communities = (int32_t)count;
    cv_add_count(step, "starts", (double)how.starts);
    cv_add_count(step, "communities", (double)count);
    cv_set_outcome(step, "%s %s, modularity %.3f", cv_with_commas(count).text,
                   count == 1 ? "community" : "communities", modularity);
    if (isnan(modularity))
        cv_warn(step, "no edge of the graph has any weight, so each row is its own community and "
                      "modularity is NaN; give graph a larger --sigma");
}

static cv_memory_need estimate_memory(CV_UNUSED const cv_value *values, cv_forecast *forecast) {
    if (forecast->rows > MOST_VERTICES)
        return (cv_memory_need){0};
    if (forecast->has_graph)
        return (cv_memory_need){forecast->graph_entries * CV_BINARY_LINK_BYTES +
                                    (double)forecast->rows * BYTES_PER_VERTEX,
                                "the graph with its levels", CV_FEWER_NEIGHBOURS};
    return cv_graph_need(forecast, 0, forecast->cosine, 0, CV_PATTERN_LINK_BYTES,
                         CV_FEWER_NEIGHBOURS);
}

static const cv_output outputs[] = {
    {.name = "membership", .kind = CV_LABELS, .anndata_key = "*"},
    {.name = "modularity", .kind = CV_QUALITY},
    {.name = "communities"},
    {.name = "size"},
    {0},
};

#define COMMUNITY_STAGE(method)                                                                    \
    .summary = "communities of the graph, by the " method " method",                               \
    .description = "Divides the latest graph into connected communities of high modularity, or "   \
                   "else\nthe graph that graph makes by default. Labels go by falling size. The "  \
                   "order in\nwhich the " method " method visits the rows is drawn by --seed.",    \
    .outputs = outputs, .skips_matrix = true, .has_uns_params = true, .has_portable_bits = true,   \
    .main_output = "membership", .describes_rows = true, .needs = CV_NEEDS_SEARCH,                 \
    .reads_half = true, .uses = CV_CACHED_NEIGHBOURS | CV_CACHED_GRAPH,                            \
    .estimate_memory = estimate_memory, .run = run

static const cv_phrase leiden_methods[] = {
    {.text = "{cells} were divided into {communities} clusters by the Leiden algorithm",
     .authors = "Traag et al., 2019",
     .reference = "Traag VA, Waltman L, van Eck NJ (2019). From Louvain to Leiden: guaranteeing "
                  "well-connected communities. Scientific Reports 9, 5233."},
    {.text = " at resolution {resolution}"},
    {.text = ", on an unweighted graph of {k} nearest neighbours", .when = "graph=own"},
    {0},
};

const cv_stage cv_leiden_stage = {
    .name = "leiden",
    .options = leiden_options,
    .methods = leiden_methods,
    COMMUNITY_STAGE("Leiden"),
};

static const cv_phrase louvain_methods[] = {
    {.text = "{cells} were divided into {communities} clusters by the Louvain algorithm",
     .authors = "Blondel et al., 2008",
     .reference = "Blondel VD, et al. (2008). Fast unfolding of communities in large networks. "
                  "Journal of Statistical Mechanics: Theory and Experiment 2008, P10008."},
    {.text = " at resolution {resolution}"},
    {.text = ", on an unweighted graph of {k} nearest neighbours", .when = "graph=own"},
    {0},
};

const cv_stage cv_louvain_stage = {
    .name = "louvain",
    .options = louvain_options,
    .methods = louvain_methods,
    COMMUNITY_STAGE("Louvain"),
};
