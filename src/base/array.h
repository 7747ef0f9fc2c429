/* The named arrays that stages make, and tables of them. */
#pragma once

#include "base/matrix.h"

/* What an array means. Writers, the report and other stages go by this, never by its name. */
typedef enum {
    CV_PLAIN_VALUES,
    CV_LABELS,          /* the cluster or class of each row */
    CV_LAYOUT,          /* coordinates of the rows, made to be drawn */
    CV_SCORES,          /* coordinates of the rows that become the current matrix */
    CV_NEIGHBOURS,      /* for each row, the indices of its nearest rows */
    CV_DISTANCES,       /* to those neighbours */
    CV_GRAPH,           /* sparse and symmetric, between the rows */
    CV_KEPT_COLUMNS,    /* where each column that was kept stood in the original input */
    CV_VARIANCE_SHARES, /* the share of the total variance in each principal component */
    CV_CLUSTER_SQUARES, /* each cluster's sum of squared distances from its centre */
    CV_TOTAL_SQUARES,   /* the sum of those over the clusters */
    CV_QUALITY,         /* one figure of how good a clustering is */

    /* Summaries, which the report draws. Each of these has an entry or a row for each group of the
     * stage's --by. */
    CV_GROUP_SIZES,
    CV_FLAGGED_ROWS, /* how many of the group's rows failed the stage's check */
    CV_HISTOGRAMS,   /* of one measure of the rows */
    CV_CUTOFFS,      /* beyond which a measure fails the check; NaN for none */
    CV_MEDIANS,
    CV_MARKER_SCORES, /* this and the next five have a column for each gene */
    CV_LOG_FOLD_CHANGES,
    CV_ADJUSTED_PVALUES,
    CV_FRACTIONS_INSIDE, /* of the group's rows that are not 0 */
    CV_FRACTIONS_OUTSIDE,
    CV_GROUP_MEANS,

    /* Other summaries. */
    CV_MIXING_BEFORE, /* for each annotation, how many of its values a neighbourhood has */
    CV_MIXING_AFTER,
    CV_PREVIEW,      /* the expression of some genes in a sample of the rows */
    CV_PREVIEW_ROWS, /* where each of those stood in the original input */
} cv_output_kind;

struct cv_array;
struct cv_distribution;
struct cv_uns;

/* One output in a stage's description. */
typedef struct {
    /* "" for an array that is the stage's group itself; NULL ends a table. One that ends in
     * CV_ANY_NAME stands for all that start like it, and its key then ends likewise. */
    const char *name;
    cv_output_kind kind;
    /* Its key in AnnData, in which a '*' stands for the stage's group. A key without one is
     * scanpy's, and holds unless --name renamed the group. The default is GROUP_NAME. */
    const char *anndata_key;
    /* Adds what scanpy keeps in uns beside this output; see methods/stage/uns.h. May be NULL. */
    void (*add_to_uns)(struct cv_uns *uns, const struct cv_array *array);
    /* What the report calls it, or NULL. For a table, the heading of a plot of its first two
     * columns; for CV_LABELS, the noun for one class ("cluster" if NULL); for any other, its name.
     */
    const char *title;
    const char *axis_title;                     /* of the plot's axes, before their number */
    const struct cv_distribution *distribution; /* of CV_HISTOGRAMS: see methods/stage/summary.h */
    /* These labels may be the codes of a category that the stage adds under their key. */
    bool may_be_codes;
    bool is_boolean; /* a list of 0 and 1 in CV_INT32, which is a boolean as an annotation */
} cv_output;

#define CV_ANY_NAME "NAME"

/* The length of what comes before CV_ANY_NAME in a name that ends so; else -1. */
int cv_stem_length(const char *name);

/* Row-major, or CSR where `row_offsets` is set. */
typedef struct cv_array {
    char *path; /* GROUP/NAME, such as "pca/x" */
    cv_type type;
    int rank; /* 0 for a scalar, 1 or 2 */
    int64_t shape[2];
    bool is_index; /* holds indices or labels, which move with the index base */
    void *data;
    cv_axis axes[2];   /* what lies along each of its dimensions */
    cv_axis refers_to; /* the axis that the indices point into; a count of 0 for labels */
    int64_t stored;    /* these three are as in a sparse cv_matrix, with `data` as its values */
    int64_t *row_offsets;
    int32_t *column_indices;
    const cv_output *output;    /* what its stage says of it; NULL if that is not known */
    struct cv_landing *landing; /* host memory that waits for resident values, or NULL */
    bool is_resident;           /* its values are in a back end's memory */
    bool is_renumbered;         /* it was read from a result that has the other index base */
} cv_array;

/* In the order in which they were made. Start it zeroed. */
typedef struct {
    cv_array *items;
    int count;
    int64_t room;
} cv_arrays;

static inline bool cv_is_kind(const cv_array *array, cv_output_kind kind) {
    return array->output && array->output->kind == kind;
}

static inline bool cv_is_summary(const cv_output *output) {
    return output && output->kind >= CV_GROUP_SIZES;
}

/* The number of values in its `data`. */
int64_t cv_array_length(const cv_array *array);

/* A view of a sparse array. */
cv_matrix cv_array_matrix(const cv_array *array);

/* Makes its values those of the matrix. */
void cv_array_point_at(cv_array *array, const cv_matrix *values);

/* The length of the GROUP in a path, and the NAME that follows it. */
int cv_group_length(const char *path);
const char *cv_leaf_name(const char *path);

/* Whether the path is `group` itself or lies below it. */
bool cv_is_in_group(const char *path, const char *group);

/* Appends a zeroed array, and may move the others. NULL when memory has run out. */
cv_array *cv_arrays_add(cv_arrays *arrays, cv_error *error);

bool cv_has_group(const cv_arrays *arrays, const char *group);

/* These return NULL if there is none. An empty `name` means the array that is the group itself. */
const cv_array *cv_find_array(const cv_arrays *arrays, const char *group, const char *name);
const cv_array *cv_find_kind(const cv_arrays *arrays, const char *group, cv_output_kind kind);

/* The distances that go with an array of neighbours; NULL for any other array. */
const cv_array *cv_distances_of(const cv_arrays *arrays, const cv_array *neighbours);

/* These free host arrays, accept half-built ones, and leave them zeroed. */
void cv_array_free(cv_array *array);
void cv_arrays_free(cv_arrays *arrays);
