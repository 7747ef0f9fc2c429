/* Lloyd's k-means from given, random or k-means++ centres. */
#include "base/counted.h"
#include "methods/kmeans/operations.h"
#include "methods/kmeans/seeding.h"
#include "methods/shared/matrix/matrix.h"
#include "methods/shared/matrix/name_matching.h"
#include "methods/stage/model.h"

enum {
    CENTERS,
    CENTERS_FILE,
    INIT,
    RESTARTS,
    MAX_ITER,
    TOLERANCE,
};

static const cv_option options[] = {
    [CENTERS] = {"--centers", CV_OPTION_COUNT, "N", NULL, "the number of clusters"},
    [CENTERS_FILE] = {"--centers-file", CV_OPTION_MATRIX, "FILE", NULL,
                      "start from the rows of this matrix"},
    [INIT] = {"--init", CV_OPTION_CHOICE, "kmeans++|random", "kmeans++",
              "how starting centres are drawn"},
    [RESTARTS] = {"--restarts", CV_OPTION_COUNT, "N", "1", "keep the best of this many starts"},
    [MAX_ITER] = {"--max-iter", CV_OPTION_COUNT, "N", "100", "stop after this many updates"},
    [TOLERANCE] = {"--tolerance", CV_OPTION_POSITIVE, "SIZE", "1e-6",
                   "stop when no centre coordinate moves more"},
    {0},
};

static cv_status check(const cv_value *values, cv_error *error) {
    if (values[CENTERS].given == values[CENTERS_FILE].given)
        return cv_fail(error, CV_USAGE,
                       "kmeans needs exactly one of --centers N and --centers-file FILE");
    if (values[CENTERS_FILE].given && (values[INIT].given || values[RESTARTS].count > 1))
        return cv_fail(error, CV_USAGE,
                       "--centers-file fixes the start of kmeans, so %s would do nothing; remove "
                       "one of the two",
                       values[INIT].given ? "--init" : "--restarts");
    return CV_OK;
}

static int64_t cluster_count(cv_step *step) {
    const cv_matrix *matrix = step->matrix;
    const cv_value *option = &step->values[CENTERS_FILE];
    const cv_matrix *given = option->file ? &option->file->matrix : NULL;
    int64_t clusters = given ? given->rows : step->values[CENTERS].count;
    if (matrix->rows < 2)
        cv_reject(step->backend, "kmeans needs at least 2 rows but the matrix has %" PRId64,
                  matrix->rows);
    if (given && given->columns != matrix->columns)
        cv_reject(step->backend,
                  "the centres in %s have %" PRId64 " columns but the matrix has %" PRId64
                  "; give one centre per row, or add --centers%s",
                  option->path, given->columns, matrix->columns, cv_turning_flag(option->file));
    if (given) {
        cv_axis columns = cv_columns_of(option->file);
        cv_require_same_names(step->backend, (cv_side){&step->columns, "column", "the matrix"},
                              (cv_side){&columns, "column", option->path});
    }
    if (clusters >= matrix->rows)
        cv_reject(step->backend,
                  "%s gives %" PRId64 " centres but the matrix has %" PRId64 " rows; use %" PRId64
                  " or fewer",
                  given ? option->path : "--centers", clusters, matrix->rows, matrix->rows - 1);
    return clusters;
}

static void choose_centers(const cv_step *step, cv_lloyd *lloyd, uint64_t key) {
    const cv_matrix *centers = &lloyd->search.references.stored;
    if (step->values[CENTERS_FILE].file)
        cv_expand(step->backend, &step->operand, 0, (cv_standardization){0}, centers);
    else if (step->values[INIT].choice == 0)
        cv_draw_spread_centers(step->backend, lloyd, key);
    else
        cv_sample_rows(step->backend, &lloyd->search.queries.stored, centers->rows, key,
                       centers->values);
}

typedef struct {
    int32_t *cluster; /* these two are resident */
    double *centers;
    double *withinss;
    int32_t *size;
    double *total;
    int32_t *iterations;
    int32_t *converged;
} clustering;

