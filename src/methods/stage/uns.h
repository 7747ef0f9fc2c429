/* Lets a stage add to AnnData's uns without knowing the file. */
#pragma once

#include "methods/stage/options.h"

/* A key is a path below uns, with a '*' as in cv_output's `anndata_key`. */
typedef struct cv_uns {
    cv_arena *arena;        /* lasts until the file is written */
    const cv_value *values; /* of the options that the array was made with; NULL if not known */
    const char *mask_key;   /* the column of var that marks just the array's rows, or NULL */
    /* The hook sets this for loadings that take a row, centred or not, straight to its scores. */
    bool is_projection;
    void (*put_text)(struct cv_uns *uns, const char *key, const char *text);
    void (*put_numbers)(struct cv_uns *uns, const char *key, const double *numbers, int64_t count);
    void (*put_number)(struct cv_uns *uns, const char *key, double number);
    void (*put_flag)(struct cv_uns *uns, const char *key, bool flag);
} cv_uns;
