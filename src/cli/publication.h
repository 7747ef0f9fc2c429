/* A run's outputs while they are unfinished, and the order in which they take their names. */
#pragma once

#include "cli/request.h"
#include "io/atomic/staged_file.h"
#include "io/atomic/staged_folder.h"

/* Standard output uses neither. */
typedef struct {
    const named_output *named;
    cv_staged_file file;
    cv_staged_folder folder;
} staged_output;

typedef struct {
    staged_output *outputs;
    int count;
    cv_staged_file provenance; /* zeroed when the run writes none beside its outputs */
} publication;

/* Fails at once if an output could not be published. Discard it even then. */
cv_status stage_outputs(const cli_request *request, publication *staged, cv_error *error);

/* Adds the provenance where it is a file of its own, and waits for the disk. */
cv_status complete_outputs(publication *staged, const char *provenance, cv_error *error);

/* Removes every old provenance, renames the outputs in, and then the new provenance. */
cv_status publish_outputs(publication *staged, cv_error *error);

/* For a provenance of standard output alone, which must not outlast a failure to write there. */
cv_status withdraw_provenance(const publication *staged, cv_error *error);

/* Removes what was not published. */
void discard_outputs(publication *staged);
