/* Lines for people. Stdout carries data only; everything about the run goes to stderr. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

/* One line, with control characters replaced: a name in a file must not steer the terminal. */
void print_line(FILE *stream, const char *format, ...) __attribute__((format(printf, 2, 3)));

void silence_notes(bool silent);
void silence_warnings(void);
void print_note(const char *format, ...) __attribute__((format(printf, 1, 2)));
void print_warning(const char *format, ...) __attribute__((format(printf, 1, 2)));
