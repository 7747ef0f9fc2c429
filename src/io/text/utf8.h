/* Python reads only UTF-8, whereas a name in an input may hold any bytes. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"

bool cv_is_utf8(const char *text);

/* The text itself if it is UTF-8, and else a copy with the bytes above 127 spelled as \xE9. */
const char *cv_as_utf8(const char *text, cv_arena *arena);

/* Turns no-break spaces, which come along when text is pasted, into plain ones. */
void cv_make_spaces_plain(char *text);
