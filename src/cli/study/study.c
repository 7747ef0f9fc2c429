/* The study recipe: the usual analysis, written out as a chain of stages. */
#include <omp.h>

#include "base/counted.h"
#include "cli/flags.h"
#include "cli/study/design.h"
#include "engine/plan/series.h"
#include "methods/stage/lineage.h"

static const char sample_annotation[] = "sample";

/* The options that the recipe hands to a stage, with a default of its own where it has one. */
static const struct passed_option {
    const char *stage;
    const char *name;
    const char *preset;
} passed_options[] = {
    {"merge", "--join", NULL},
    {"qc", "--share", NULL},
    {"qc", "--mads", NULL},
    {"doublets", "--rate", NULL},
    {"doublets", "--threshold", NULL},
    {"filter", "--min-counts", NULL},
    {"filter", "--max-share", NULL},
    {"filter", "--min-observations", "3"},
    {"filter", "--min-features", "1"}, /* qc may miss an empty cell, which normalize refuses */
    {"normalize", "--scale-factor", "1e4"},
    {"hvg", "--flavor", NULL},
    {"hvg", "--features", NULL},
    {"pca", "--components", "50"},
    {"harmony", "--theta", NULL},
    {"knn", "-k", NULL},
    {"knn", "--metric", NULL},
    {"knn", "--recall", NULL},
    {"graph", "--weighting", "umap"},
    {"leiden", "--resolution", NULL},
    {"umap", "--neighbors", NULL},
    {"umap", "--min-dist", NULL},
    {"markers", "--method", NULL},
    {"markers", "--top", NULL},
    {"markers", "--genes", NULL},
};

enum {
    PASSED_OPTIONS = sizeof passed_options / sizeof *passed_options
};

/* In the order of the choices of --skip. */
enum {
    QC,
    DOUBLETS,
    HARMONY,
    UMAP,
    MARKERS,
    SKIPPABLE_STAGES,
};

typedef struct {
    word_list values[PASSED_OPTIONS];
    bool is_used[PASSED_OPTIONS];
    bool skips[SKIPPABLE_STAGES];
    bool names_sheet;
    const char *by;    /* the annotation that names the samples; NULL for one sample */
    const char *batch; /* those that harmony corrects for, in its place */
    const char *use;   /* the key of the counts, if the user gave one */
    bool has_counts;   /* the chain so far has made them the matrix */
    study_design design;
    word_list chain;
} study_recipe;

static cv_status add_value(const cli_flag *flag, const char *text, cv_error *error) {
    add_word(flag->target, text);
    return error->status;
}

static cv_status skip_stage(const cli_flag *flag, const char *text, cv_error *error) {
    const int stage = parse_as(CV_OPTION_CHOICE, flag, text, error).choice;
    if (!error->status)
        ((bool *)flag->target)[stage] = true;
    return error->status;
}

static void list_flags(command_line *line, flag_list *list) {
    cv_arena *arena = &line->request->arena;
    study_recipe *study = line->recipe = cv_arena_alloc(arena, 1, sizeof *study);
    if (!study)
        return;
    const cli_flag own[] = {
        {"--dry-run", .help = "print the chain, and run nothing", .given = &line->is_dry_run},
        {"--samples", "SHEET", NULL, "as for merge, and needed only for a pipe", add_value,
         &line->operands, .given = &study->names_sheet},
        {"--by", "ANNOTATION", NULL, "names the samples (default: sample, if it varies)", set_text,
         .target = &study->by},
        {"--batch", "A[,B]", NULL, "what harmony corrects for (default: the samples)", set_text,
         .target = &study->batch},
        {"--use", "KEY", NULL, "where the counts are, such as raw or a layer", set_text,
         .target = &study->use},
        {"--skip", "qc|doublets|harmony|umap|markers", NULL, "leave this stage out; may repeat",
         skip_stage, study->skips, .repeats = true},
    };
    for (size_t i = 0; i < sizeof own / sizeof *own; i++)
        add_flag(list, "", own[i].name, own[i]);
    for (int i = 0; i < PASSED_OPTIONS; i++) {
        const struct passed_option *passed = &passed_options[i];
        const cv_stage *stage = cv_find_stage(passed->stage);
        const cv_option *option = &stage->options[cv_find_option(stage, passed->name)];
        study->values[i].arena = arena;
        add_flag(list, "", passed->name,
                 (cli_flag){"", option->argument, passed->preset ? passed->preset : option->preset,
                            cv_arena_format(arena, "for %s", stage->name), add_value,
                            &study->values[i], .repeats = option->kind == CV_OPTION_TEXTS});
    }
    for (int i = 0; i < list->count; i++)
        list->flags[i].scope = FOR_CHAIN;
}

