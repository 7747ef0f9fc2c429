/* A run's outputs while they are unfinished, and the order in which they take their names. */
#pragma once

#include "engine/plan/request.h"
#include "io/atomic/staged_file.h"
#include "io/atomic/staged_folder.h"

/* Standard output uses neither. */
typedef struct {
    const cv_named_output *named;
    cv_staged_file file;
    cv_staged_folder folder;
} cv_staged_output;

typedef struct {
    cv_staged_output *outputs;
    int count;
    cv_staged_file provenance; /* zeroed when the run writes none beside its outputs */
    cv_arena arena;
} cv_publication;

/* Fails at once if an output could not be published. Discard it even then. */
cv_status cv_stage_outputs(const cv_request *request, cv_publication *staged, cv_error *error);

/* Adds the provenance where it is a file of its own, and waits for the disk. */
cv_status cv_complete_outputs(cv_publication *staged, const char *provenance, cv_error *error);

/* Removes every old provenance, renames the outputs in, and then the new provenance. */
cv_status cv_publish_outputs(cv_publication *staged, cv_error *error);

/* For a provenance of standard output alone, which must not outlast a failure to write there. */
cv_status cv_withdraw_provenance(const cv_publication *staged, cv_error *error);

/* Removes what was not published. */
void cv_discard_outputs(cv_publication *staged);
