/* An output that grows under a temporary name, and takes its own only when it is whole. */
#ifndef CUDAVERSE_IO_STAGED_FILE_H
#define CUDAVERSE_IO_STAGED_FILE_H

#include <limits.h>

#include "cudaverse/result.h"

/* Must stay at one address from creation until it is discarded. */
typedef struct {
    char path[PATH_MAX];
    char temporary[PATH_MAX]; /* empty when no such file exists */
    int descriptor;
    bool is_open;
} cv_staged_file;

cv_status cv_staged_create(const char *path, cv_staged_file *file, cv_error *error);

/* Syncs and closes it. */
cv_status cv_staged_finish(cv_staged_file *file, cv_error *error);

/* Renames a finished file into place. */
cv_status cv_staged_publish(cv_staged_file *file, cv_error *error);

/* Removes it unless it was published. Accepts a zeroed one. */
void cv_staged_discard(cv_staged_file *file);

/* Fails with a sentence for the errno value `cause`. */
cv_status cv_staged_fail(const cv_staged_file *file, int cause, cv_error *error);

/* Writes all `size` bytes; returns 0 or errno. */
int cv_write_at(int descriptor, int64_t offset, int64_t size, const void *bytes);

#endif
