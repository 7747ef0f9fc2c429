/* Lines up two axes from different points of a chain, between which entries were dropped. */
#pragma once

#include "base/arena.h"
#include "base/labels.h"

typedef struct {
    bool related;          /* both axes choose from the same entries */
    bool complete;         /* related, and the source has every wanted entry */
    const int32_t *places; /* of each wanted entry in the source, or -1; NULL if they are equal */
} cv_alignment;

cv_alignment cv_align(const cv_axis *source, const cv_axis *wanted, cv_arena *arena);

/* Where each of `count` wanted numbers first stands among the `offered` ones, or -1. NULL stands
 * for 0, 1, 2 and so on. */
cv_alignment cv_align_indices(const int32_t *offered, int64_t offered_count, const int32_t *wanted,
                              int64_t count, cv_arena *arena);
