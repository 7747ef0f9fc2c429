/* Where a writer puts its bytes, and how it reports a failed write. */
#pragma once

#include <stdint.h>

#include "base/status.h"

/* An open file that the caller syncs and closes; text also goes to a pipe. */
typedef struct {
    int descriptor;
    const char *name; /* for messages */
} cv_destination;

/* Opens the file `name` in a folder that is being written. */
typedef cv_status cv_file_opener(void *folder, const char *name, cv_destination *destination,
                                 cv_error *error);

/* Fails with a sentence for the errno value `cause`. */
cv_status cv_fail_writing(const char *path, int cause, cv_error *error);

/* Writes all `size` bytes; returns 0 or errno. */
int cv_write_at(int descriptor, int64_t offset, int64_t size, const void *bytes);