/* As the user gave it, or NULL. */
static const char *value_of(const study_recipe *study, const char *name) {
    for (int i = 0; i < PASSED_OPTIONS; i++)
        if (strcmp(passed_options[i].name, name) == 0 && study->values[i].count)
            return study->values[i].items[0];
    return NULL;
}

static void begin_stage(study_recipe *study, const char *stage) {
    if (study->chain.count)
        add_word(&study->chain, "then");
    add_word(&study->chain, stage);
}

static void add_options(study_recipe *study, const char *stage, const char *by) {
    if (by)
        add_option(&study->chain, "--by", by);
    for (int i = 0; i < PASSED_OPTIONS; i++) {
        const struct passed_option *passed = &passed_options[i];
        const word_list *values = &study->values[i];
        if (strcmp(passed->stage, stage) != 0)
            continue;
        study->is_used[i] = true;
        if (passed->preset && values->count == 0)
            add_option(&study->chain, passed->name, passed->preset);
        for (int value = 0; value < values->count; value++)
            add_option(&study->chain, passed->name, values->items[value]);
    }
}

/* A stage that reads the counts of itself must be told of any that go by another key. */
static void add_use(study_recipe *study, const cv_stage *stage) {
    if (stage->stacks_inputs)
        return;
    if (study->use && (!study->has_counts || stage->reads == cv_reads_counts))
        add_option(&study->chain, "--use", study->use);
    else if (!study->has_counts && study->design.has_other_counts)
        add_option(&study->chain, "--use", "counts");
    study->has_counts = true;
}

/* The first stage takes the inputs that are still in `line`. */
static void add_stage(command_line *line, const char *stage, const char *by) {
    study_recipe *study = line->recipe;
    begin_stage(study, stage);
    for (int i = 0; i < line->operands.count; i++) {
        const char *path = line->operands.items[i];
        add_word(&study->chain, cv_find_stage(path) /* the parser would miss a 'then' before it */
                                    ? cv_arena_format(study->chain.arena, "./%s", path)
                                    : path);
    }
    add_use(study, cv_find_stage(stage));
    line->operands.count = 0;
    add_options(study, stage, by);
}

static void add_cleaning(command_line *line) {
    study_recipe *study = line->recipe;
    const bool *skips = study->skips;
    if (!skips[QC])
        add_stage(line, "qc", study->by);
    if (!skips[DOUBLETS])
        add_stage(line, "doublets", study->by);
    if (!skips[QC] || !skips[DOUBLETS])
        add_stage(line, "subset", NULL);
    if (!skips[QC])
        add_option(&study->chain, "--where", "qc_outlier == false");
    if (!skips[DOUBLETS])
        add_option(&study->chain, "--where", "predicted_doublet == false");
    add_stage(line, "filter", NULL);
}

/* Of a list of resolutions, the first. */
static const char *clusters_of(study_recipe *study) {
    const char *resolutions = value_of(study, "--resolution");
    return resolutions && strchr(resolutions, ',')
               ? cv_series_group("leiden", resolutions, study->chain.arena)
               : "leiden";
}

static void add_analysis(command_line *line) {
    study_recipe *study = line->recipe;
    const char *batch = study->batch ? study->batch : study->by;
    add_stage(line, "normalize", NULL);
    add_word(&study->chain, "--log1p");
    add_stage(line, "hvg", study->by);
    add_stage(line, "pca", NULL);
    if (!value_of(study, "--components")) /* how many rows and genes remain is not known yet */
        add_word(&study->chain, "--or-fewer");
    if (batch && !study->skips[HARMONY])
        add_stage(line, "harmony", batch);
    add_stage(line, "knn", NULL);
    add_stage(line, "graph", NULL);
    add_stage(line, "leiden", NULL);
    if (!study->skips[UMAP])
        add_stage(line, "umap", NULL);
    if (!study->skips[MARKERS])
        add_stage(line, "markers", clusters_of(study));
}

