/* Each point's nearest centre, exactly. The screen settles most points, and lists the centres in
 * doubt for the others, which float64 ranks. */
#pragma once

#include "methods/shared/screen/workspace.h"

/* A caller's number beside the counts of rows, so that one copy brings all. */
typedef struct {
    double change;
    int32_t doubtful;
    int32_t failed;
} cv_assignment_counters;

typedef struct {
    int64_t refined_rows; /* so far: assignments that the screen left in doubt */
    int64_t direct_rows;  /* and those that it could not narrow down at all */
    cv_assignment_counters *counters;

    cv_scaling scaling;
    cv_packed rows;
    cv_packed centers;
    float *scores;
    bool has_answer; /* `scores` and the search's labels are from much the same centres */
    cv_row_set doubtful;
    cv_row_set failed;
    cv_batch batch;
} cv_assigner;

/* All in scratch. */
cv_assigner cv_new_assigner(cv_backend *backend);

/* Packs the points, for any number of assignments to at most so many centres. */
void cv_pack_for_assigning(cv_backend *backend, cv_assigner *assigner, const cv_points *points,
                           int64_t centers);

/* Answers a search with a k of 1 for the packed points. Returns the counters' `change`, and clears
 * them. */
double cv_assign(cv_backend *backend, cv_assigner *assigner, const cv_search *search);

/* All of that, for points that are assigned only once. */
void cv_find_nearest(cv_backend *backend, const cv_points *points, const cv_points *centers,
                     int32_t *labels);
