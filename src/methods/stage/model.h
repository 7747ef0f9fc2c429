/* A result file as a model: the steps that take new rows to its scores and clusters. */
#pragma once

#include "methods/normalize/operations.h"
#include "methods/stage/step.h"

typedef enum {
    CV_REPLAY_SELECTION,
    CV_REPLAY_NORMALIZE,
    CV_REPLAY_PCA,
    CV_REPLAY_KMEANS,
} cv_replay_kind;

/* Its arrays are the result's, on the host, and fit the columns that the steps before it leave. */
typedef struct {
    cv_replay_kind kind;
    char group[128];
    int64_t count; /* of kept columns, components or centres */
    int32_t *kept; /* places among those columns */
    cv_normalization how;
    double *center;
    double *scale;
    const double *table; /* the rotation, or the centres */
} cv_replay;

enum {
    CV_MAX_REPLAYS = 24
};

typedef struct {
    cv_labels labels; /* borrowed: the names of the original input's columns, if it had any */
    int64_t columns;  /* how many those were */
    cv_replay steps[CV_MAX_REPLAYS];
    int count;
} cv_model;

/* Takes host scratch. Fails unless there is something to predict and all of it can be replayed. */
void cv_load_model(cv_backend *backend, const cv_value *option, cv_model *model);
