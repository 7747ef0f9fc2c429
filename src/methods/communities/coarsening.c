/* Makes a level from the groups of a finer one, and keeps levels out of the way while they wait. */
#include "methods/communities/communities.h"

#include "methods/shared/graph/assembly.h"

enum {
    /* Room for the levels below one, as a multiple of its own size. */
    ROOM_FOR_COARSER = 2,
};

/* Whether the coarse weights fit 32 bits. None exceeds the number of the first level's edges. */
static bool makes_counts(const cv_level *fine) {
    return fine->counts || (cv_is_uniform(fine) && fine->entries / 2 <= UINT32_MAX);
}

static size_t weight_bytes(bool has_counts) {
    return has_counts ? sizeof(uint32_t) : sizeof(int64_t);
}

/* Sorts the vertices by group, so that a band of groups has its entries in one run. */
static const int64_t *count_listings(cv_backend *backend, void *argument) {
    cv_coarsening *job = argument;
    const int64_t vertices = job->fine.vertices;
    const int64_t groups = job->coarse.vertices;
    job->members = cv_scratch(backend, vertices, sizeof *job->members);
    job->group_starts = cv_scratch(backend, groups + 1, sizeof *job->group_starts);
    job->member_starts = cv_scratch(backend, vertices + 1, sizeof *job->member_starts);
    CV_SCRATCH_SCOPE(backend);
    job->member_groups = cv_scratch(backend, vertices, sizeof *job->member_groups);
    CV_RUN_IN(backend, community, list_vertices, vertices, job);
    CV_RUN(backend, sort_pairs, job->member_groups, job->members, vertices, cv_bits_for(groups));
    CV_RUN_IN(backend, community, note_degrees, vertices, job);
    CV_RUN(backend, accumulate, job->member_starts, vertices);
    CV_RUN_IN(backend, community, find_group_starts, groups + 1, job);
    return job->group_starts;
}

static void list_band(cv_backend *backend, void *argument, const cv_sorted_band *band) {
    cv_coarsening *job = argument;
    job->band = *band;
    CV_RUN_IN(backend, community, list_entries, cv_runs_in(band->count), job);
}

static void allocate_entries(cv_backend *backend, void *argument, int64_t entries) {
    cv_coarsening *job = argument;
    cv_level *coarse = &job->coarse;
    coarse->entries = entries;
    coarse->targets = cv_alloc(backend, entries, sizeof *coarse->targets);
    if (makes_counts(&job->fine))
        coarse->counts = cv_alloc(backend, entries, sizeof *coarse->counts);
    else
        coarse->sums = cv_alloc(backend, entries, sizeof *coarse->sums);
}

static void merge_band(cv_backend *backend, void *argument, const cv_sorted_band *band) {
    cv_coarsening *job = argument;
    job->band = *band;
    if (band->values)
        CV_RUN(backend, accumulate, (int64_t *)band->values - 1, band->count);
    CV_RUN_IN(backend, community, merge_runs, band->count, job);
}

cv_coarsening cv_coarsen(cv_backend *backend, const cv_level *fine, const int32_t *groups,
                         int64_t count, int32_t *labels) {
    cv_coarsening job = {*fine,
                         {count, .unit = fine->unit, .total = fine->total},
                         groups,
                         .member_starts = fine->offsets};
    cv_level *coarse = &job.coarse;
    job.fine_labels = labels;
    job.coarse_labels = cv_scratch(backend, count, sizeof *job.coarse_labels);
    coarse->strengths = cv_scratch_filled(backend, count, sizeof *coarse->strengths, 0);
    coarse->offsets = cv_scratch(backend, count + 1, sizeof *coarse->offsets);
    CV_RUN_IN(backend, community, merge_vertices, fine->vertices, &job);
    const cv_assembly how = {.rows = count,
                             .listings = fine->entries,
                             .has_values = !cv_is_uniform(fine),
                             .entry_bytes = sizeof(int32_t) + weight_bytes(makes_counts(fine)),
                             .job = &job,
                             .count = count_listings,
                             .list = list_band,
                             .allocate = allocate_entries,
                             .merge = merge_band};
    cv_assemble(backend, &how, coarse->offsets);
    cv_find_hubs(backend, coarse);
    return job;
}

void cv_release_entries(cv_backend *backend, cv_level *coarse) {
    cv_free(backend, coarse->targets);
    cv_free(backend, coarse->counts);
    cv_free(backend, coarse->sums);
    coarse->targets = NULL;
    coarse->counts = NULL;
    coarse->sums = NULL;
}

static void *on_host(cv_backend *backend, const void *resident, int64_t count, size_t size) {
    return resident ? cv_host_copy(backend, resident, count, size) : NULL;
}

cv_level cv_set_level_aside(cv_backend *backend, cv_level *level, const cv_level *coarser) {
    const int64_t entry_bytes = (int64_t)(sizeof(int32_t) + weight_bytes(coarser->counts));
    cv_level aside = {0};
    if (cv_room(backend) >= ROOM_FOR_COARSER * coarser->entries * entry_bytes)
        return aside;
    aside.targets = on_host(backend, level->targets, level->entries, sizeof *level->targets);
    aside.counts = on_host(backend, level->counts, level->entries, sizeof *level->counts);
    aside.sums = on_host(backend, level->sums, level->entries, sizeof *level->sums);
    cv_release_entries(backend, level);
    return aside;
}

static void *on_device(cv_backend *backend, const void *host, int64_t count, size_t size) {
    void *resident = host ? cv_alloc(backend, count, size) : NULL;
    if (resident)
        CV_RUN(backend, upload, resident, host, count * size);
    return resident;
}

void cv_take_back(cv_backend *backend, cv_level *level, const cv_level *aside) {
    if (!aside->targets)
        return;
    level->targets = on_device(backend, aside->targets, level->entries, sizeof *level->targets);
    level->counts = on_device(backend, aside->counts, level->entries, sizeof *level->counts);
    level->sums = on_device(backend, aside->sums, level->entries, sizeof *level->sums);
}
