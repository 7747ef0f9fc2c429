/* Numbers as decimal text. These write no NUL, and return the end of what they wrote. */
#pragma once

#include <stdint.h>

enum {
    CV_NUMBER_ROOM = 32 /* bytes that either may touch, with room for a separator after them */
};

char *cv_format_integer(char *at, int64_t value);

/* Writes few digits, from which a correctly rounding reader gets the same float64. */
char *cv_format_real(char *at, double value);
