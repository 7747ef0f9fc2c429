/* From a batch's probes to each cell's queue of queries. */
#pragma once

#include "methods/shared/screen/operations.h"

typedef struct {
    cv_packed queries;
    cv_packed references;
    cv_packed centers;
    const int32_t *labels; /* these two go by matrix row */
    const float *scores;
    const double *radii;
    const uint8_t *left_out; /* by matrix row; NULL unless queries go only onward */
    cv_standpoint *standpoints;
} cv_standing;

CV_INLINE void cv_find_standpoints(const cv_standing *job, int64_t query) {
    const int64_t row = cv_row_id(&job->queries, query);
    const cv_bound to_centers = cv_bound_for(&job->queries, query, &job->centers);
    const cv_bound to_references = cv_bound_for(&job->queries, query, &job->references);
    const double radius = job->radii[query];
    /* Nobody finds a left-out copy, and rounding can put its original in an earlier cell. */
    const int32_t first_cell = job->left_out && !job->left_out[row] ? job->labels[row] : 0;
    const cv_standpoint standpoint = {cv_margin_base(&to_centers, job->scores[row]),
                                      (float)(cv_reach(&to_references, radius) * (1 + 0x1p-20)),
                                      job->labels[row], radius >= 0 ? first_cell : INT32_MAX};
    job->standpoints[query] = standpoint;
}

/* An item is a run of CV_WORDS_PER_RUN words of the probes. */
typedef struct {
    cv_probes probes;
    int64_t *places;  /* runs + 1: the marks in earlier runs */
    int64_t *offsets; /* cells + 1: those in earlier cells */
    int64_t first_run;
    int32_t *slots; /* for the marks from `first_run` on */
} cv_queueing;

CV_INLINE int64_t cv_runs_per_cell(cv_probes probes) {
    return probes.words / CV_WORDS_PER_RUN;
}

CV_INLINE int cv_count_bits(uint64_t word) {
#ifdef __CUDA_ARCH__
    return __popcll(word);
#else
    return __builtin_popcountll(word);
#endif
}

/* The query of the lowest of these bits, which are from that word of the probes. */
CV_INLINE int32_t cv_marked_query(cv_probes probes, int64_t word, uint64_t bits) {
    return (int32_t)(word % probes.words * CV_WORD_BITS + cv_count_bits(~bits & (bits - 1)));
}

CV_INLINE void cv_count_probes(const cv_queueing *job, int64_t run) {
    int marks = 0;
    for (int word = 0; word < CV_WORDS_PER_RUN; word++)
        marks += cv_count_bits(job->probes.bits[run * CV_WORDS_PER_RUN + word]);
    job->places[run + 1] = marks;
}

CV_INLINE void cv_find_queue_starts(const cv_queueing *job, int64_t cell) {
    job->offsets[cell] = job->places[cell * cv_runs_per_cell(job->probes)];
}

CV_INLINE void cv_fill_queues(const cv_queueing *job, int64_t item) {
    const int64_t run = job->first_run + item;
    int64_t place = job->places[run];
    const int64_t end = job->places[run + 1];
    const int64_t first_place = job->places[job->first_run];
    for (int64_t word = run * CV_WORDS_PER_RUN; place < end; word++)
        for (uint64_t bits = job->probes.bits[word]; bits; bits &= bits - 1)
            job->slots[place++ - first_place] = cv_marked_query(job->probes, word, bits);
}
