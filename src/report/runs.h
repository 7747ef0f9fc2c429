/* The runs behind a result, from its provenance: their totals, and a card with each one's stages.
 * A run's record holds the record of the run that made its input. */
#pragma once

#include "methods/stage/history.h"
#include "report/html.h"

typedef struct {
    int64_t warnings;
    double stage_seconds;
    bool used_cpu;
    const char *gpu; /* the latest that was used; NULL for none */
} cv_run_totals;

/* Over a run and those before it. */
cv_run_totals cv_total_runs(const json_t *run);

/* cv_recorded_text, in HTML. */
cv_html_snippet cv_recorded_name(const json_t *record, const char *key);

void cv_write_runs(FILE *page, const json_t *run, cv_error *error);
