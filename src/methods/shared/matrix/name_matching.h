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

/* The parts of cv_match_names, for a stage that matches in its own way. */

typedef const char *cv_name_source(const cv_axis *axis, int64_t entry);

enum {
    CV_NAME_SOURCES = 3 /* ids, names and symbols */
};

/* A text for each entry of an axis. An entry whose text is NULL matches nothing. */
typedef struct {
    int64_t count;
    const char **texts;
} cv_name_keys;

/* In host scratch. */
cv_name_keys cv_keys_of(cv_backend *backend, const cv_axis *axis, cv_name_source *source);

/* New keys in the arena, in which repeats of a text end in -1, -2 and so on, skipping the names
 * that exist, as after anndata's var_names_make_unique. The other texts are the same pointers. */
cv_name_keys cv_make_unique(cv_name_keys keys, cv_arena *arena);

enum {
    CV_ABSENT = -1,
    CV_UNEVENLY_REPEATED = -2, /* the two sides have the name unequally often */
};

/* Each wanted entry's place among the offered ones, or why it has none, in host scratch. */
int32_t *cv_pair_names(cv_backend *backend, cv_name_keys wanted, cv_name_keys offered);

/* Fails if `offered` has no names, and then quotes the wanted entry `example`. */
void cv_require_names(cv_backend *backend, cv_side wanted, int64_t example, cv_side offered);

/* Fails, and quotes entries whose place is CV_ABSENT beside the first of `offered` in `source`. */
void cv_refuse_absent(cv_backend *backend, cv_side wanted, const int32_t *entries, int64_t count,
                      const int32_t *places, cv_side offered, cv_name_source *source,
                      const char *remedy);

/* Appends the first `length` bytes of `item` to a list with commas, as far as there is room. */
void cv_extend_list(char *list, size_t size, const char *item, int length);
