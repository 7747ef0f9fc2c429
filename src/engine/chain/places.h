/* The places where a file that a provenance records may lie now. */
#pragma once

#include "base/arena.h"
#include "base/json.h"

typedef struct {
    const char *result;     /* where it lies now */
    const char *written_at; /* where it was written: see cv_where_written */
    const json_t *run;      /* the provenance of the command that read the files */
    const char *folder;     /* the first place to look; may be NULL */
    cv_arena *arena;
} cv_input_search;

/* In the order in which they are tried. */
typedef enum {
    CV_IN_GIVEN_FOLDER,
    CV_AS_RECORDED,
    CV_MOVED_WITH_RESULT,
    CV_BELOW_RESULT,
    CV_BELOW_WORKING_DIRECTORY,
    CV_BESIDE_RESULT,
    CV_PLACE_COUNT,
} cv_place_kind;

const char *cv_path_in(const cv_input_search *search, cv_place_kind place, const char *recorded);

/* `path` as seen from `folder`, with "." and ".." resolved by their spelling alone. */
const char *cv_absolute_path(const char *folder, const char *path, cv_arena *arena);
