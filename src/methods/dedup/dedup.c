/* Groups of near copies: the connected components of all pairs of rows within a radius. */
#include "base/counted.h"
#include "methods/dedup/links.h"
#include "methods/shared/graph/components.h"
#include "methods/shared/ranking/metric.h"
#include "methods/shared/search/neighbours.h"

enum {
    RADIUS,
    METRIC,
};

static const cv_option options[] = {
    [RADIUS] = {"--radius", CV_OPTION_NUMBER, "DISTANCE", NULL,
                "rows at most this far apart are copies"},
    [METRIC] = CV_METRIC_OPTION,
    {0},
};

static cv_status check(const cv_value *values, cv_error *error) {
    if (!values[RADIUS].given)
        return cv_fail(error, CV_USAGE,
                       "dedup needs --radius DISTANCE: 0 for exact copies, or such as 0.05 with "
                       "--metric cosine for rows with a cosine of 0.95 or more");
    if (values[RADIUS].number < 0)
        return cv_fail(error, CV_USAGE, "--radius is %g; use 0 or more", values[RADIUS].number);
    return CV_OK;
}

/* Links a block with itself and with all later rows. */
static int64_t link_block(cv_step *step, const cv_pass *block, cv_linking linking) {
    cv_backend *backend = step->backend;
    const cv_metric metric = linking.search.metric;
    linking.first_query = linking.first_reference = block->first;
    linking.search.queries = linking.search.references =
        cv_query_points(step, metric, &block->block, block->first);
    int64_t direct_rows = cv_ok(backend) ? cv_link_rows(backend, &linking) : 0;
    const int64_t end = block->first + block->block.rows;
    if (end == step->matrix->rows)
        return direct_rows;
    cv_pass later =
        cv_plan_pass(backend, step->matrix,
                     (cv_pass_plan){.row_bytes = cv_searched_bytes(backend, step->matrix),
                                    .wants_few_blocks = true,
                                    .first = end,
                                    .count = step->matrix->rows - end});
    while (cv_next_block(&later)) {
        /* The later rows are the queries, since a copy is not kept among references. */
        linking.first_query = later.first;
        linking.search.queries = cv_query_points(step, metric, &later.block, later.first);
        direct_rows += cv_ok(backend) ? cv_link_rows(backend, &linking) : 0;
    }
    return direct_rows;
}

static void join_ranks(const cv_pass *pass, int32_t *parents) {
    cv_backend *backend = pass->backend;
    const int64_t rows = pass->matrix.rows;
    for (int rank = 0; pass->team && rank < pass->team->size; rank++) {
        CV_SCRATCH_SCOPE(backend);
        int32_t *host = cv_host_copy(backend, parents, rows, sizeof *host);
        cv_broadcast(pass, host, rows * sizeof *host, rank);
        const cv_forest_job job = {parents, cv_scratch_from(backend, host, rows, sizeof *host),
                                   NULL};
        CV_RUN_IN(backend, dedup, join_forests, rows, &job);
    }
}

static void link_all(cv_step *step, const cv_forest *forest) {
    cv_backend *backend = step->backend;
    const cv_linking linking = {{.metric = (cv_metric)step->values[METRIC].choice},
                                step->values[RADIUS].number,
                                .parents = forest->parents};
    CV_SCRATCH_SCOPE(backend);
    cv_pass pass =
        cv_plan_pass(backend, step->matrix,
                     (cv_pass_plan){.row_bytes = cv_searched_bytes(backend, step->matrix),
                                    .wants_few_blocks = true,
                                    .is_shared = true});
    int64_t direct_rows = 0;
    while (cv_next_block(&pass))
        direct_rows += link_block(step, &pass, linking);
    join_ranks(&pass, forest->parents);
    cv_add_count(step, "float64_rows", (double)direct_rows);
}

static void run(cv_step *step) {
    cv_backend *backend = step->backend;
    const int64_t rows = step->rows.count;
    const cv_forest forest = cv_new_forest(backend, rows);
    link_all(step, &forest);
    const cv_components components = cv_forest_components(backend, forest);
    /* Indices, not labels: as a category, each of up to as many groups as rows would get a text. */
    cv_array indices = cv_as_indices(cv_list_of(step->rows));
    indices.refers_to = cv_numbered_axis("group", components.count);
    int32_t *groups = cv_resident_output(step, "group", indices);
    CV_RUN(backend, copy, groups, components.of_row, rows * sizeof *groups);
    int32_t *keep = cv_resident_output(step, "keep", cv_as_counts(cv_list_of(step->rows)));
    CV_RUN_IN(backend, dedup, keep_roots, rows, &((cv_forest_job){forest.parents, NULL, keep}));
    int64_t largest = 0;
    for (int64_t group = 0; group < components.count; group++)
        largest = cv_max(largest, cv_component_size(&components, group));
    cv_add_count(step, "groups", (double)components.count);
    cv_set_outcome(step, "%s in %s, the largest of %s", cv_counted(rows, "row").text,
                   cv_counted(components.count, "group").text, cv_with_commas(largest).text);
}

/* The forest, and the numbering of the groups. */
static cv_memory_need estimate_memory(CV_UNUSED const cv_value *values, cv_forecast *forecast) {
    const size_t row_bytes = 2 * sizeof(int32_t) + 3 * sizeof(int64_t);
    return (cv_memory_need){(double)forecast->rows * (double)row_bytes, "the groups",
                            "use fewer rows"};
}

static const cv_output outputs[] = {
    {.name = "group"},
    {.name = "keep", .is_boolean = true},
    {0},
};

static cv_frame tabulate(const cv_dataset *dataset, const char *group,
                         CV_UNUSED const cv_value *values, cv_arena *arena) {
    cv_frame frame = {
        .columns = cv_arena_alloc(arena, sizeof outputs / sizeof *outputs, sizeof *frame.columns)};
    for (const cv_output *output = outputs; output->name; output++) {
        const cv_array *list = cv_find_array(&dataset->results, group, output->name);
        if (!list || !frame.columns)
            return (cv_frame){0};
        frame.axis = list->axes[0];
        frame.columns[frame.count] = cv_column_of_list(list, arena);
        frame.columns[frame.count++].name = output->name;
    }
    return arena->error->status ? (cv_frame){0} : frame;
}

const cv_stage cv_dedup_stage = {
    .name = "dedup",
    .summary = "groups of rows that are near copies",
    .description =
        "Finds every pair of rows within --radius, exactly as a direct float64 search\n"
        "would, and numbers the connected groups by their first rows. It drops nothing:\n"
        "'then subset --where dedup_keep' keeps the first row of each group.",
    .options = options,
    .needs = CV_NEEDS_SEARCH,
    .streams = true,
    .reads_half = true,
    .outputs = outputs,
    .main_output = "group",
    .tabulate = tabulate,
    .describes_rows = true,
    .check = check,
    .estimate_memory = estimate_memory,
    .run = run,
    .has_portable_bits = true,
};
