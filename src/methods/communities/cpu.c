/* The CPU form of the operations behind leiden and louvain. */
#include "device/cpu/items.h"
#include "methods/communities/operations.h"

CV_COMMUNITY_ITEMS(CV_ITEM_LOOP)

enum {
    SLOTS_PER_TASK = 16,
};

/* A thread has a sum for each label, zero between vertices, and a list of those in use. */
static int64_t spill_words(const cv_level *level) {
    return 2 * level->vertices + cv_divide_up(level->vertices, 2);
}

static void *take_spill(cv_backend *backend, const cv_level *level) {
    return cv_scratch_filled(backend, spill_words(level) * omp_get_max_threads(), sizeof(int64_t),
                             0);
}

static bool round_is_large(const cv_moving *job) {
    return cv_worth_threads(job->level.entries / job->rounds);
}

static void choose_label(const cv_moving *job, int64_t vertex, int64_t *links) {
    const cv_level *level = &job->level;
    const cv_chooser chooser = cv_chooser_at(job, vertex);
    int32_t *linked = (int32_t *)(links + 2 * level->vertices);
    int64_t count = 0;
    for (int64_t at = level->offsets[vertex], end = level->offsets[vertex + 1]; at < end; at++) {
        const int32_t label = cv_linked_label(job, &chooser, at);
        if (label < 0)
            continue;
        linked[count] = label;
        count += links[label] == 0;
        links[label] += cv_weight_of(level, at);
    }
    cv_target best = cv_default_label(job, &chooser);
    while (count-- > 0) {
        const int32_t label = linked[count];
        best = cv_better_label(&chooser, best, cv_score_label(job, &chooser, label, links[label]));
        links[label] = 0;
    }
    cv_propose_move(job, &chooser, best);
}

static void choose_labels(CV_UNUSED cv_backend *backend, int64_t slots, const cv_moving *job) {
#pragma omp parallel if (round_is_large(job))
    {
        const cv_moving own = *job;
        int64_t *links = (int64_t *)own.spill + cv_thread_offset(spill_words(&own.level));
#pragma omp for schedule(dynamic, SLOTS_PER_TASK) nowait
        for (int64_t slot = 0; slot < slots; slot++) {
            const int64_t vertex = cv_vertex_in(&own, slot);
            if (vertex >= 0 && own.active[vertex])
                choose_label(&own, vertex, links);
        }
    }
}

static void move_vertices(CV_UNUSED cv_backend *backend, int64_t slots, const cv_moving *job) {
#pragma omp parallel for schedule(static, SLOTS_PER_TASK) if (round_is_large(job))
    for (int64_t slot = 0; slot < slots; slot++) {
        const int64_t vertex = cv_vertex_in(job, slot);
        if (vertex < 0 || !cv_has_move(job, vertex))
            continue;
        const cv_moving own = *job;
        int64_t gained = 0;
        for (int64_t at = own.level.offsets[vertex]; at < own.level.offsets[vertex + 1]; at++)
            gained += cv_notify_neighbour(&own, own.moves[vertex], at);
        own.gained[vertex] = gained;
        cv_apply_move(&own, vertex);
    }
}

const cv_community_operations cv_community_cpu = {CV_COMMUNITY_ITEMS(CV_ITEM_ENTRY) take_spill,
                                                  choose_labels, move_vertices};
