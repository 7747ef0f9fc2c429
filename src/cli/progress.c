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

static void show_progress(void *listener, const char *work, double share) {
    progress_meter *meter = listener;
    double now = cv_seconds();
    if (now < meter->due)
        return;
    meter->due = now + (meter->draws_bar ? seconds_between_bars : SECONDS_BETWEEN_LINES);
    meter->bar_is_shown = meter->draws_bar;
    if (meter->draws_bar) {
        int filled = (int)(share * BAR_WIDTH);
        fprintf(meter->stream, "%s%s [%.*s%*s] %.0f%% of %s", erase_line, meter->stage, filled,
                "####################", BAR_WIDTH - filled, "", 100 * share, work);
    } else {
        fprintf(meter->stream, "cudaverse: %s: %.0f%% of %s after %.0f s\n", meter->stage,
                100 * share, work, now - meter->start);
    }
}

void start_meter(progress_meter *meter, cv_backend *backend, const char *stage) {
    *meter = (progress_meter){.stage = stage,
                              .stream = stderr,
                              .draws_bar = isatty(STDERR_FILENO),
                              .start = cv_seconds()};
    meter->due = meter->start + (meter->draws_bar ? SECONDS_BEFORE_BAR : SECONDS_BETWEEN_LINES);
    backend->listen = show_progress;
    backend->listener = meter;
}

void stop_meter(const progress_meter *meter, cv_backend *backend) {
    if (meter->bar_is_shown)
        fputs(erase_line, meter->stream);
    backend->listen = NULL;
    backend->listener = NULL;
}
