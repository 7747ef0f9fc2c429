/* Scanning each cell for just the queries that probe it. */
#pragma once

#include "methods/shared/screen/workspace.h"
#include "methods/shared/search/operations.h"

/* Without marks, in scratch. */
cv_probes cv_new_probes(cv_backend *backend, int64_t cells, int64_t queries);

typedef struct {
    cv_queueing job;
    const int64_t *offsets; /* the job's, on the host */
    int64_t marks;
} cv_counted_probes;

/* In scratch. */
cv_counted_probes cv_count_marks(cv_backend *backend, cv_probes probes);

/* `queues` gives the cells' starts and any tags; the rest is filled in from the probes. */
void cv_scan_probes(cv_backend *backend, const cv_batch *batch, const cv_packed *references,
                    const cv_counted_probes *probes, cv_cell_queues queues);
