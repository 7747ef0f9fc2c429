/* What a run tells its caller on the way. The engine itself never prints and never exits. */
#pragma once

#include <stdio.h>

#include "base/dataset.h"
#include "device/cuda.h"

typedef struct {
    const char *name;
    const char *outcome; /* what came of it; may be empty */
    const char *device;  /* "cpu" or "cuda" */
    double seconds;
    int64_t passes; /* over a matrix that was not resident */
    int ranks;      /* that shared the work */
    int job_size;   /* 0 unless the job has several ranks */
} cv_stage_summary;

/* Each callback may be NULL, and gets `context` first. */
typedef struct {
    void *context;
    void (*input_read)(void *context, const char *name, const cv_input *input, double seconds);
    /* CUDA was tried. The run is on GPU `ordinal`, or on the CPU if the report gives a reason. */
    void (*device_chosen)(void *context, const cv_cuda_report *report, int ordinal, double seconds);
    void (*stage_started)(void *context, const char *name);
    /* Now and then during a long stage: the share of the named work that is done. */
    void (*progress)(void *context, const char *work, double share);
    void (*stage_finished)(void *context, const cv_stage_summary *summary);
    void (*note)(void *context, const char *text); /* of something done as the rules say */
    void (*warning)(void *context, const char *text);
    /* From another thread: a GPU is required but unusable, so the run will fail with this error
     * once it has read its inputs. A program need not wait, and may end here. */
    void (*failing)(void *context, cv_error *error);
} cv_events;

#define CV_NOTIFY(events, event, ...)                                                              \
    ((events)->event ? (events)->event((events)->context, __VA_ARGS__) : (void)0)

static inline void cv_tell_read(const cv_events *events, const char *name, const cv_input *input,
                                double seconds) {
    CV_NOTIFY(events, input_read, name, input, seconds);
    char text[2 * sizeof input->warning + 2];
    if (*input->warning && snprintf(text, sizeof text, "%.255s: %s", name, input->warning) > 0)
        CV_NOTIFY(events, warning, text);
}
