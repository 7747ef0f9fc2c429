/* Revises the results so far when a stage selects among their rows, or takes the name of a group.
 * Until the last stage that may do so, the results wait in memory instead of being written. */
#pragma once

#include "engine/chain/state.h"

/* The position of that last stage, or -1. Refuses a stage that conflicts with the results before
 * it, in this command or an earlier one. */
int cv_plan_revisions(const cv_chain *chain, cv_error *error);

/* Call it once the stage has run, before its own results are saved. */
void cv_revise_results(cv_chain *chain, int position);
