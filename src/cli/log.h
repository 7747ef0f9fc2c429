/* Turns the engine's events into lines on stderr. */
#pragma once

#include "cudaverse.h"

/* With `quiet`, the engine is not asked for progress, which makes it wait for the device. */
cv_events log_events(bool quiet);
