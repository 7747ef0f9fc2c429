/* What the provenance says. A run's record holds that of the run that made its input. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Over a run and those before it. */
typedef struct {
    const json_t *input; /* of the first */
    int64_t stages;
    int64_t warnings;
    double stage_seconds;
    bool used_cpu;
    const char *gpu; /* the latest that was used; NULL for none */
} history_summary;

history_summary summarize_history(const json_t *run);

/* NULL if no stage made this group. */
const json_t *find_stage_record(const json_t *run, const char *group);

/* "?" if there is no such text. */
const char *recorded_text(const json_t *record, const char *key);

void write_history(FILE *page, const json_t *run);
