/* Which matrix each call of a dataset's history worked on, and which ones are its counts and its
 * expression. It follows from the stages' descriptions alone, so a chain that is split over
 * several commands has the lineage of the whole. */
#pragma once

#include "methods/stage/history.h"

#define CV_COUNTS_KEY "counts"
#define CV_EXPRESSION_KEY "expression"

enum {
    CV_FROM_INPUT = -1
};

/* One matrix in the life of a dataset. */
typedef struct {
    int after; /* the position of the call that made it, or CV_FROM_INPUT */
    /* From the input, its path there, or NULL for the one that was read. From a call, the group of
     * a table among the results, or NULL for the matrix that the call made current. */
    const char *key;
} cv_matrix_ref;

#define CV_NO_MATRIX ((cv_matrix_ref){CV_FROM_INPUT - 1, NULL})

typedef struct {
    cv_matrix_ref current;
    cv_matrix_ref counts;     /* the same as `expression` until something is normalised */
    cv_matrix_ref expression; /* either one follows the current matrix while it is that matrix */
    bool has_all_genes;       /* no stage has chosen among the current columns or replaced them */
    bool is_normalised;       /* a stage has made the expression from the counts */
} cv_lineage_state;

typedef struct {
    cv_matrix_ref input;
    bool switches; /* that is not the matrix that was current */
    /* What it reads as counts beside its input, if that is another matrix; else CV_NO_MATRIX. */
    cv_matrix_ref counts;
    cv_lineage_state after;
} cv_link;

typedef struct {
    const cv_history *history;
    cv_lineage_state start;
    cv_link *links; /* one for each call */
} cv_lineage;

/* `read` is the path of the first input's matrix, or NULL, and `matrices` are those of its others.
 * A key of --use that names nothing is a failure, which lists the nearest ones. */
cv_lineage cv_trace_lineage(const cv_history *history, const char *read, const cv_names *matrices,
                            cv_arena *arena);

/* The same for a history that was read, which records those paths. */
cv_lineage cv_read_lineage(const cv_history *history, cv_arena *arena);

/* The state once the first `count` calls have run. */
static inline const cv_lineage_state *cv_state_after(const cv_lineage *lineage, int count) {
    return count > 0 ? &lineage->links[count - 1].after : &lineage->start;
}

/* Whether a call made it from the matrix that it worked on, so that the call's link leads back. */
static inline bool cv_is_derived(cv_matrix_ref matrix) {
    return matrix.after >= 0 && !matrix.key;
}

bool cv_same_matrix(cv_matrix_ref a, cv_matrix_ref b);

static inline bool cv_has_counts_beside(const cv_link *link) {
    return !cv_same_matrix(link->counts, CV_NO_MATRIX);
}

/* The matrix of the input, or the table among the results, that this one was made from. */
cv_matrix_ref cv_root_of(const cv_lineage *lineage, cv_matrix_ref matrix);

/* Whether `matrix` is `ancestor`, or was made from it. */
bool cv_descends_from(const cv_lineage *lineage, cv_matrix_ref matrix, cv_matrix_ref ancestor);

/* The same, if it was made by nothing but dropping rows and columns. */
bool cv_is_only_selected(const cv_lineage *lineage, cv_matrix_ref matrix, cv_matrix_ref ancestor);

/* A matrix that a call switches to first loses the genes that were dropped since it was current.
 * Returns the call that dropped the last of those, or NULL. */
const cv_past_call *cv_selection_at_switch(const cv_lineage *lineage, int position);

/* What the columns of a matrix of the input are. */
typedef enum {
    CV_OWN_GENES, /* those of the matrix that was read */
    CV_RAW_GENES,
    CV_COMPONENTS,
} cv_column_kind;

cv_column_kind cv_columns_behind(const cv_lineage *lineage, cv_matrix_ref matrix);

/* For a stage's `reads`, whatever its options. */
const char *cv_reads_counts(const cv_value *values);
const char *cv_reads_expression(const cv_value *values);

/* The key that --use takes for a path of the input, or NULL if it takes none. */
const char *cv_key_for_path(const char *path);

/* Every key that --use takes on this input, up to NULL. */
const char *const *cv_usable_keys(const cv_input *input, cv_arena *arena);

/* The table that --use takes from a stage's group, or NULL if the stage makes none. */
const cv_output *cv_usable_output(const cv_stage *stage);
