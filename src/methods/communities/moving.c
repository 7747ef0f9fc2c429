/* The papers move one vertex at a time. Here a round of vertices moves at once, so the real change
 * in modularity is measured after each sweep, and a sweep that loses is undone. */
#include "methods/communities/communities.h"

#include "methods/shared/graph/sums.h"

enum {
    MOST_ROUNDS = 1024,
    IDLE_SWEEPS = 2,     /* one alone may be two vertices that swapped places */
    REFINING_SWEEPS = 2, /* the second is for vertices whose target was moving too */
};

/* A sweep that changes modularity by less is idle. */
#define LEAST_RISE 1e-6

static cv_moving new_moving(cv_backend *backend, const cv_level *level, double resolution,
                            int32_t *labels) {
    const int64_t vertices = level->vertices;
    cv_moving job = {*level, resolution, .rounds = CV_LEAST_ROUNDS};
    job.labels = labels;
    job.totals = cv_scratch_filled(backend, 2 * vertices, sizeof *job.totals, 0);
    job.earlier_totals = cv_scratch_filled(backend, 2 * vertices, sizeof *job.totals, 0);
    job.active = cv_scratch_filled(backend, vertices, sizeof *job.active, 1);
    job.moves = cv_scratch_filled(backend, vertices, sizeof *job.moves, 0);
    job.gained = cv_scratch_filled(backend, vertices, sizeof *job.gained, 0);
    job.terms = cv_scratch(backend, vertices + 1, sizeof *job.terms);
    CV_RUN_IN(backend, community, add_strengths, vertices, &job);
    return job;
}

static void sweep(cv_backend *backend, cv_moving *job, uint64_t key) {
    const int64_t slots = cv_divide_up(job->level.vertices, job->rounds);
    job->key = key;
    for (job->round = 0; job->round < job->rounds; job->round++) {
        job->stamp++;
        CV_RUN_IN(backend, community, choose_labels, slots, job);
        if (job->within)
            CV_RUN_IN(backend, community, merge_singletons, slots, job);
        else
            CV_RUN_IN(backend, community, move_vertices, slots, job);
    }
}

static double measure_rise(cv_backend *backend, const cv_moving *job) {
    const int64_t vertices = job->level.vertices;
    double rise = 0;
    if (!cv_ok(backend))
        return rise;
    CV_RUN_IN(backend, community, find_terms, vertices, job);
    cv_sum_columns(backend, job->terms, vertices, 1, job->terms + vertices);
    CV_RUN(backend, download, &rise, job->terms + vertices, sizeof rise);
    return rise;
}

int64_t cv_move_locally(cv_backend *backend, const cv_level *level, double resolution, uint64_t key,
                        int most_sweeps, int32_t *labels) {
    const int64_t vertices = level->vertices;
    cv_span span = cv_span_begin(backend);
    cv_moving job = new_moving(backend, level, resolution, labels);
    job.spill = CV_TABLE(backend, community)->take_spill(backend, level);
    int32_t *earlier_labels = cv_scratch(backend, vertices, sizeof *labels);
    const size_t totals_bytes = 2 * vertices * sizeof *job.totals;
    int idle = 0;
    for (int pass = 0; pass < most_sweeps && idle < IDLE_SWEEPS && job.rounds <= MOST_ROUNDS;
         pass++) {
        CV_RUN(backend, copy, earlier_labels, labels, vertices * sizeof *labels);
        CV_RUN(backend, copy, job.earlier_totals, job.totals, totals_bytes);
        CV_RUN(backend, fill, job.gained, 0, vertices * sizeof *job.gained);
        sweep(backend, &job, cv_random(key, (uint64_t)pass));
        const double rise = measure_rise(backend, &job);
        idle = fabs(rise) < LEAST_RISE ? idle + 1 : 0;
        if (rise <= -LEAST_RISE) {
            CV_RUN(backend, copy, labels, earlier_labels, vertices * sizeof *labels);
            CV_RUN(backend, copy, job.totals, job.earlier_totals, totals_bytes);
            CV_RUN(backend, fill, job.active, 1, vertices);
            job.rounds *= 2;
        }
    }
    cv_span_end(backend, span);
    return cv_close_gaps(backend, vertices, 2 * vertices, labels);
}

int64_t cv_refine(cv_backend *backend, const cv_level *level, double resolution, double randomness,
                  uint64_t key, const int32_t *labels, int32_t *groups) {
    cv_span span = cv_span_begin(backend);
    cv_make_singletons(backend, level->vertices, groups);
    cv_moving job = new_moving(backend, level, resolution, groups);
    job.spill = CV_TABLE(backend, community)->take_spill(backend, level);
    job.within = labels;
    job.randomness = randomness;
    for (int pass = 0; pass < REFINING_SWEEPS; pass++)
        sweep(backend, &job, cv_random(key, (uint64_t)pass));
    cv_span_end(backend, span);
    return cv_close_gaps(backend, level->vertices, level->vertices, groups);
}

double cv_modularity(cv_backend *backend, const cv_level *level, double resolution,
                     int32_t *labels) {
    CV_SCRATCH_SCOPE(backend);
    const cv_moving job = new_moving(backend, level, resolution, labels);
    CV_RUN_IN(backend, community, add_inner_weights, cv_runs_in(level->entries), &job);
    return measure_rise(backend, &job);
}
