/* Timing. */
#pragma once

/* Monotonic wall-clock time in seconds. */
double cv_seconds(void);
