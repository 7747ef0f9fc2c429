/* One run of a stage: what the stage is given, and how it hands over its results. */
#pragma once

#include <inttypes.h>

#include "device/pass.h"
#include "methods/stage/frame.h"
#include "methods/stage/stage.h"

/* A fact about how a stage went, for the provenance. */
typedef struct {
    const char *key;
    const char *text; /* NULL when the fact is `number` */
    double number;
} cv_detail;

/* The caller zeroes it and fills the fields up to `taker`. */
typedef struct cv_step {
    const cv_stage *stage;
    const char *group; /* of its outputs; if NULL, their paths are their bare names */
    cv_backend *backend;
    const cv_value *values;  /* one for each of the stage's options, in order */
    const cv_matrix *matrix; /* resident or lazy; stays the caller's */
    cv_axis rows;
    cv_axis columns;
    bool is_matrix_unwritten;  /* the stage only passes it on, and no output holds it */
    const cv_dataset *dataset; /* for its annotations; if NULL, only the axes' labels have any */
    const cv_input *input;     /* how the run's input was read, but for its matrix; may be NULL */
    const char *root_path; /* of the input's matrix behind `matrix`, unless it is the one read */
    double log_base;       /* of the matrix's logarithms, if the input gives one; 0 for natural */
    /* For `check_annotations`: those that earlier stages will make. NULL stands for any name. */
    const char *const *coming;
    int coming_count;
    uint64_t seed;
    /* With `also_reads_counts`: those of the same rows and columns. NULL if they are `matrix`. */
    const cv_matrix *counts;
    cv_neighbour_cache *cache; /* stays the caller's, and may be NULL */
    /* If set, no later stage needs the next matrix. A stage may then hand it over in dense
     * resident blocks, in order and with the next axes set, and leave `next` empty. */
    void (*take_rows)(void *taker, int64_t first_row, const cv_matrix *block);
    void *taker;

    cv_matrix operand; /* resident while it runs: the matrix of the file that an option names */
    cv_matrix next;    /* the next current matrix, if the stage sets it; the caller takes it over */
    cv_axis next_rows; /* the same as before unless the stage changed them */
    cv_axis next_columns;
    cv_arrays outputs;                 /* a resident one may be the very memory of `next` */
    cv_placed_annotations annotations; /* for the caller to add to the dataset */
    cv_value resolved[CV_MAX_OPTIONS]; /* `given` where the stage settled an option's default */
    cv_detail *details;
    int detail_count;
    double tolerance;   /* for verify, if the stage worked in less than float64; else 0 */
    char outcome[160];  /* what came of it, for the log */
    char warning[1024]; /* empty unless the stage saw a likely mistake */
    /* Holds the details, and the subsets that the axes above point at. The caller frees it once
     * nothing uses those axes. */
    cv_arena arena;
} cv_step;

/* Uploads the operand, if there is one. cv_step_run does this itself unless it was done before. */
cv_status cv_step_prepare(cv_step *step);

/* Runs the stage and waits for the device. The message of a failure is in backend->error. */
cv_status cv_step_run(cv_step *step);

/* Brings every output to the host, with indices counted from `index_base`. The caller may then
 * take an array over by copying the struct and zeroing the original. */
cv_status cv_step_fetch(cv_step *step, int index_base);

/* Frees the outputs and annotations that remain. */
void cv_step_free_outputs(cv_step *step);

/* Releases all of the cache but the parts in `kept`, a sum of CV_CACHED_ flags. */
void cv_trim_cache(cv_backend *backend, cv_neighbour_cache *cache, unsigned kept);

/* The rest is for stages. Each of the next three returns memory for an output that the stage's
 * description lists, or NULL once the back end has failed. `layout` gives the type, rank, shape,
 * axes and is_index. */
void *cv_resident_output(cv_step *step, const char *name, cv_array layout);
void *cv_host_output(cv_step *step, const char *name, cv_array layout);

/* For an output that is too large to be resident unless this matrix is. */
void *cv_output_beside(cv_step *step, const cv_matrix *matrix, const char *name, cv_array layout);

void cv_number_output(cv_step *step, const char *name, double number);

/* Takes over a resident sparse matrix. */
void cv_sparse_output(cv_step *step, const char *name, const cv_matrix *matrix, cv_axis rows,
                      cv_axis columns);

/* Records the value that an option took from the data or from an earlier stage. */
void cv_resolve(cv_step *step, int option, cv_value value);

/* Float64 layouts. */
static inline cv_array cv_list_of(cv_axis axis) {
    return (cv_array){.rank = 1, .shape = {axis.count}, .axes = {axis}};
}

static inline cv_array cv_table_of(cv_axis rows, cv_axis columns) {
    return (cv_array){.rank = 2, .shape = {rows.count, columns.count}, .axes = {rows, columns}};
}

static inline cv_array cv_as_counts(cv_array layout) {
    layout.type = CV_INT32;
    return layout;
}

static inline cv_array cv_as_indices(cv_array layout) {
    layout.is_index = true;
    return cv_as_counts(layout);
}

/* The end of the flag that would read a second file the other way round. */
static inline const char *cv_turning_flag(const cv_input *file) {
    return file->transposed ? "-no-transpose" : "-transpose";
}

/* For an axis that moves to the other side of the matrix. Numbered entries keep their word. */
static inline cv_axis cv_in_role(cv_axis axis, const char *word) {
    cv_axis turned = cv_file_axis(axis.labels ? word : axis.word, axis.count, axis.labels);
    turned.subset = axis.subset;
    return turned;
}

/* log1p of any plausible scale factor stays under this. */
#define CV_LARGEST_LOGARITHM 20

/* The factor that makes the step's logarithms natural ones: exactly 1 if they are. */
static inline double cv_log_unit(const cv_step *step) {
    return step->log_base > 0 ? log(step->log_base) : 1;
}

/* Sets the step's warning, unless it has one already. */
void cv_warn(cv_step *step, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Adds to the step's warning, after any that it has. */
void cv_warn_also(cv_step *step, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Says what came of the stage, such as "kept 9,412 of 10,002 rows". */
void cv_set_outcome(cv_step *step, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* step_annotations.c. What these return lasts as long as the step. */

/* Every annotation along the step's rows or columns. */
cv_frame cv_step_frame(cv_step *step, cv_side_of_matrix side);

/* A copy of one from that frame, with a value for each entry. If there is none, it fails with the
 * nearest names and the `flag` that gave this one. NULL after a failure, and for one that is still
 * to come. */
cv_annotation *cv_step_annotation(cv_step *step, const cv_frame *frame, cv_side_of_matrix side,
                                  const char *name, const char *flag);

/* Whether an earlier stage, which has yet to run, may make an annotation of this name. */
bool cv_is_to_come(const cv_step *step, const char *name);

/* Takes over a column with a value for each entry of the axis, in place of any of that name. */
void cv_annotate(cv_step *step, const cv_axis *axis, cv_annotation *column);

/* Details for the provenance. The key and the text must last as long as the step. */
void cv_add_count(cv_step *step, const char *key, double number);
void cv_add_text(cv_step *step, const char *key, const char *text);

/* Such as `row 12 ("AAACCTG-1")`, counted from 1. */
typedef struct {
    char text[160];
} cv_place;
cv_place cv_place_on(const char *side, const cv_axis *axis, int64_t entry);
cv_place cv_row_place(const cv_step *step, int64_t row);
cv_place cv_column_place(const cv_step *step, int64_t column);
