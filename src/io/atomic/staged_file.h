/* An output file that is written without a name, or under a temporary one, and is renamed into
 * place only when it is complete. */
#pragma once

#include "io/atomic/destination.h"
#include "io/atomic/temporaries.h"

/* Must stay at one address from creation until it is discarded. */
typedef struct {
    char path[PATH_MAX];
    cv_temporary temporary;
    int descriptor;
    bool is_open;
} cv_staged_file;

cv_status cv_staged_create(const char *path, cv_staged_file *file, cv_error *error);

cv_status cv_staged_sync(const cv_staged_file *file, cv_error *error);

/* Closes a synced file under a temporary name. */
cv_status cv_staged_finish(cv_staged_file *file, cv_error *error);

/* Renames a finished file into place. */
cv_status cv_staged_publish(cv_staged_file *file, cv_error *error);

/* Removes the file unless it was published. Accepts a zeroed struct. */
void cv_staged_discard(cv_staged_file *file);

/* Opens a file without a name on the disk that holds `path`. Returns -1 with errno after a failure.
 */
int cv_open_scratch(const char *path);

/* Makes a change to the name `path` last through a crash, where the file system allows it. */
void cv_sync_name(const char *path);
