/* What the provenance says about how an outcome came about, earlier commands included. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

typedef struct {
    json_t *root;
    json_t *stages;     /* of all commands, in order */
    const char *format; /* of the first command's input */
} cv_history;

/* Without a readable provenance, the history is empty. */
cv_history cv_history_read(const char *provenance);
void cv_history_free(cv_history *history);

/* Of the stage that wrote a group, and of the command that ran it. Each may be NULL. */
json_t *cv_history_parameters(const cv_history *history, const char *group);
const json_t *cv_history_seed(const cv_history *history, const char *group);

/* Whether the matrix before hvg and pca is on a log1p scale. */
bool cv_history_took_log(const cv_history *history);

/* Whether the current matrix is the one that went into hvg, less some columns. */
bool cv_history_ends_with_hvg(const cv_history *history);

/* Whether the stage that wrote `group` ran on scores that another stage had changed. */
bool cv_history_changed_scores(const cv_history *history, const char *group);
