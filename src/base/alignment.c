#include "base/alignment.h"

#include "base/scalars.h"

cv_alignment cv_align_indices(const int32_t *offered, int64_t offered_count, const int32_t *wanted,
                              int64_t count, cv_arena *arena) {
    int64_t span = 0;
    for (int64_t i = 0; i < offered_count; i++)
        span = cv_max(span, cv_index_at(offered, i) + 1);
    int32_t *holders = cv_arena_alloc(arena, span, sizeof *holders); /* place + 1 */
    int32_t *places = cv_arena_alloc(arena, count, sizeof *places);
    if (!holders || !places)
        return (cv_alignment){0};
    for (int64_t i = offered_count; i > 0; i--)
        holders[cv_index_at(offered, i - 1)] = (int32_t)i;

    bool complete = true;
    bool equal = offered_count == count;
    for (int64_t i = 0; i < count; i++) {
        const int64_t entry = cv_index_at(wanted, i);
        places[i] = entry >= 0 && entry < span ? holders[entry] - 1 : -1;
        complete &= places[i] >= 0;
        equal = equal && cv_index_at(offered, i) == entry;
    }
    return (cv_alignment){true, complete, equal ? NULL : places};
}

cv_alignment cv_align(const cv_axis *source, const cv_axis *wanted, cv_arena *arena) {
    if (cv_same_axis(source, wanted))
        return (cv_alignment){.related = true, .complete = true};
    if (!source->labels || source->labels != wanted->labels)
        return (cv_alignment){0};
    return cv_align_indices(source->subset, source->count, wanted->subset, wanted->count, arena);
}
