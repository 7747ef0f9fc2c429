/* Highly variable genes, in three flavours, over all rows or within each batch of them. */
#include "methods/hvg/hvg.h"

#include "methods/stage/model.h"
#include "methods/stage/uns.h"

enum {
    FEATURES,
    FLAVOR,
    BY,
};

enum {
    SEURAT,
    SEURAT_V3,
    PEARSON_RESIDUALS,
};

static const cv_option options[] = {
    [FEATURES] = {"--features", CV_OPTION_COUNT, "N", "2000", "how many columns to keep"},
    [FLAVOR] = {"--flavor", CV_OPTION_CHOICE, "seurat|seurat_v3|pearson_residuals", "seurat",
                "how to measure variability"},
    [BY] = {"--by", CV_OPTION_TEXT, "A[,B]", NULL, "rank the columns within each of these groups"},
    {0},
};

/* A result from before there were flavours has the choice -1. */
static bool reads_counts(const cv_value *values) {
    return values[FLAVOR].choice > SEURAT;
}

static cv_units expects(const cv_value *values) {
    return reads_counts(values) ? CV_COUNT_UNITS : CV_LOG_UNITS;
}

static void check_annotations(cv_step *step) {
    if (step->values[BY].given)
        cv_check_group_keys(step, step->values[BY].text, options[BY].name);
}

static void measure_counts(cv_step *step, const cv_matrix *counts, cv_batches *batches) {
    cv_backend *backend = step->backend;
    CV_SCRATCH_SCOPE(backend);
    const cv_group_moments moments = cv_measure_groups(backend, counts, &batches->groups,
                                                       (cv_value_transform){0}, CV_USUAL_COUNT);
    if (cv_ok(backend) && moments.summary.found[CV_FIRST_NEGATIVE] != CV_NOT_FOUND) {
        const uint64_t position = cv_summarize_values(backend, counts).found[CV_FIRST_NEGATIVE];
        const cv_entry entry = cv_entry_at(backend, counts, (int64_t)position);
        cv_reject(backend,
                  "%s, %s holds %g, but --flavor %s needs counts; start from the raw counts, or "
                  "name their layer with --use",
                  cv_row_place(step, entry.row).text, cv_column_place(step, entry.column).text,
                  entry.value, step->values[FLAVOR].text);
    }
    if (moments.overflows)
        cv_reject(backend,
                  "the squares of values up to %.3g overflow float64; scale the input down",
                  cv_largest_magnitude(&moments.summary));
    cv_fill_batches(step, batches, &moments);
}

static cv_choice choose_from_counts(cv_step *step, cv_batches *batches, int64_t wanted) {
    const cv_matrix *counts = step->counts ? step->counts : step->matrix;
    const bool is_pearson = step->values[FLAVOR].choice == PEARSON_RESIDUALS;
    measure_counts(step, counts, batches);
    cv_output_overall_moments(step, batches);
    double *scores =
        cv_host_scratch(step->backend, batches->count * batches->columns, sizeof *scores);
    if (!scores)
        return (cv_choice){0};
    cv_span span = cv_span_begin(step->backend);
    (is_pearson ? cv_residual_variances : cv_standardized_variances)(step->backend, counts, batches,
                                                                     scores);
    cv_span_end(step->backend, span);
    cv_output_batch_means(step, is_pearson ? "residual_variance" : "standardized_variance", batches,
                          scores);
    return cv_choose_by_rank(step, batches, scores, wanted);
}

static void keep_columns(cv_step *step, cv_choice kept, int64_t wanted) {
    if (kept.count == 0)
        cv_reject(step->backend,
                  "none of the %" PRId64 " columns varies more than another; leave hvg out",
                  step->columns.count);
    if (kept.count != wanted)
        cv_warn_also(step, "kept %" PRId64 " columns rather than %" PRId64 ", because %s",
                     kept.count, wanted,
                     kept.count > wanted ? "several tie for the last place"
                                         : "no more of them vary");
    cv_select_next(step, (cv_choice){0}, kept);
    cv_output_origins(step, "features", step->next_columns);
    cv_add_count(step, "kept_features", (double)step->next_columns.count);
    cv_tell_kept(step);
}

