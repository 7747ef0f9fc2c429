/* What a stage leaves for the report, which cannot afford to read a matrix and no longer has the
 * rows that were dropped: histograms of a measure in each group, and a preview of some genes. */
#pragma once

#include "base/random.h"
#include "methods/stage/step.h"

enum {
    CV_MAX_HISTOGRAMS = 1000, /* with more groups, a stage stores none */
    CV_MAX_PREVIEW_GROUPS = 300,
    CV_MAX_TOP_MARKERS = 10,
    CV_MAX_NAMED_GENES = 50,
};

/* Describes an output of kind CV_HISTOGRAMS. Its bins divide 0 to `end` evenly, and the first and
 * the last also count what lies beyond them. */
typedef struct cv_distribution {
    bool is_log10; /* of the measure */
    double end;
    int bins;
    /* Columns of the stage's CV_CUTOFFS and CV_MEDIANS, counted from 1; 0 for none. */
    int lower_cutoff;
    int upper_cutoff;
    int median;
} cv_distribution;

/* Counts a value of each row into the stage's output of this name. `codes` has each row's group, or
 * -1, and is NULL for one group. The values are CV_FLOAT64 or CV_INT32; NaN is passed over. */
void cv_output_histograms(cv_step *step, const char *name, cv_axis groups, const int32_t *codes,
                          const void *values, cv_type type);

/* Outputs how many rows of each group have their flag set. */
void cv_output_flagged(cv_step *step, const char *name, cv_axis groups, const int32_t *codes,
                       const int32_t *flags);

/* Lists the columns of a group's highest positive scores, best first, and returns their number.
 * The more groups there are, the shorter the list. */
int cv_top_markers(const double *scores, int64_t columns, int64_t groups,
                   int32_t top[CV_MAX_TOP_MARKERS]);

typedef struct {
    int32_t places[CV_MAX_NAMED_GENES];
    int count;
    const char *missing; /* names each gene that the axis lacks, with the nearest; else NULL */
} cv_named_genes;

/* Refuses a list for --genes that is too long. */
cv_status cv_check_gene_list(const char *list, cv_error *error);

/* Finds the symbols, names or ids of a list with commas, which may be NULL. */
cv_named_genes cv_find_genes(const cv_axis *genes, const char *list, cv_arena *arena);

/* Whether a row is among about `wanted` of `rows` that a hash of its number picks. */
static inline bool cv_is_sampled(int64_t row, int64_t wanted, int64_t rows) {
    return (int64_t)((cv_mix(row) >> 32) * (uint64_t)rows >> 32) < wanted;
}

/* Whether a row is among the 30 or so of its group that a sample adds, so that a rare group still
 * shows. `group` is negative for none. */
static inline bool cv_shows_group(int64_t row, int32_t group, const int64_t *sizes) {
    return group >= 0 && cv_is_sampled(row, 30, sizes[group]);
}
