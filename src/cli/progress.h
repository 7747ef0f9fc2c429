/* Progress of a long stage on stderr: a bar on a terminal, an occasional plain line in a log. */
#pragma once

#include <stdio.h>

#include "device/backend.h"

typedef struct {
    const char *stage;
    FILE *stream;
    bool draws_bar;
    bool bar_is_shown;
    double start;
    double due; /* nothing is shown before this time */
} progress_meter;

/* Has the back end report to the meter until stop_meter. */
void start_meter(progress_meter *meter, cv_backend *backend, const char *stage);
void stop_meter(const progress_meter *meter, cv_backend *backend);