static void run(cv_step *step) {
    const cv_value *values = step->values;
    const int64_t wanted = values[FEATURES].count;
    if (step->rows.count < 2)
        cv_reject(step->backend, "hvg needs at least 2 rows but the matrix has 1");
    if (!reads_counts(values) && !values[BY].given) {
        keep_columns(step, cv_choose_dispersed(step, wanted), wanted);
        return;
    }
    cv_batches batches =
        cv_make_batches(step, values[BY].given ? values[BY].text : NULL, options[BY].name);
    if (!cv_ok(step->backend))
        return;
    keep_columns(step,
                 (reads_counts(values) ? choose_from_counts
                                       : cv_choose_dispersed_in)(step, &batches, wanted),
                 wanted);
    cv_set_outcome(
        step, "%s",
        cv_arena_format(&step->arena, "%s%s", step->outcome, cv_tell_batches(step, &batches)));
}

static cv_memory_need estimate_memory(const cv_value *values, cv_forecast *forecast) {
    const cv_memory_need moments = {cv_group_moments_bytes(1, forecast->columns),
                                    "the sums of the columns",
                                    "keep fewer columns, as filter --min-observations does"};
    const cv_memory_need need =
        reads_counts(values) || values[BY].given ? moments : cv_moments_need(forecast);
    *forecast = (cv_forecast){.rows = forecast->rows};
    return need;
}

static void add_flavor(cv_uns *uns, CV_UNUSED const cv_array *features) {
    const cv_value *flavor = uns->values && reads_counts(uns->values) ? &uns->values[FLAVOR] : NULL;
    uns->put_text(uns, "hvg/flavor", flavor ? flavor->text : "seurat");
    if (flavor && flavor->choice == PEARSON_RESIDUALS)
        uns->put_text(uns, "hvg/computed_on", "counts");
}

static const cv_output outputs[] = {
    {.name = "features",
     .kind = CV_KEPT_COLUMNS,
     .anndata_key = "highly_variable",
     .add_to_uns = add_flavor},
    {.name = "mean", .anndata_key = "means"},
    {.name = "dispersion", .anndata_key = "dispersions_norm"},
    {.name = "log_dispersion", .anndata_key = "dispersions"},
    {.name = "variance", .anndata_key = "variances"},
    {.name = "standardized_variance", .anndata_key = "variances_norm"},
    {.name = "residual_variance", .anndata_key = "residual_variances"},
    {.name = "rank", .anndata_key = "highly_variable_rank"},
    {.name = "groups", .anndata_key = "highly_variable_nbatches"},
    {.name = "in_all_groups", .anndata_key = "highly_variable_intersection", .is_boolean = true},
    {0},
};

static const cv_phrase methods[] = {
    {.text = "The {kept_features} most variable {genes} were selected by "},
    {.text = "normalised dispersion",
     .when = "flavor=seurat",
     .authors = "Satija et al., 2015",
     .reference = "Satija R, et al. (2015). Spatial reconstruction of single-cell gene expression "
                  "data. Nature Biotechnology 33, 495–502."},
    {.text = "standardised variance",
     .when = "flavor=seurat_v3",
     .authors = "Stuart et al., 2019",
     .reference = "Stuart T, et al. (2019). Comprehensive integration of single-cell data. Cell "
                  "177, 1888–1902."},
    {.text = "the variance of Pearson residuals",
     .when = "flavor=pearson_residuals",
     .authors = "Lause et al., 2021",
     .reference = "Lause J, Berens P, Kobak D (2021). Analytic Pearson residuals for normalization "
                  "of single-cell RNA-seq UMI data. Genome Biology 22, 258."},
    {.text = ", ranked within each {by}", .when = "by"},
    {0},
};

const cv_stage cv_hvg_stage = {
    .name = "hvg",
    .summary = "keep the highly variable columns",
    .description =
        "Keeps the columns that vary most for their mean, in their order, as scanpy does.\n"
        "The seurat flavour expects the result of normalize --log1p. The other two rank\n"
        "the columns by the counts, whether or not normalize came before. With --by, it\n"
        "keeps those that rank highest within the most groups, such as samples.",
    .options = options,
    .methods = methods,
    .expects = expects,
    .also_reads_counts = reads_counts,
    .streams = true,
    .is_brief = true,
    .outputs = outputs,
    .effect = CV_DROPS_ENTRIES,
    .saves_input = 1 << CV_EXPRESSION,
    .check_annotations = check_annotations,
    .estimate_memory = estimate_memory,
    .run = run,
    .replay = cv_replay_selection,
};
