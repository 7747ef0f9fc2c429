/* From the groups' moments and rank sums to each group's and column's statistics. */
#pragma once

#include "methods/markers/rank_items.h"
#include "methods/markers/student.h"
#include "methods/shared/groups/bands.h"

/* A sum with what its roundings lost, so that taking one large term out leaves the rest exact. */
typedef struct {
    double rounded;
    double lost;
} cv_careful_sum;

CV_INLINE void cv_add_carefully(cv_careful_sum *total, double term) {
    const double sum = total->rounded + term;
    const double taken = sum - total->rounded;
    total->lost += (total->rounded - (sum - taken)) + (term - taken);
    total->rounded = sum;
}

typedef struct {
    cv_rank_sums ranks; /* its `leads` are NULL for a t-test */
    bool corrects_ties;
    double log_unit;
    const double *sums; /* groups x columns */
    const double *squares;
    double *all_nonzeros; /* over the groups, for each column */
    cv_careful_sum *all_sums;
    cv_careful_sum *all_squares;
    double *score; /* the outputs */
    double *log2fc;
    double *pvalue;
    double *auc;
    double *fraction_in;
    double *fraction_out;
    double *mean;
} cv_marker_tests;

CV_INLINE void cv_total_column(const cv_marker_tests *job, int64_t column) {
    double nonzeros = 0;
    cv_careful_sum sum = {0, 0};
    cv_careful_sum squares = {0, 0};
    for (int64_t group = 0; group < job->ranks.groups; group++) {
        const int64_t cell = group * job->ranks.columns + column;
        nonzeros += job->ranks.nonzeros[cell];
        cv_add_carefully(&sum, job->sums[cell]);
        cv_add_carefully(&squares, job->squares[cell]);
    }
    job->all_nonzeros[column] = nonzeros;
    job->all_sums[column] = sum;
    job->all_squares[column] = squares;
}

/* One side of a comparison, in one column. */
typedef struct {
    double rows;
    double nonzeros;
    double sum;
    double squares;
} cv_test_side;

CV_INLINE cv_test_side cv_side_of_group(const cv_marker_tests *job, int64_t group, int64_t column) {
    const int64_t cell = group * job->ranks.columns + column;
    const cv_test_side side = {(double)job->ranks.sizes[group], job->ranks.nonzeros[cell],
                               job->sums[cell], job->squares[cell]};
    return side;
}

CV_INLINE cv_test_side cv_side_against(const cv_marker_tests *job, cv_test_side in,
                                       int64_t column) {
    if (job->ranks.reference >= 0)
        return cv_side_of_group(job, job->ranks.reference, column);
    const cv_careful_sum sum = job->all_sums[column];
    const cv_careful_sum squares = job->all_squares[column];
    const cv_test_side rest = {
        (double)job->ranks.rows - in.rows, job->all_nonzeros[column] - in.nonzeros,
        sum.rounded - in.sum + sum.lost, squares.rounded - in.squares + squares.lost};
    return rest;
}

CV_INLINE void cv_test_ranks(const cv_marker_tests *job, int64_t cell, cv_test_side in,
                             cv_test_side out) {
    const cv_rank_sums *ranks = &job->ranks;
    const int64_t column = cell % ranks->columns;
    const double rows = in.rows + out.rows;
    const double pairs = in.rows * out.rows;
    const double lead = (double)ranks->leads[cell];
    job->auc[cell] = (lead + pairs) / (2 * pairs);
    if (lead == 0)
        return;
    const cv_wide_integer all_tied = cv_tie_term((int64_t)rows);
    cv_wide_integer ties = cv_tie_term((int64_t)(rows - in.nonzeros - out.nonzeros));
    if (ranks->reference < 0)
        ties += cv_ties_at(ranks, column);
    else
        ties +=
            cv_ties_at(ranks, cell) + cv_ties_at(ranks, ranks->reference * ranks->columns + column);
    const double untied = job->corrects_ties ? (double)(all_tied - ties) / (double)all_tied : 1;
    job->score[cell] = lead / sqrt(untied * pairs * (rows + 1) / 3);
    job->pvalue[cell] = erfc(fabs(job->score[cell]) * M_SQRT1_2);
}

