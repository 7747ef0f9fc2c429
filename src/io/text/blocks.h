/* Parses a text's blocks on all threads and places them in file order, so that the result does not
 * depend on the threads and the error reported is the first in the file. */
#pragma once

#include "io/text/text.h"

/* `state` is a thread's own: `state_size` bytes, zeroed at first. */
typedef struct {
    size_t state_size;
    void (*parse)(const void *reading, void *state, const cv_lines *lines, cv_error *error);
    /* One block at a time and in order, until the source's error holds a failure. */
    void (*place)(void *reading, void *state, const cv_lines *lines);
    /* After `place`, in parallel again. May be NULL. */
    void (*store)(const void *reading, void *state);
    void (*release)(void *state);
} cv_block_steps;

/* Starts with the block in `first`, and takes its buffer. */
cv_status cv_read_blocks(cv_text *text, cv_lines *first, const cv_block_steps *steps,
                         void *reading);
