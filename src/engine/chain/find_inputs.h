/* Finds the files that a result was made from, which may have moved with it. */
#pragma once

#include "engine/chain/places.h"
#include "engine/plan/request.h"

/* From worst to best. */
typedef enum {
    CV_INPUT_MISSING,
    CV_INPUT_STREAM,
    CV_INPUT_CHANGED,
    CV_INPUT_SAME,
} cv_input_state;

typedef struct {
    cv_input_state state;
    const char *path; /* of the file that was found, or that stands in the way */
} cv_found_input;

/* Fills an initialised request from the command that a provenance records, in words that last as
 * long as the arena. The command is only ever parsed, and its outputs are never opened. */
cv_status cv_recorded_request(const json_t *run, cv_command_parser *parse, cv_request *request,
                              cv_arena *arena, cv_error *error);

/* The absolute path that `result` had when this request of this run wrote it. */
const char *cv_where_written(const char *result, const json_t *run, const cv_request *request,
                             cv_arena *arena);

/* Looks for the file at `position` among the run's inputs, and checks it by reading it. If it is
 * the same, its options point at it and `contents` holds it. Only want of memory is a failure. */
cv_found_input cv_find_input(const cv_input_search *search, const cv_named_file *file, int position,
                             cv_input *contents);

/* A clause such as "the input counts.h5 has changed", or NULL if it is the same. */
const char *cv_input_problem(cv_found_input found, cv_arena *arena);
