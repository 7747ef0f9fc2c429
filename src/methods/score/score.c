/* Scores of gene sets against control genes of like expression (Tirosh et al., 2016), with the
 * details of scanpy's score_genes but for the draw. */
#include "base/counted.h"
#include "methods/score/cell_cycle.h"
#include "methods/score/controls.h"
#include "methods/score/scores.h"
#include "methods/stage/lineage.h"
#include "methods/stage/model.h"

enum {
    GENES,
    CELL_CYCLE,
};

static const cv_option options[] = {
    [GENES] = {"--genes", CV_OPTION_SETS, "FILE", NULL, "one name on each line, or sets as GMT"},
    [CELL_CYCLE] = {"--cell-cycle", CV_OPTION_FLAG, NULL, NULL,
                    "score the S and G2M genes, and call the phase"},
    {0},
};

enum {
    CONTROLS = 50 /* from each bin */
};

static cv_status check(const cv_value *values, cv_error *error) {
    if (values[GENES].given && values[CELL_CYCLE].given)
        return cv_fail(error, CV_USAGE,
                       "score has both --genes and --cell-cycle; give it one, and add 'then score "
                       "--name GROUP' for the other");
    if (!values[GENES].given && !values[CELL_CYCLE].given)
        return cv_fail(error, CV_USAGE, "score has no genes; add --genes FILE or --cell-cycle");
    return CV_OK;
}

static void run(cv_step *step) {
    const bool is_cycle = step->values[CELL_CYCLE].given;
    const cv_gene_sets sets = is_cycle ? cv_sets_from_lists(step, cv_cycle_lists, CV_CYCLE_SETS)
                                       : cv_sets_from_file(step, &step->values[GENES]);
    const int32_t *controls =
        sets.members ? cv_draw_controls(step, &sets, is_cycle ? CV_CYCLE_CONTROLS : CONTROLS)
                     : NULL;
    if (!cv_ok(step->backend))
        return;
    const cv_score_plan plan = {sets.axis, step->columns.count, sets.members, controls, NULL};
    const double *scores = cv_score_rows(step, &plan);
    if (!scores)
        return;
    cv_add_count(step, "sets", (double)sets.axis.count);
    cv_add_count(step, "found_features", (double)sets.found);
    const char *what =
        is_cycle ? cv_annotate_phases(step, scores)
        : sets.axis.count > 1
            ? cv_arena_format(&step->arena, "%s", cv_counted(sets.axis.count, "set").text)
            : cv_arena_format(&step->arena, "'%.80s'", cv_axis_name(&sets.axis, 0));
    cv_set_outcome(step, "%s, from %s of %s", what, cv_with_commas(sets.found).text,
                   cv_counted(sets.listed, "gene").text);
}

static cv_memory_need estimate_memory(CV_UNUSED const cv_value *values, cv_forecast *forecast) {
    return (cv_memory_need){(double)forecast->columns * 3 * sizeof(double), "the sums of the genes",
                            "keep fewer columns"};
}

typedef struct {
    cv_score_plan plan;
    bool is_cycle;
} fitted_scores;

static void score_new_rows(cv_step *step, const void *state) {
    const fitted_scores *fitted = state;
    const double *scores = cv_score_rows(step, &fitted->plan);
    if (scores && fitted->is_cycle)
        cv_annotate_phases(step, scores);
}

static bool is_table_like(const cv_array *table, const cv_array *other) {
    return table && other && table->type == CV_INT32 && table->rank == 2 && !table->row_offsets &&
           table->shape[0] == other->shape[0] && table->shape[1] == other->shape[1] &&
           table->axes[0].count == table->shape[0] && table->axes[1].count == table->shape[1] &&
           cv_axis_name(&table->axes[1], 0);
}

/* Where the model's genes are among the present columns; NULL if one of them is not. */
static const int32_t *place_genes(cv_model *model, const cv_axis *genes) {
    int32_t *columns = cv_host_scratch(model->backend, genes->count, sizeof *columns);
    for (int64_t gene = 0; columns && gene < genes->count; gene++) {
        const int64_t origin = cv_axis_origin(genes, gene);
        if (origin >= model->origins || cv_index_at(model->places, origin) < 0)
            return NULL;
        columns[gene] = (int32_t)cv_index_at(model->places, origin);
    }
    return columns;
}

static void replay(cv_model *model, const cv_call *call) {
    const cv_array *members = cv_find_array(&model->stored->results, call->group, "members");
    const cv_array *controls = cv_find_array(&model->stored->results, call->group, "controls");
    const bool is_cycle = call->values[CELL_CYCLE].given;
    const bool fits = is_table_like(members, controls) && is_table_like(controls, members) &&
                      (!is_cycle || members->shape[1] == CV_CYCLE_SETS);
    const int32_t *columns = fits ? place_genes(model, &members->axes[0]) : NULL;
    if (!columns) {
        cv_refuse_model_array(model, call->group, members ? "controls" : "members");
        return;
    }
    fitted_scores *fitted = cv_model_add(model, call, score_new_rows, sizeof *fitted);
    if (fitted)
        *fitted = (fitted_scores){
            {members->axes[1], members->shape[0], members->data, controls->data, columns},
            is_cycle};
}

static const char *main_table(const cv_value *values) {
    return values[CELL_CYCLE].given ? "obs" : NULL;
}

static const cv_phrase methods[] = {
    {.text = "Cell-cycle phases were called by scoring the S and G2M genes", .when = "cell_cycle"},
    {.text = "Gene sets were scored", .when = "!cell_cycle"},
    {.text = " against control genes of similar expression",
     .authors = "Tirosh et al., 2016",
     .reference = "Tirosh I, et al. (2016). Dissecting the multicellular ecosystem of metastatic "
                  "melanoma by single-cell RNA-seq. Science 352, 189–196."},
    {0},
};

const cv_stage cv_score_stage = {
    .name = "score",
    .summary = "score gene sets, or the cell cycle",
    .description =
        "Gives each row its mean expression over a set of genes, less its mean over\n"
        "control genes that are drawn from the same levels of expression, as scanpy's\n"
        "score_genes does. Each set becomes an annotation; a lone list is named after its\n"
        "file. --cell-cycle makes S_score, G2M_score and phase.",
    .options = options,
    .methods = methods,
    .reads = cv_reads_expression,
    .expects = cv_expects_logarithms,
    .streams = true,
    .is_brief = true,
    .outputs = (const cv_output[]){{.name = "x"}, {.name = "members"}, {.name = "controls"}, {0}},
    .main_output = "x",
    .main_table = main_table,
    .describes_rows = true,
    .names_annotations = true,
    .check = check,
    .estimate_memory = estimate_memory,
    .run = run,
    .replay = replay,
};