static clustering declare_outputs(cv_step *step, int64_t clusters) {
    cv_axis axis = cv_numbered_axis(CV_CLUSTER_AXIS, clusters);
    clustering out;
    out.cluster = cv_resident_output(step, "cluster", cv_as_indices(cv_list_of(step->rows)));
    out.centers = cv_resident_output(step, "centers", cv_table_of(axis, step->columns));
    out.withinss = cv_host_output(step, "withinss", cv_list_of(axis));
    out.size = cv_host_output(step, "size", cv_as_counts(cv_list_of(axis)));
    out.total = cv_host_output(step, "tot_withinss", (cv_array){.type = CV_FLOAT64});
    out.iterations = cv_host_output(step, "iter", (cv_array){.type = CV_INT32});
    out.converged = cv_host_output(step, "converged", (cv_array){.type = CV_INT32});
    return out;
}

static void keep_if_better(cv_backend *backend, cv_lloyd *lloyd, bool first,
                           const clustering *best) {
    const cv_search *search = &lloyd->search;
    int64_t rows = search->queries.rows;
    int64_t clusters = search->references.rows;
    cv_matrix squares = cv_dense(cv_scratch(backend, rows, sizeof(double)), rows, 1);
    while (cv_next_block(&lloyd->pass)) {
        const cv_search block = cv_lloyd_block(backend, lloyd, false);
        CV_RUN_IN(backend, kmeans, assigned_squares, &block,
                  (double *)squares.values + lloyd->pass.first);
    }
    cv_gather_resident(&lloyd->pass, squares.values, sizeof(double));
    cv_cluster_sums sums = cv_new_cluster_sums(backend, &squares, clusters);
    double *resident = cv_scratch(backend, clusters, sizeof *resident);
    CV_RUN_IN(backend, lloyd, move_rows, &squares, search->index, &sums);
    CV_RUN_IN(backend, lloyd, update_clusters, &sums, false, resident,
              &lloyd->assigner.counters->change);
    double *withinss = cv_host_copy(backend, resident, clusters, sizeof *withinss);
    int64_t *sizes = cv_host_copy(backend, sums.sizes, clusters, sizeof *sizes);
    if (!cv_ok(backend))
        return;

    double total = 0;
    for (int64_t cluster = 0; cluster < clusters; cluster++)
        total += withinss[cluster];
    if (!first && total >= *best->total)
        return;
    CV_RUN(backend, copy, best->cluster, search->index, rows * sizeof *best->cluster);
    CV_RUN(backend, copy, best->centers, cv_centers_of(lloyd),
           search->references.stored.stored * sizeof *best->centers);
    for (int64_t cluster = 0; cluster < clusters; cluster++) {
        best->withinss[cluster] = withinss[cluster];
        best->size[cluster] = (int32_t)sizes[cluster];
    }
    *best->total = total;
    *best->iterations = (int32_t)lloyd->iterations;
    *best->converged = lloyd->converged;
}

static void describe(cv_step *step, const clustering *best, int64_t clusters) {
    int64_t empty = 0;
    for (int64_t cluster = 0; cluster < clusters; cluster++)
        empty += best->size[cluster] == 0;
    cv_set_outcome(step, "%s, %s after %s", cv_counted(clusters, "cluster").text,
                   *best->converged ? "converged" : "stopped",
                   cv_counted(*best->iterations, "iteration").text);
    if (!*best->converged)
        cv_warn(step,
                "the centres were still moving after %" PRId64 " iterations; raise --max-iter to "
                "let them settle",
                step->values[MAX_ITER].count);
    if (empty)
        cv_warn_also(step,
                     "%" PRId64 " of the %" PRId64 " clusters ended empty, as when there are "
                     "fewer distinct rows than centres or a start is poor; use fewer centres or "
                     "another start",
                     empty, clusters);
    if (isinf(*best->total))
        cv_warn_also(step,
                     "the sums of squares overflow float64 and are written as infinite%s; "
                     "scale the input down to get them",
                     step->values[RESTARTS].count > 1 ? ", so the first start was kept" : "");
}

