/* How a stage describes itself. Parsing, help, planning, provenance, the writers, the report,
 * verify and predict all work from this description, so nothing else needs to know the stage. */
#pragma once

#include "methods/stage/forecast.h"
#include "methods/stage/frame.h"
#include "methods/stage/neighbour_cache.h"
#include "methods/stage/options.h"

/* What a stage does to the current matrix. */
typedef enum {
    CV_KEEPS_MATRIX,
    CV_WRITES_MATRIX, /* keeps it, and has the outputs hold it */
    CV_DROPS_ENTRIES, /* keeps the values of the rows and columns that remain */
    CV_MAKES_VALUES,
    CV_MAKES_SCORES, /* replaces it with the stage's CV_SCORES output */
} cv_effect;

/* The values that a stage is meant for. */
typedef enum {
    CV_ANY_UNITS,
    CV_COUNT_UNITS,
    CV_LOG_UNITS,
} cv_units;

/* A part of the sentence that a paper's methods would have on a stage. In its text, {KEY} stands
 * for that detail or else parameter in the provenance. {cell}, {cells}, {gene} and {genes} become
 * "row" and "column" where the data need not be cells. */
typedef struct {
    const char *text; /* NULL ends a table */
    /* "KEY" if that is set, "KEY=VALUE", or either after a '!'; NULL for always. */
    const char *when;
    const char *authors;   /* as cited after the text, with the year; may be NULL */
    const char *reference; /* of that paper, in full */
} cv_phrase;

/* What the report calls a measure of each row. Stages that share a measure share its title. */
#define CV_COUNTS_TITLE "Counts"
#define CV_GENES_TITLE "Genes"
#define CV_MITOCHONDRIAL_TITLE "Mitochondrial %"

typedef struct {
    double lower; /* NaN for none */
    double upper;
} cv_limits;

struct cv_call;
struct cv_model;
struct cv_rerun;
struct cv_step;

/* Only the first four fields and `run` are required. A hook gets `values` for each option in order.
 * The stage's "group" is the folder of a result that holds its outputs. */
typedef struct {
    const char *name;
    const char *summary;     /* one line */
    const char *description; /* a paragraph for help, wrapped at 80 columns */
    const cv_option *options;
    /* Without these, the report names a stage that computes anything, with its options. */
    const cv_phrase *methods;
    /* The fixed limits within which it keeps rows, for the report's histograms of this title. */
    cv_limits (*limits)(const cv_value *values, const char *title);

    /* What it reads besides the current matrix. */
    /* The key of the matrix that it works on, unless --use gives one: see lineage.h. A stage that
     * keeps the matrix only borrows that one, and leaves the current matrix as it was. */
    const char *(*reads)(const cv_value *values);
    /* The engine warns if that matrix seems to be in other units: see units.h. */
    cv_units (*expects)(const cv_value *values);
    /* Whether it gets the counts beside that matrix, which stays current: see cv_step. */
    bool (*also_reads_counts)(const cv_value *values);
    /* For a stage that comes first and takes several inputs: sets how they are read as one. */
    void (*stacks_inputs)(const cv_value *values, cv_samples *samples);
    unsigned needs;    /* libraries and self-tests that the GPU must load: CV_NEEDS_ flags */
    unsigned uses;     /* an earlier search or graph that it builds on: CV_CACHED_ flags */
    bool skips_matrix; /* given those, it can run on a result that holds no matrix */
    bool streams;      /* it can work on a lazy matrix, and ranks then share the work */
    bool is_brief;     /* with so few passes that a compact matrix is not worth widening for it */
    bool reads_half;   /* it takes a dense float16 matrix as it is; others get it as float32 */

    /* What it makes. */
    const cv_output *outputs; /* NULL when the stage owns no group */
    const char *main_output;  /* its main table if that is not the matrix; "" for the whole group */
    const char *(*main_table)(const cv_value *values); /* in its place, one outside its group */
    /* Makes the table that text outputs hold for the whole group, from its results on the host. It
     * has no columns if a result is missing. A format of numbers alone holds `main_output`. */
    cv_frame (*tabulate)(const cv_dataset *dataset, const char *group, const cv_value *values,
                         cv_arena *arena);
    bool describes_rows;    /* its lists and tables along the rows follow later selections */
    bool names_annotations; /* it adds some whose names show only as it runs */
    cv_effect effect;
    /* The dataset keeps the matrix going into it as these layers (a sum of 1 << cv_layer), unless
     * an earlier stage's input already is that layer. */
    unsigned saves_input;
    bool (*changes_rows)(const cv_value *values);  /* may it drop, reorder or replace them? */
    bool (*keeps_columns)(const cv_value *values); /* will its list of the kept ones have all? */
    bool (*mixes_rows)(const cv_value *values); /* does a row's new value depend on other rows? */
    bool (*takes_log)(const cv_value *values);  /* is its matrix on a log1p scale? */
    unsigned (*fills_cache)(const cv_value *values); /* one CV_CACHED_ flag, or 0 */
    bool has_uns_params; /* AnnData's uns/GROUP/params holds its options */

    /* Before any input is read. `check` refuses combinations of options with CV_USAGE. `advise`
     * words a warning about a likely mistake around chain[position], or returns NULL. */
    cv_status (*check)(const cv_value *values, cv_error *error);
    const char *(*advise)(const struct cv_call *chain, int position, int length, cv_arena *arena);

    /* Before the matrix is read, on a step that has only its values and the input's axes: asks
     * cv_step_annotation for each name in its options, and checks what it can of those it gets. */
    void (*check_annotations)(struct cv_step *step);

    /* Returns the least memory that the stage needs for the forecast input, or 0 if `run` will
     * refuse these options, and changes the forecast into that of its output. If NULL, the stage
     * needs its whole matrix unless it streams, and the shape of any matrix it makes is unknown. */
    cv_memory_need (*estimate_memory)(const cv_value *values, cv_forecast *forecast);

    /* Reports failure through step->backend->error. */
    void (*run)(struct cv_step *step);

    /* For predict: adds to the model what takes new rows through this past call (model.h). If NULL,
     * predict passes over a stage that keeps the matrix, and refuses any other. */
    void (*replay)(struct cv_model *model, const struct cv_call *call);

    /* For verify, whose tolerances are in cudaverse-result(5). `is_equivalent` says whether an
     * output beyond its tolerance is another, equally right answer (rerun.h). */
    bool has_portable_bits; /* from the same matrix, every device gives the same bits */
    bool (*is_equivalent)(const struct cv_rerun *rerun, const cv_array *fresh);
} cv_stage;