/* Where neither side varies but their means differ, the score is infinite. */
CV_INLINE void cv_test_means(const cv_marker_tests *job, int64_t cell, cv_test_side in,
                             cv_test_side out) {
    const double difference = in.sum / in.rows - out.sum / out.rows;
    if (in.rows < 2 || out.rows < 2 || fabs(difference) <= 4 * DBL_EPSILON * fabs(in.sum / in.rows))
        return;
    const double error_in = cv_variance_from(in.rows, in.sum, in.squares) / in.rows;
    const double error_out = cv_variance_from(out.rows, out.sum, out.squares) / out.rows;
    const double error = error_in + error_out;
    if (error == 0) {
        job->score[cell] = copysign(INFINITY, difference);
        job->pvalue[cell] = 0;
        return;
    }
    const double share_in = error_in / error;
    const double share_out = error_out / error;
    const double freedom =
        1 / (share_in * share_in / (in.rows - 1) + share_out * share_out / (out.rows - 1));
    job->score[cell] = difference / sqrt(error);
    job->pvalue[cell] = cv_student_tails(job->score[cell], freedom);
}

CV_INLINE double cv_unlogged_mean(const cv_marker_tests *job, cv_test_side side) {
    return expm1(side.sum / side.rows * job->log_unit) + 1e-9;
}

/* An item is a group and a column. A group with nothing to be compared with differs in nothing. */
CV_INLINE void cv_test_marker(const cv_marker_tests *job, int64_t cell) {
    const int64_t group = cell / job->ranks.columns;
    const int64_t column = cell % job->ranks.columns;
    const cv_test_side in = cv_side_of_group(job, group, column);
    const cv_test_side out = cv_side_against(job, in, column);
    job->mean[cell] = in.sum / in.rows;
    job->fraction_in[cell] = in.nonzeros / in.rows;
    job->fraction_out[cell] = out.rows > 0 ? out.nonzeros / out.rows : 0;
    job->score[cell] = job->log2fc[cell] = 0;
    job->pvalue[cell] = 1;
    if (job->auc)
        job->auc[cell] = 0.5;
    if (out.rows == 0 || group == job->ranks.reference)
        return;
    job->log2fc[cell] = log2(cv_unlogged_mean(job, in) / cv_unlogged_mean(job, out));
    if (job->auc)
        cv_test_ranks(job, cell, in, out);
    else
        cv_test_means(job, cell, in, out);
}

/* Benjamini and Hochberg's adjustment: the least of p * columns / rank from each rank on. */
typedef struct {
    int64_t columns;
    const double *pvalue;
    uint64_t *keys;  /* the bits of each p-value */
    uint64_t *cells; /* above the group's bits, to be sorted by p and then by group */
    int group_bits;
    int64_t run_length; /* of ranks in an item */
    int64_t runs;       /* in each group */
    double *least;      /* of each run */
    double *padj;
} cv_adjustment;

CV_INLINE void cv_list_pvalue(const cv_adjustment *job, int64_t cell) {
    job->keys[cell] = cv_bits(job->pvalue[cell]);
    job->cells[cell] = (uint64_t)cell << job->group_bits | (uint64_t)(cell / job->columns);
}

/* Goes up a run from its last rank, and leaves the least so far in each cell. */
CV_INLINE double cv_lower_run(const cv_adjustment *job, int64_t run, double least) {
    const uint64_t *cells = job->cells + run / job->runs * job->columns;
    const int64_t first = run % job->runs * job->run_length;
    for (int64_t rank = cv_min(first + job->run_length, job->columns); rank > first; rank--) {
        const uint64_t cell = cells[rank - 1] >> job->group_bits;
        least = fmin(least, job->pvalue[cell] * (double)job->columns / (double)rank);
        job->padj[cell] = least;
    }
    return least;
}

CV_INLINE void cv_scan_run(const cv_adjustment *job, int64_t run) {
    job->least[run] = cv_lower_run(job, run, 1);
}

CV_INLINE void cv_adjust_run(const cv_adjustment *job, int64_t run) {
    double least = 1;
    for (int64_t later = run + 1; later < (run / job->runs + 1) * job->runs; later++)
        least = fmin(least, job->least[later]);
    cv_lower_run(job, run, least);
}
