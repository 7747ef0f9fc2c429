#include "base/unique_names.h"

#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

enum {
    FETCHED_AHEAD = 16 /* slots, since a million names' table is far larger than the cache */
};

typedef struct {
    uint32_t holder; /* 1 more than the position of the first such text; 0 for a free slot */
    uint32_t hash;
    uint32_t suffix; /* the last that a repeat of it tried */
} text_slot;

typedef struct {
    text_slot *slots;
    uint64_t count;
    const char **texts;
} text_table;

static uint32_t hash_of(const char *text) {
    return (uint32_t)XXH3_64bits(text, strlen(text));
}

static text_slot *home_of(const text_table *table, uint32_t hash) {
    return &table->slots[hash * table->count >> 32];
}

/* The slot of the first text equal to that at `position`, which takes a free one if it is new. */
static text_slot *enter(const text_table *table, int64_t position, uint32_t hash) {
    text_slot *slot = home_of(table, hash);
    while (slot->holder && (slot->hash != hash ||
                            strcmp(table->texts[slot->holder - 1], table->texts[position]) != 0))
        slot = slot + 1 < table->slots + table->count ? slot + 1 : table->slots;
    if (!slot->holder)
        *slot = (text_slot){(uint32_t)position + 1, .hash = hash};
    return slot;
}

bool cv_number_repeats(const char **texts, int64_t count, cv_arena *arena) {
    cv_arena scratch = {.error = arena->error};
    const text_table table = {cv_arena_alloc(&scratch, 2 * count + 1, sizeof(text_slot)),
                              2 * count + 1, texts};
    uint32_t *hashes = cv_arena_alloc(&scratch, count + FETCHED_AHEAD, sizeof *hashes);
    bool *repeats = cv_arena_alloc(&scratch, count, sizeof *repeats);
    if (!table.slots || !hashes || !repeats) {
        cv_arena_free(&scratch);
        return false;
    }
    for (int64_t i = 0; i < count; i++)
        hashes[i] = hash_of(texts[i]);
    bool changed = false;
    for (int64_t i = 0; i < count; i++) {
        __builtin_prefetch(home_of(&table, hashes[i + FETCHED_AHEAD]));
        changed |= repeats[i] = enter(&table, i, hashes[i])->holder != i + 1;
    }
    for (int64_t i = 0; changed && i < count; i++) {
        const char *text = texts[i];
        text_slot *first = repeats[i] ? enter(&table, i, hashes[i]) : NULL;
        while (first && !arena->error->status) {
            texts[i] = cv_arena_format(arena, "%s-%" PRIu32, text, ++first->suffix);
            if (enter(&table, i, hash_of(texts[i]))->holder == i + 1)
                break;
        }
    }
    cv_arena_free(&scratch);
    return changed;
}
