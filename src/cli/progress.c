#include "cli/progress.h"

#include <unistd.h>

#include "base/clock.h"

enum {
    BAR_WIDTH = 20,
    SECONDS_BEFORE_BAR = 1,
    SECONDS_BETWEEN_LINES = 30,
};

static const double seconds_between_bars = 0.1;
static const char erase_line[] = "\r\033[K";

static FILE *stream_with_bar;

void show_progress(void *context, const char *work, double share) {
    progress_meter *meter = context;
    double now = cv_seconds();
    if (now < meter->due)
        return;
    meter->due = now + (meter->draws_bar ? seconds_between_bars : SECONDS_BETWEEN_LINES);
    if (meter->draws_bar) {
        stream_with_bar = meter->stream;
        int filled = (int)(share * BAR_WIDTH);
        fprintf(meter->stream, "%s%s [%.*s%*s] %.0f%% of %s", erase_line, meter->stage, filled,
                "####################", BAR_WIDTH - filled, "", 100 * share, work);
    } else {
        fprintf(meter->stream, "cudaverse: %s: %.0f%% of %s after %.0f s\n", meter->stage,
                100 * share, work, now - meter->start);
    }
}

void start_meter(void *context, const char *stage) {
    progress_meter *meter = context;
    *meter = (progress_meter){.stage = stage,
                              .stream = stderr,
                              .draws_bar = isatty(STDERR_FILENO),
                              .start = cv_seconds()};
    meter->due = meter->start + (meter->draws_bar ? SECONDS_BEFORE_BAR : SECONDS_BETWEEN_LINES);
}

void erase_bar(void) {
    if (stream_with_bar)
        fputs(erase_line, stream_with_bar);
    stream_with_bar = NULL;
}
