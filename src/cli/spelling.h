/* Finds the word that a mistyped one was meant to be. */
#ifndef CLI_SPELLING_H
#define CLI_SPELLING_H

typedef struct {
    const char *typed;
    const char *best; /* NULL while no candidate is near enough */
    int distance;
} spelling_guess;

void consider_spelling(spelling_guess *guess, const char *candidate);

#endif