/* A stage with the values of its options: one link of a chain. */
typedef struct cv_call {
    const cv_stage *stage;
    const char *group; /* NULL when the stage owns none */
    cv_value values[CV_MAX_OPTIONS];
    const char *use; /* the key of the matrix that it is told to work on, or NULL */
} cv_call;

/* In the order of the help, up to NULL. */
extern const cv_stage *const cv_stages[];

/* These return NULL, or -1, if there is none of that name. */
const cv_stage *cv_find_stage(const char *name);
const cv_output *cv_find_output(const cv_stage *stage, const char *name);
int cv_find_option(const cv_stage *stage, const char *name);

/* The stage's first output of this kind, or NULL. */
const cv_output *cv_output_of_kind(const cv_stage *stage, cv_output_kind kind);

/* The names of its outputs, joined by commas. */
const char *cv_output_names(const cv_stage *stage, cv_arena *arena);

/* The names of the stages that pass the test, as "a, b and c" with `last_word` for "and". */
const char *cv_stage_names(bool (*test)(const cv_stage *), const char *last_word, cv_arena *arena);

/* A `changes_rows` for a stage that does so whatever its options. */
bool cv_always(const cv_value *values);

/* Likewise for `expects`. */
cv_units cv_expects_counts(const cv_value *values);
cv_units cv_expects_logarithms(const cv_value *values);

static inline bool cv_alters_matrix(const cv_stage *stage) {
    return stage->effect > CV_WRITES_MATRIX;
}

/* Whether its whole work is to have the outputs hold the matrix. */
static inline bool cv_passes_matrix_on(const cv_stage *stage) {
    return stage->effect == CV_WRITES_MATRIX && !stage->skips_matrix;
}

static inline bool cv_saves_layer(const cv_stage *stage, cv_layer layer) {
    return stage->saves_input & 1U << layer;
}

static inline bool cv_changes_rows(const cv_call *call) {
    return call->stage->changes_rows && call->stage->changes_rows(call->values);
}

static inline bool cv_mixes_rows(const cv_call *call) {
    return call->stage && call->stage->mixes_rows && call->stage->mixes_rows(call->values);
}

/* Whether it puts other entries in the place of the rows, as a transpose does. */
static inline bool cv_replaces_rows(const cv_call *call) {
    return call->stage->effect == CV_MAKES_VALUES && cv_changes_rows(call);
}

/* Whether its results relate rows to each other, so that a selection of rows cannot keep them. */
static inline bool cv_relates_rows(const cv_stage *stage) {
    return cv_output_of_kind(stage, CV_NEIGHBOURS) || cv_output_of_kind(stage, CV_GRAPH);
}

/* NULL if it works on whichever matrix is current. */
static inline const char *cv_key_used_by(const cv_call *call) {
    return call->use || !call->stage || !call->stage->reads ? call->use
                                                            : call->stage->reads(call->values);
}

static inline bool cv_borrows_matrix(const cv_call *call) {
    return !call->use && cv_key_used_by(call) && call->stage->effect == CV_KEEPS_MATRIX;
}

/* Whether the matrix that it names takes the place of the current one for good. */
static inline bool cv_chooses_matrix(const cv_call *call) {
    return cv_key_used_by(call) && !cv_borrows_matrix(call);
}

static inline unsigned cv_fills_cache(const cv_call *call) {
    return call->stage->fills_cache ? call->stage->fills_cache(call->values) : 0;
}

/* Whether a call that fills the cache searched by cosine distance. */
bool cv_searches_by_cosine(const cv_call *call);
