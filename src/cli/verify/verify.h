/* The three questions of the verify command. Each adds its answer to the report. */
#pragma once

#include "cli/chain.h"
#include "io/formats/result/stored_result.h"

typedef struct {
    const cli_request *asked; /* verify's own command line */
    cv_stored_result *audit;
    json_t *provenance;
    char **words;        /* the recorded command, pointing into the provenance */
    cli_request request; /* the same, parsed */
    json_t *found_paths; /* owns the paths that replace the recorded ones */
    json_t *report;
} verification;

/* A clause for the final error line. Takes the string over. */
void add_problem(verification *check, json_t *clause);

/* Points the request at the files as they lie now. False unless all are the same as recorded. */
bool find_inputs(verification *check, cv_error *error);

cv_status recompute(verification *check, cv_error *error);

/* The first stage whose rounding can reach this one. */
static inline const stage_record *first_cause(const running_chain *chain,
                                              const stage_record *stage) {
    const stage_record *stages = chain->record.stages;
    return chain->has_substituted && stage > &stages[chain->last_change] ? stage : stages;
}

/* Whether it works on a matrix that was recomputed, and so may have other bits than before. */
bool follows_new_matrix(const running_chain *chain, const stage_record *stage);

/* Whether an array of the stage that is out of tolerance value by value is one of several equally
 * right answers. `stored` holds the result's arrays. */
bool is_equivalent(const running_chain *chain, const stage_record *stage, const cv_carried *stored,
                   const char *path, double tolerance);
