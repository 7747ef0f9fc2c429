#include "methods/shared/search/queues.h"

enum {
    MOST_SLOT_BYTES = 256 << 20
};

cv_probes cv_new_probes(cv_backend *backend, int64_t cells, int64_t queries) {
    const int64_t words = cv_round_up(cv_divide_up(queries, CV_WORD_BITS), CV_WORDS_PER_RUN);
    return (cv_probes){cells, words,
                       cv_scratch_filled(backend, cells * words, sizeof(uint64_t), 0)};
}

cv_counted_probes cv_count_marks(cv_backend *backend, cv_probes probes) {
    const int64_t runs = probes.cells * cv_runs_per_cell(probes);
    const cv_queueing job = {probes, cv_scratch(backend, runs + 1, sizeof(int64_t)),
                             .offsets = cv_scratch(backend, probes.cells + 1, sizeof(int64_t))};
    CV_RUN_IN(backend, search, count_probes, runs, &job);
    CV_RUN(backend, accumulate, job.places, runs);
    CV_RUN_IN(backend, search, find_queue_starts, probes.cells + 1, &job);
    const int64_t *offsets = cv_host_copy(backend, job.offsets, probes.cells + 1, sizeof *offsets);
    return (cv_counted_probes){job, offsets, cv_ok(backend) ? offsets[probes.cells] : 0};
}

/* As many cells at a time as there is room for their queues. */
void cv_scan_probes(cv_backend *backend, const cv_batch *batch, const cv_packed *references,
                    const cv_counted_probes *probes, cv_cell_queues queues) {
    cv_queueing job = probes->job;
    const int64_t *offsets = probes->offsets;
    const int64_t runs = cv_runs_per_cell(job.probes);
    const int64_t fitting = cv_tile_budget(backend, MOST_SLOT_BYTES) / (int64_t)sizeof(int32_t);
    const int64_t room = cv_min(probes->marks, cv_max(fitting, batch->queries.rows));
    CV_SCRATCH_SCOPE(backend);
    queues.slots = job.slots = cv_scratch(backend, room, sizeof(int32_t));
    queues.most = INT32_MAX;
    for (int64_t first = 0, end = 0; first < job.probes.cells && cv_ok(backend); first = end) {
        while (end < job.probes.cells && offsets[end + 1] - offsets[first] <= room)
            end++;
        job.first_run = first * runs;
        queues.count = end - first;
        queues.offsets = job.offsets + first;
        queues.first_slot = offsets[first];
        queues.end_slot = offsets[end];
        CV_RUN_IN(backend, search, fill_queues, queues.count * runs, &job);
        CV_RUN_IN(backend, screen, scan_queues, &batch->queries, references, &queues, batch->lists);
        queues.starts += queues.count;
    }
}
