/* Finds texts in a list by their hash. */
#pragma once

#include "base/arena.h"

typedef struct {
    const char *const *texts;
    uint32_t *slots; /* 1 more than a text's position, or 0 */
    int64_t slot_count;
} cv_name_index;

/* An empty index with room for `most` of the texts, which need not be set until they are added.
 * Use it only if the arena has not failed. */
cv_name_index cv_new_name_index(const char *const *texts, int64_t most, cv_arena *arena);

/* Adds the text at `position` unless an equal one is there. Returns the position of the one that
 * the index holds. */
int64_t cv_index_name(cv_name_index *index, int64_t position);

/* Its position, or -1. */
int64_t cv_find_name(const cv_name_index *index, const char *text);
