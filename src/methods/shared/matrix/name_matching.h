/* Finding the entries of one axis on another, by name. */
#pragma once

#include "methods/stage/step.h"

/* An axis with the words that messages use for it: a "column" of "the matrix". */
typedef struct {
    const cv_axis *axis;
    const char *word;
    const char *owner;
} cv_side;

/* Fails if two axes of one length both have names, and these differ. */
void cv_require_same_names(cv_backend *backend, cv_side first, cv_side second);

/* The place on `offered` of each of `count` entries of `wanted`: those in `entries`, or the first
 * if that is NULL. It takes the ids, names or symbols of `offered`, whichever has them all.
 * Repeated names pair up in order. Returns host scratch, or NULL and a failure with `remedy`. */
int32_t *cv_match_names(cv_backend *backend, cv_side wanted, const int32_t *entries, int64_t count,
                        cv_side offered, const char *remedy);

/* Appends the first `length` bytes of `item` to a list with commas, as far as there is room. */
void cv_extend_list(char *list, size_t size, const char *item, int length);
