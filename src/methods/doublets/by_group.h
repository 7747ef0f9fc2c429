/* The work on each group of rows. Groups are worked on in batches, whose size follows the memory
 * and has no effect on any result. */
#pragma once

#include "methods/doublets/operations.h"
#include "methods/shared/matrix/matrix.h"

enum {
    CV_FEWEST_DOUBLET_ROWS = CV_DOUBLET_COMPONENTS + 1,
    CV_FEWEST_DOUBLET_GENES = 2, /* with one, every row has the same shares */
    CV_MOST_BATCHED_GROUPS = 256,
    CV_SEARCHED_PER_ROW = 1 + CV_SIMULATED_PER_ROW,
};

/* One group of rows. Its memory is on the host. */
typedef struct {
    int64_t rows;
    int32_t *members; /* ascending */
    /* cv_choose_doublet_genes sets these three. */
    cv_gene_word *chosen;
    int64_t *genes;  /* how many those are */
    int64_t entries; /* values above 0 in them */
    /* For each real row and then each simulated one, how many of its neighbours are simulated. */
    int64_t *tallies;
} cv_doublet_group;

/* Halves go to the even number, as in scanpy. */
static inline int64_t cv_doublet_neighbours(int64_t rows) {
    return CV_SEARCHED_PER_ROW * (int64_t)rint(sqrt((double)rows) / 2);
}

/* batch.c: the rows of some groups. A row's place counts them in order of group. */

typedef struct {
    cv_backend *backend;
    const cv_doublet_group *groups;
    int64_t count;
    int64_t rows;
    int64_t *starts;  /* the first place of each group */
    cv_matrix matrix; /* has those rows, and maybe others */
    int32_t *codes;   /* for each row of `matrix`, its group or -1 */
    int32_t *places;  /* likewise */
} cv_doublet_batch;

/* Takes scratch, and a share of the matrix that cv_close_batch gives back. */
cv_doublet_batch cv_open_batch(cv_backend *backend, const cv_matrix *matrix,
                               const cv_doublet_group *groups, int64_t count);
void cv_close_batch(cv_doublet_batch *batch);

/* One pass: sums each row over its group's chosen genes. The result is in scratch. */
cv_gene_rows cv_sum_chosen_genes(const cv_doublet_batch *batch);

/* One more: fills the shares, in scratch. */
void cv_share_chosen_genes(const cv_doublet_batch *batch, cv_gene_rows *summed);

/* genes.c: chooses each group's variable genes. Fails if the values are not counts. */
void cv_choose_doublet_genes(cv_step *step, cv_doublet_group *groups, int64_t count);

/* neighbours.c: fills each group's tallies. It must have enough rows and genes. */
void cv_tally_doublet_neighbours(cv_step *step, const cv_doublet_group *groups, int64_t count);

/* The key from which cv_parent_of draws. A group has the same pairs with others as alone. */
static inline uint64_t cv_pairing_key(uint64_t seed) {
    return cv_random(seed, 0);
}

/* calls.c: from the tallies to the outputs, the summary and the warnings. */

typedef struct {
    cv_axis axis; /* names the groups */
    cv_doublet_group *groups;
    const int32_t *codes; /* each row's group, or -1 */
    bool is_grouped;      /* by --by; else all rows are one group */
    int64_t ungrouped;    /* rows */
} cv_doublet_study;

static inline bool cv_has_enough_rows(const cv_doublet_group *group) {
    return group->rows >= CV_FEWEST_DOUBLET_ROWS;
}

static inline bool cv_is_scored(const cv_doublet_group *group) {
    return *group->genes >= CV_FEWEST_DOUBLET_GENES;
}

/* With a `threshold` of NaN, each group finds its own. */
void cv_call_doublets(cv_step *step, const cv_doublet_study *study, double rate, double threshold);
