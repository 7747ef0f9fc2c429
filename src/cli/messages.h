/* Lines for people. Stdout carries data only; everything about the run goes to stderr. */
#pragma once

#include <stdio.h>

/* One line, with control characters replaced: a name in a file must not steer the terminal. */
void print_line(FILE *stream, const char *format, ...) __attribute__((format(printf, 2, 3)));

typedef enum {
    NOTES,
    WARNINGS,
    ERRORS,
} message_level;

extern message_level least_printed;

#define PRINT_NOTE(...)                                                                            \
    (least_printed <= NOTES ? print_line(stderr, "cudaverse: " __VA_ARGS__) : (void)0)
void print_warning(const char *text);
