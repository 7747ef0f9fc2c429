/* A folder of tables or a Zarr store, which is filled under a temporary name and renamed when it is
 * complete. */
#pragma once

#include <jansson.h>

#include "io/atomic/destination.h"
#include "io/atomic/temporaries.h"

/* A folder is a result, and may be replaced, if it has this file with this schema, whose key
 * CV_FOLDER_TABLES lists all its other files. */
#define CV_FOLDER_PROVENANCE "provenance.json"
#define CV_PROVENANCE_SCHEMA "cudaverse-provenance/1"
#define CV_FOLDER_TABLES "tables"

/* Must stay at one address from creation until it is discarded. */
typedef struct {
    char path[PATH_MAX]; /* without a final slash */
    bool is_zarr;
    cv_temporary temporary;
    json_t *names; /* of the files so far */
    char latest_path[PATH_MAX + NAME_MAX + 1];
    int latest; /* the descriptor of the file that is being written */
    bool latest_is_open;
} cv_staged_folder;

/* Fails at once unless `path` is free, an empty folder, or an earlier result and nothing else. */
cv_status cv_folder_create(const char *path, bool is_zarr, cv_staged_folder *folder,
                           cv_error *error);

/* Makes the folder under its temporary name, for a writer that creates its own files. */
cv_status cv_folder_start(cv_staged_folder *folder, cv_error *error);

/* Syncs and closes the previous file, and opens the next. */
cv_file_opener cv_folder_add;

/* Syncs and closes the last table, or syncs all of a Zarr store. */
cv_status cv_folder_sync(cv_staged_folder *folder, cv_error *error);

/* Fails if the folder that would be replaced holds anything but an earlier result. */
cv_status cv_folder_check(const cv_staged_folder *folder, cv_error *error);

cv_status cv_folder_publish(cv_staged_folder *folder, cv_error *error);

/* Removes the folder unless it was published. Accepts a zeroed struct. */
void cv_folder_discard(cv_staged_folder *folder);
