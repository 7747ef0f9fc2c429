/* Finds the words that a mistyped one was meant to be. */
#pragma once

#include "base/arena.h"

typedef struct {
    const char *typed;
    const char *best; /* NULL while no candidate is near enough */
    int distance;
} cv_spelling_guess;

void cv_consider_spelling(cv_spelling_guess *guess, const char *candidate);

/* For a message: the few names that are most like `typed`, nearest first, as 'a', 'b', 'c'. */
const char *cv_nearest_names(const char *typed, const char *const *names, int64_t count,
                             cv_arena *arena);
