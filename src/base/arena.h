/* Host memory that is all freed at once, for names and other bookkeeping. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/status.h"

/* Start it with `error` set. Once that holds a failure, the arena hands out nothing. */
typedef struct {
    cv_error *error;
    struct cv_arena_block *blocks;
} cv_arena;

/* Zeroed memory, or NULL after a failure. */
void *cv_arena_alloc(cv_arena *arena, int64_t count, size_t size);

/* A zeroed object that owns other memory: `release` gets it just before it is freed. */
void *cv_arena_object(cv_arena *arena, size_t size, void (*release)(void *object));

/* Formatted text, or "" after a failure. */
const char *cv_arena_format(cv_arena *arena, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* The arena can be used again afterwards. */
void cv_arena_free(cv_arena *arena);
