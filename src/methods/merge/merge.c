/* Stacks several inputs. The readers do that (io/samples), so that whatever reads the run's input
 * again gets the same stack; the stage only holds the options and has the matrix written. */
#include "base/counted.h"
#include "methods/stage/step.h"

enum {
    SAMPLES,
    JOIN,
};

enum {
    INNER,
    OUTER,
};

static const cv_option options[] = {
    [SAMPLES] = {"--samples", CV_OPTION_TEXT, "SHEET", NULL,
                 "a table of the inputs, in place of INPUT..."},
    [JOIN] = {"--join", CV_OPTION_CHOICE, "inner|outer", "inner",
              "keep the columns that all samples have, or any has"},
    {0},
};

static void describe_samples(const cv_value *values, cv_samples *samples) {
    samples->sheet = values[SAMPLES].text;
    samples->is_outer = values[JOIN].choice == OUTER;
}

/* A published .h5ad often has normalised values in X, and no later stage could tell. */
static void warn_of_mixed_values(cv_step *step, int count) {
    const char *counted = NULL;
    const char *normalised = NULL;
    for (int i = count - 1; i >= 0; i--) {
        const cv_input_part *part = &step->input->parts[i];
        if (part->holds_scores && count > 1)
            cv_warn(
                step,
                "the sample '%.60s' is a result's scores, which compare only if all come from one "
                "model; merge the inputs behind the results, or their .h5ad outputs",
                part->sample);
        counted = part->looks_counted ? part->sample : counted;
        normalised = part->looks_normalised ? part->sample : normalised;
    }
    if (counted && normalised)
        cv_warn(
            step,
            "the sample '%.60s' looks like counts but '%.60s' looks normalised, so they do not "
            "compare; first take the counts out of it, as with 'cudaverse convert --use counts'",
            counted, normalised);
}

static void run(cv_step *step) {
    const int count = step->input ? step->input->part_count : 0;
    warn_of_mixed_values(step, count);
    cv_add_count(step, "samples", count);
    cv_add_text(step, "layout", cv_is_sparse(step->matrix) ? "csr" : "dense");
    cv_set_outcome(step, "stacked %s: %s, %s", cv_counted(count, "sample").text,
                   cv_counted(step->rows.count, "row").text,
                   cv_counted(step->columns.count, "column").text);
}

static const cv_phrase methods[] = {
    {.text = "The {samples} samples were merged on the {genes} that "},
    {.text = "all of them share", .when = "join=inner"},
    {.text = "any of them has", .when = "join=outer"},
    {0},
};

const cv_stage cv_merge_stage = {
    .name = "merge",
    .summary = "stack the rows of several samples",
    .description =
        "Comes first in a chain, and stacks the rows of its inputs, in any mix of formats.\n"
        "A sheet is a CSV or TSV with the column 'path', relative to the sheet. Its column\n"
        "'sample' gives the names, which are else the part of the paths that differs, and\n"
        "every other column becomes an annotation. Rows are renamed SAMPLE_NAME, and gain\n"
        "the annotations 'sample' and 'barcode'. Columns match by id, or else by symbol or\n"
        "name; an outer join fills in zeros. Input options apply to every input. If no\n"
        "sample names its rows, as with shards of a NumPy array, they stay unnamed.",
    .options = options,
    .methods = methods,
    .stacks_inputs = describe_samples,
    .streams = true,
    .reads_half = true,
    .is_brief = true,
    .effect = CV_WRITES_MATRIX,
    .run = run,
};
