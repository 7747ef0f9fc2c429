/* Finds the word that a mistyped one was meant to be. */
#pragma once

typedef struct {
    const char *typed;
    const char *best; /* NULL while no candidate is near enough */
    int distance;
} spelling_guess;

void consider_spelling(spelling_guess *guess, const char *candidate);
