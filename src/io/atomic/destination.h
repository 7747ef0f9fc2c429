/* An output as its writer sees it: what it holds, where the bytes go, and how a write fails. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/status.h"

/* What of a dataset an output holds, from which the engine knows what to keep for it. */
typedef enum {
    CV_ONE_TABLE,     /* the last stage's main table, or the one that --table names */
    CV_ALL_TABLES,    /* a folder with a file for each */
    CV_COUNTS_FOLDER, /* a folder with the counts and their labels, as Cell Ranger writes one */
    CV_WHOLE_DATASET, /* with its layers and annotations, written at the end */
    CV_RESULT_FILE,   /* written while the chain runs, through formats/result/result.h */
} cv_output_content;

/* An open file that the caller syncs and closes; text also goes to a pipe. */
typedef struct {
    int descriptor;
    const char *name; /* for messages; scratch files go beside it */
    bool compresses;  /* its arrays, if it is an HDF5 file */
    /* It has only the names and types that a Zarr store can have. With a `folder` to fill in place
     * of the descriptor it is one; without, it is an HDF5 file to compare one with. */
    bool is_zarr;
    const char *folder;
} cv_destination;

/* Opens the file `name` in a folder that is being written. */
typedef cv_status cv_file_opener(void *folder, const char *name, cv_destination *destination,
                                 cv_error *error);

/* Fails with a sentence for the errno value `cause`. */
cv_status cv_fail_writing(const char *path, int cause, cv_error *error);

/* Writes all `size` bytes; returns 0 or errno. */
int cv_write_at(int descriptor, int64_t offset, int64_t size, const void *bytes);
