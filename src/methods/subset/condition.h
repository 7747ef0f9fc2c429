/* The text of a condition: NAME OP VALUE, or a boolean's NAME. */
#pragma once

#include "base/arena.h"

#include <stdbool.h>

typedef enum {
    CV_EQUAL,
    CV_UNEQUAL,
    CV_AT_MOST,
    CV_AT_LEAST,
    CV_BELOW,
    CV_ABOVE,
    CV_NOT_IN,
    CV_IN,
} cv_relation;

typedef struct {
    const char *name; /* NULL if the text is no condition */
    cv_relation relation;
    const char *value; /* as typed, but for the blanks around it */
    bool is_bare;      /* a name alone, which stands for NAME == true */
} cv_condition;

static inline bool cv_needs_order(cv_relation relation) {
    return relation >= CV_AT_MOST && relation <= CV_ABOVE;
}

/* Tells whether the data has this name, or this value. */
typedef struct {
    bool (*has)(const void *context, const char *text);
    const void *context;
} cv_vocabulary;

/* A name may itself hold an operator, as "cells in G1" does, so the longest known name wins. If
 * none is known, the text is cut at its first sign, or else at its first "in". */
cv_condition cv_read_condition(const char *text, cv_vocabulary names, cv_arena *arena);

/* The condition's one value or, for "in" and "not in", those of its list, up to NULL. A known value
 * stays whole even if it has commas or quotes. NULL after a failure. */
const char *const *cv_read_values(const cv_condition *condition, cv_vocabulary values,
                                  cv_arena *arena);