static void run(cv_step *step) {
    cv_backend *backend = step->backend;
    const cv_value *values = step->values;
    int64_t clusters = cluster_count(step);
    if (!cv_ok(backend))
        return;
    clustering best = declare_outputs(step, clusters);
    cv_lloyd lloyd = cv_lloyd_prepare(backend, step->matrix, clusters);
    for (int64_t start = 0; start < values[RESTARTS].count && cv_ok(backend); start++) {
        CV_SCRATCH_SCOPE(backend);
        choose_centers(step, &lloyd, cv_random(step->seed, (uint64_t)start));
        cv_lloyd_run(backend, &lloyd, values[MAX_ITER].count, values[TOLERANCE].number);
        keep_if_better(backend, &lloyd, start == 0, &best);
    }
    cv_add_count(step, "refined_rows", (double)lloyd.assigner.refined_rows);
    cv_add_count(step, "float64_rows", (double)lloyd.assigner.direct_rows);
    if (cv_ok(backend))
        describe(step, &best, clusters);
}

/* Each row needs its squared distance and four labels: best, current, and one for each sum. */
static cv_memory_need estimate_memory(const cv_value *values, cv_forecast *forecast) {
    const cv_input *file = values[CENTERS_FILE].file;
    const int64_t clusters = file ? file->matrix.rows : values[CENTERS].count;
    if (clusters >= forecast->rows)
        return (cv_memory_need){0};
    const size_t row_bytes = 4 * sizeof(int32_t) + sizeof(double);
    const size_t center_bytes = (2 + CV_LIMBS_PER_VALUE) * forecast->columns * sizeof(double);
    return (cv_memory_need){(double)forecast->rows * (double)row_bytes +
                                (double)clusters * (double)center_bytes,
                            "the clustering", "use fewer centres or rows"};
}

static void assign_new_rows(cv_step *step, const void *state) {
    const cv_array *fitted = state;
    cv_backend *backend = step->backend;
    int32_t *labels = cv_resident_output(step, "cluster", cv_as_indices(cv_list_of(step->rows)));
    cv_lloyd lloyd = cv_lloyd_prepare(backend, step->matrix, fitted->shape[0]);
    const cv_matrix *centers = &lloyd.search.references.stored;
    CV_RUN(backend, upload, centers->values, fitted->data, centers->stored * sizeof(double));
    cv_lloyd_run(backend, &lloyd, 0, 0);
    CV_RUN(backend, copy, labels, lloyd.search.index, step->matrix->rows * sizeof *labels);
}

static void replay(cv_model *model, const cv_call *call) {
    const cv_array *centers = cv_model_array(model, call, "centers", 2, 1);
    cv_array *fitted = cv_model_add(model, call, assign_new_rows, sizeof *fitted);
    if (fitted)
        *fitted = *centers;
}

static const cv_output outputs[] = {
    {.name = "cluster", .kind = CV_LABELS, .anndata_key = "*"},
    {.name = "centers"},
    {.name = "withinss", .kind = CV_CLUSTER_SQUARES},
    {.name = "size"},
    {.name = "tot_withinss", .kind = CV_TOTAL_SQUARES},
    {.name = "iter"},
    {.name = "converged"},
    {0},
};

static const cv_phrase methods[] = {
    {.text = "{cells} were clustered by k-means",
     .authors = "Lloyd, 1982",
     .reference = "Lloyd SP (1982). Least squares quantization in PCM. IEEE Transactions on "
                  "Information Theory 28, 129–137."},
    {.text = " with k = {centers}", .when = "centers"},
    {.text = " from given centres", .when = "centers_file"},
    {.text = ", starting by {init}", .when = "!centers_file"},
    {.text = " and keeping the best of {restarts} starts", .when = "!restarts=1"},
    {0},
};

const cv_stage cv_kmeans_stage = {
    .name = "kmeans",
    .summary = "k-means clusters",
    .description =
        "Assigns each row to its nearest centre (Euclidean; ties go to the lower centre)\n"
        "and moves the centres to their members' means, until they settle. An empty\n"
        "cluster keeps its centre. Starting centres are drawn by --seed.",
    .options = options,
    .methods = methods,
    .needs = CV_NEEDS_SEARCH,
    .streams = true,
    .reads_half = true,
    .outputs = outputs,
    .main_output = "cluster",
    .describes_rows = true,
    .check = check,
    .estimate_memory = estimate_memory,
    .run = run,
    .replay = replay,
};
