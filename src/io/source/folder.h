/* The files of an input that is a whole folder, as a Zarr store is. */
#pragma once

#include <time.h>

#include "base/labels.h"

typedef struct {
    cv_name_list files;       /* their paths within the folder, in an order that the names fix */
    int64_t bytes;            /* of them all */
    struct timespec modified; /* when the newest was */
} cv_folder;

/* Whether `path` is a folder that starts a Zarr hierarchy, of version 2 or 3, or did before
 * it lost its top files. */
bool cv_is_zarr(const char *path);

/* Follows symbolic links, and passes over all but regular files and what file managers leave. The
 * caller frees the names, even after a failure. */
cv_status cv_list_folder(const char *path, cv_folder *folder, cv_error *error);

static inline bool cv_is_later(struct timespec one, struct timespec other) {
    return one.tv_sec != other.tv_sec ? one.tv_sec > other.tv_sec : one.tv_nsec > other.tv_nsec;
}
