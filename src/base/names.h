/* Building a cv_names one name at a time, and growing an array. */
#pragma once

#include "base/matrix.h"

/* The longest name, in bytes, that a text file may hold. */
#define CV_MAX_NAME 65535

/* Start it zeroed; `names` is valid throughout, and is all that needs freeing. */
typedef struct {
    cv_names names;
    int64_t offsets_room;
    int64_t text_room;
    int64_t text_used;
} cv_name_list;

/* `text` need not end in NUL. */
cv_status cv_append_name(cv_name_list *list, const char *text, size_t length, cv_error *error);

/* Keeps name i as name places[i], or drops it if that is negative. The places must ascend. */
void cv_keep_names(cv_names *names, const int32_t *places);

/* Makes room for `count` items in a block from malloc that has `*room`, keeping its content. */
cv_status cv_grow(void *block_address, int64_t *room, int64_t count, size_t size, cv_error *error);
