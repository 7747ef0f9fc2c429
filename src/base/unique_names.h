/* Tells equal names apart as anndata does. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"

/* Gives repeats -1, -2, ..., in new texts from the arena. Returns whether there was any. */
bool cv_number_repeats(const char **texts, int64_t count, cv_arena *arena);
