#include "base/name_index.h"

#include <string.h>
#include <xxhash.h>

cv_name_index cv_new_name_index(const char *const *texts, int64_t most, cv_arena *arena) {
    const int64_t slot_count = 2 * most + 1;
    return (cv_name_index){texts, cv_arena_alloc(arena, slot_count, sizeof(uint32_t)), slot_count};
}

/* The slot that holds the text, or else the free one where it belongs. */
static uint32_t *find_slot(const cv_name_index *index, const char *text) {
    int64_t slot = (int64_t)(XXH3_64bits(text, strlen(text)) % (uint64_t)index->slot_count);
    while (index->slots[slot] && strcmp(index->texts[index->slots[slot] - 1], text) != 0)
        slot = (slot + 1) % index->slot_count;
    return &index->slots[slot];
}

int64_t cv_index_name(cv_name_index *index, int64_t position) {
    uint32_t *slot = find_slot(index, index->texts[position]);
    if (!*slot)
        *slot = (uint32_t)position + 1;
    return *slot - 1;
}

int64_t cv_find_name(const cv_name_index *index, const char *text) {
    return (int64_t)*find_slot(index, text) - 1;
}
