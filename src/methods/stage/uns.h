/* Lets a stage add to AnnData's uns without knowing the file. */
#pragma once

#include "base/arena.h"

/* A key is a path below uns, with a '*' as in cv_output's `anndata_key`. */
typedef struct cv_uns {
    cv_arena *arena; /* lasts until the file is written */
    void (*put_text)(struct cv_uns *uns, const char *key, const char *text);
    void (*put_numbers)(struct cv_uns *uns, const char *key, const double *numbers, int64_t count);
} cv_uns;
