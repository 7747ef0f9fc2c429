/* Sums over groups of rows on the CPU. */
#include "device/cpu/items.h"
#include "methods/shared/groups/operations.h"

enum {
    PARTS_PER_THREAD = 4,   /* groups differ in how full their rows are */
    VALUES_PER_SPILLED = 8, /* a part has at least so many values for each column */
};

/* Adds a row to `totals`, in which the limbs lie `stride` apart. */
static inline void add_row(const cv_group_totals *job, int limbs, int64_t row, int64_t *totals,
                           int64_t stride) {
    const cv_group_totals own = *job; /* so that the compiler knows that no total changes it */
    const int64_t start = cv_row_start(&own.block, row);
    for (int64_t at = start, end = cv_row_start(&own.block, row + 1); at < end; at++) {
        const double value = cv_value_at(&own.block, at);
        int64_t *cell = totals + cv_column_at(&own.block, start, at);
        for (int limb = 0; limb < limbs; limb++)
            cell[limb * stride] += cv_limb_of(&own, value, limb);
    }
}

/* A part is a run of the sorted rows. Its first group may have begun in an earlier part, and so
 * goes to `spill`. No other part writes to the totals of its later groups. */
static void add_part(const cv_group_totals *job, int64_t first, int64_t end, int64_t *spill) {
    const int64_t columns = job->block.columns;
    for (int64_t entry = first; entry < end; entry++) {
        const bool spills = job->groups[entry] == job->groups[first];
        int64_t *totals = spills ? spill : job->totals + job->groups[entry] * columns;
        const int64_t stride = spills ? columns : job->cells;
        if (job->limbs == 1)
            add_row(job, 1, job->rows[entry], totals, stride);
        else
            add_row(job, job->limbs, job->rows[entry], totals, stride);
    }
}

static void add_rows(cv_backend *backend, const cv_group_totals *job) {
    const int64_t columns = job->block.columns;
    const int64_t most = cv_min(job->count, 1 + job->block.stored / (VALUES_PER_SPILLED * columns));
    const int64_t parts = cv_min((int64_t)PARTS_PER_THREAD * omp_get_max_threads(), most);
    CV_SCRATCH_SCOPE(backend);
    int64_t *spills = cv_host_scratch(backend, parts * job->limbs * columns, sizeof *spills);
    if (!spills)
        return;
#pragma omp parallel if (cv_worth_threads(job->block.stored))
    {
#pragma omp for schedule(dynamic)
        for (int64_t part = 0; part < parts; part++)
            add_part(job, job->count * part / parts, job->count * (part + 1) / parts,
                     spills + part * job->limbs * columns);
#pragma omp for
        for (int64_t at = 0; at < job->limbs * columns; at++) {
            int64_t *totals = job->totals + at / columns * job->cells + at % columns;
            for (int64_t part = 0; part < parts; part++)
                totals[job->groups[job->count * part / parts] * columns] +=
                    spills[part * job->limbs * columns + at];
        }
    }
}

CV_ITEM_LOOP(add_limb, cv_limb_totals)

const cv_groups_operations cv_groups_cpu = {add_rows, add_limb};
