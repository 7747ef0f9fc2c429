#include "methods/harmony/lisi.h"

#include "methods/harmony/operations.h"
#include "methods/shared/lloyd/lloyd.h"
#include "methods/shared/search/neighbours.h"

/* One row from each of `count` equal runs, so that batches in runs get their fair share. */
static const uint64_t *sample_rows(cv_backend *backend, int64_t rows, int64_t count, uint64_t key) {
    uint64_t *sample = cv_host_scratch(backend, count, sizeof *sample);
    for (int64_t at = 0; sample && at < count; at++) {
        const uint64_t first = at * rows / count;
        sample[at] = first + cv_random(key, at) % ((at + 1) * rows / count - first);
    }
    return cv_scratch_from(backend, sample, count, sizeof *sample);
}

static cv_neighbours new_lists(cv_backend *backend, int64_t rows, int64_t k) {
    return (cv_neighbours){.rows = rows,
                           .k = k,
                           .index = cv_scratch(backend, rows * k, sizeof(int32_t)),
                           .distance = cv_scratch(backend, rows * k, sizeof(double))};
}

void cv_mean_lisi(cv_backend *backend, const cv_matrix *points, const cv_design *design,
                  uint64_t key, double *means) {
    const int64_t count = cv_min(points->rows, CV_LISI_ROWS);
    const int64_t k = cv_min(points->rows - 1, CV_LISI_NEIGHBOURS);
    for (int variable = 0; variable < design->variables; variable++)
        means[variable] = 1;
    if (design->groups == 1)
        return;
    CV_SCRATCH_SCOPE(backend);
    const cv_lisi_job job = {
        .design = *design,
        .sample = sample_rows(backend, points->rows, count, key),
        .found = new_lists(backend, count, k + 1),
        .others = {new_lists(backend, count, k), fmax(1, (double)(k + 1) / 3),
                   cv_scratch(backend, count * k, sizeof(double))},
        .indices = cv_scratch(backend, count * design->variables, sizeof(double)),
    };
    const cv_search search = {
        .queries = cv_points_of(cv_dense(
            cv_scratch(backend, count * points->columns, sizeof(double)), count, points->columns)),
        .references = cv_points_of(*points),
        .k = k + 1,
        .index = job.found.index,
        .distance = job.found.distance,
    };
    cv_gather_rows(backend, points, job.sample, count, search.queries.stored.values);
    cv_find_neighbours(backend, &search);
    CV_RUN_IN(backend, harmony, measure_mixing, count, &job);
    const double *indices =
        cv_host_copy(backend, job.indices, count * design->variables, sizeof *indices);
    for (int variable = 0; cv_ok(backend) && variable < design->variables; variable++) {
        double sum = 0;
        for (int64_t at = 0; at < count; at++)
            sum += indices[at * design->variables + variable];
        means[variable] = sum / (double)count;
    }
}