static void choose_samples(command_line *line) {
    study_recipe *study = line->recipe;
    const study_design design = study->design;
    /* The run checks a name that the user gave. That of a single file may have just one value. */
    if (study->by && (design.rows == 0 || design.samples != 1))
        return;
    study->by = NULL;
    /* Plate-based data often has a `sample` for each cell. */
    if (design.rows > 0 && design.samples > cv_max(design.rows / 2, 1))
        add_word(
            &line->warnings,
            cv_arena_format(study->chain.arena,
                            "the annotation '%s' has %s in %s, so the study takes them for one "
                            "sample; name the samples with --by ANNOTATION",
                            sample_annotation, cv_counted(design.samples, "value").text,
                            cv_counted(design.rows, "row").text));
    else if (design.samples > 1 || (design.is_sheet && design.samples == 0))
        study->by = sample_annotation;
    else if (!study->batch && !study->skips[HARMONY])
        line->note = design.samples ? "there is one sample, so the study has no harmony"
                                    : "no annotation 'sample' was found, so the study has no "
                                      "harmony; --by ANNOTATION names the samples";
}

static void warn_of_unused(command_line *line) {
    const study_recipe *study = line->recipe;
    for (int i = 0; i < PASSED_OPTIONS; i++)
        if (study->values[i].count && !study->is_used[i])
            add_word(&line->warnings,
                     cv_arena_format(study->chain.arena,
                                     "%s does nothing, since this study has no %s",
                                     passed_options[i].name, passed_options[i].stage));
    if (study->batch && study->skips[HARMONY])
        add_word(&line->warnings, "--batch does nothing, since this study has no harmony");
}

static word_list expand(command_line *line) {
    study_recipe *study = line->recipe;
    study->chain.arena = &line->request->arena;
    omp_set_num_threads(line->request->threads);
    if (study->names_sheet && line->operands.count > 1)
        cv_fail(study->chain.arena->error, CV_USAGE,
                "study has both inputs and a sheet; name either the inputs or a sheet of them");
    study->design = study->names_sheet
                        ? design_of_sheet(line->operands.items[0], line->request->input)
                        : find_design(&line->operands, line->request->input,
                                      study->by ? study->by : sample_annotation);
    choose_samples(line);
    if (study->design.is_sheet) {
        begin_stage(study, "merge");
        add_option(&study->chain, "--samples", line->operands.items[--line->operands.count]);
        add_options(study, "merge", NULL);
    } else if (line->operands.count > 1) {
        add_stage(line, "merge", NULL);
    }
    add_cleaning(line);
    add_analysis(line);
    warn_of_unused(line);
    return study->chain;
}

const cli_command study_command = {
    .name = "study",
    .operand = "SHEET|INPUT...",
    .summary = "the usual analysis, from counts to clusters and their markers",
    .description =
        "Stands for this chain, less what does not apply. One INPUT needs no merge, and one\n"
        "sample no harmony. The provenance records the chain, and --dry-run prints it.\n"
        "\n"
        "  merge --samples SHEET then qc --by sample then doublets --by sample\n"
        "  then subset --where 'qc_outlier == false' --where 'predicted_doublet == false'\n"
        "  then filter --min-observations 3 --min-features 1\n"
        "  then normalize --scale-factor 1e4 --log1p then hvg --by sample\n"
        "  then pca --components 50 --or-fewer then harmony --by sample then knn\n"
        "  then graph --weighting umap then leiden then umap then markers --by leiden\n"
        "\n"
        "'cudaverse STAGE --help' describes the options that go to a stage. With a list of\n"
        "resolutions, the markers are those of the first.",
    .scope = FOR_CHAIN,
    .list_flags = list_flags,
    .expand = expand,
};
