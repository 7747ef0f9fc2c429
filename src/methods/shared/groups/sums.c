/* Sums of each column over groups of rows. operations.h says how they stay exact. */
#include <float.h>

#include "methods/shared/groups/groups.h"
#include "methods/shared/groups/operations.h"

/* Lists the block's rows that are in a group, by a counting sort, in scratch. */
static void sort_rows(const cv_pass *pass, const cv_groups *groups, cv_group_totals *job) {
    cv_backend *backend = pass->backend;
    const int32_t *codes = groups->codes + pass->first;
    int64_t *next = cv_host_scratch(backend, groups->count + 1, sizeof *next);
    int32_t *rows = cv_host_scratch(backend, pass->block.rows, sizeof *rows);
    int32_t *sorted_codes = cv_host_scratch(backend, pass->block.rows, sizeof *sorted_codes);
    if (!cv_ok(backend))
        return;
    for (int64_t row = 0; row < pass->block.rows; row++)
        next[codes[row] + 1] += codes[row] >= 0;
    for (int64_t group = 0; group < groups->count; group++)
        next[group + 1] += next[group];
    job->count = next[groups->count];
    for (int64_t row = 0; row < pass->block.rows; row++)
        if (codes[row] >= 0) {
            sorted_codes[next[codes[row]]] = codes[row];
            rows[next[codes[row]]++] = (int32_t)row;
        }
    job->rows = cv_scratch_from(backend, rows, job->count, sizeof *rows);
    job->groups = cv_scratch_from(backend, sorted_codes, job->count, sizeof *sorted_codes);
}

static void add_across_ranks(const cv_pass *pass, int64_t *totals, int64_t cells) {
    if (!pass->team)
        return;
    CV_SCRATCH_SCOPE(pass->backend);
    int64_t *host = cv_host_copy(pass->backend, totals, cells, sizeof *host);
    cv_add_across(pass, host, cells);
    CV_RUN(pass->backend, upload, totals, host, cells * sizeof *host);
}

/* One pass, which adds the job's limbs to `sums`, the lowest first. Counts need a single limb,
 * whose totals can lie in `sums` itself. */
static void add_limbs(cv_backend *backend, const cv_matrix *matrix, const cv_groups *groups,
                      cv_group_totals job, bool is_first, const cv_matrix *sums) {
    CV_SCRATCH_SCOPE(backend);
    job.cells = sums->stored;
    job.totals = is_first && job.limbs == 1
                     ? sums->values
                     : cv_scratch(backend, job.limbs * job.cells, sizeof *job.totals);
    CV_RUN(backend, fill, job.totals, 0, job.limbs * job.cells * sizeof *job.totals);
    cv_pass pass = cv_plan_pass(
        backend, matrix, (cv_pass_plan){.row_bytes = 2 * sizeof(int32_t), .is_shared = true});
    while (cv_next_block(&pass)) {
        job.block = pass.block;
        sort_rows(&pass, groups, &job);
        if (job.count > 0)
            CV_RUN_IN(backend, groups, add_rows, &job);
    }
    for (int limb = 0; limb < job.limbs && cv_ok(backend); limb++) {
        int64_t *totals = job.totals + limb * job.cells;
        add_across_ranks(&pass, totals, job.cells);
        const cv_limb_totals found = {totals, ldexp(1, job.exponent + limb * job.limb_bits),
                                      is_first && limb == 0, sums->values};
        CV_RUN_IN(backend, groups, add_limb, job.cells, &found);
    }
}

/* The exponent of the lowest binary digit that any value may have. */
static int lowest_digit(const cv_value_summary *summary, cv_type type) {
    const int digits = type == CV_FLOAT64 ? DBL_MANT_DIG : FLT_MANT_DIG;
    const int last = ilogb(cv_from_bits(summary->found[CV_SMALLEST_BITS])) + 1 - digits;
    const bool is_whole = summary->found[CV_FIRST_FRACTION] == CV_NOT_FOUND;
    return (int)cv_max(last, is_whole ? 0 : DBL_MIN_EXP - DBL_MANT_DIG);
}

void cv_sum_groups(cv_backend *backend, const cv_matrix *matrix, const cv_groups *groups,
                   const cv_value_summary *summary, const cv_matrix *sums) {
    if (!cv_ok(backend) || summary->found[CV_SMALLEST_BITS] == CV_NOT_FOUND) {
        CV_RUN(backend, fill, sums->values, 0, sums->stored * sizeof(double));
        return;
    }
    int64_t largest_group = 1;
    for (int64_t group = 0; group < groups->count; group++)
        largest_group = cv_max(largest_group, groups->sizes[group]);
    const int lowest = lowest_digit(summary, matrix->type);
    cv_group_totals job = {.limb_bits = 62 - ilogb((double)largest_group), .exponent = lowest};
    const int end = ilogb(cv_largest_magnitude(summary)) + 1;
    const int64_t fitting = cv_tile_budget(backend, INT64_MAX) / (int64_t)sizeof(int64_t);
    const int64_t most = cv_min(cv_max(fitting / sums->stored, 1), CV_MOST_LIMBS);
    for (; job.exponent < end && cv_ok(backend); job.exponent += job.limbs * job.limb_bits) {
        job.limbs = (int)cv_min(cv_divide_up(end - job.exponent, job.limb_bits), most);
        add_limbs(backend, matrix, groups, job, job.exponent == lowest, sums);
    }
}

void cv_count_group_nonzeros(cv_backend *backend, const cv_matrix *matrix, const cv_groups *groups,
                             const cv_matrix *counts) {
    add_limbs(backend, matrix, groups, (cv_group_totals){.counts_nonzeros = true, .limbs = 1}, true,
              counts);
}
