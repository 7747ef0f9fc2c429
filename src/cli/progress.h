/* Progress of a long stage on stderr: a bar on a terminal, an occasional plain line in a log. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

typedef struct {
    const char *stage;
    FILE *stream;
    bool draws_bar;
    double start;
    double due; /* nothing is shown before this time */
} progress_meter;

/* The engine's `stage_started` and `progress` events, whose context is the meter. */
void start_meter(void *context, const char *stage);
void show_progress(void *context, const char *work, double share);

/* Takes the bar off the screen, if one is there. Call it before any other line. */
void erase_bar(void);
