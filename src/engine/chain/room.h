/* Clears the device for a stage. What the stage does not use goes first, then the matrices, and
 * last the lists of neighbours, as soon as it has made its graph from them. */
#pragma once

#include "engine/chain/state.h"

/* Before a stage: supplies the neighbour cache. For a stage that builds on it, first makes as much
 * room as it is likely to take, since such a stage would run out late and after long work. */
void cv_furnish_stage(cv_chain *chain, int position);

/* After a stage ran out of memory: frees some more. False if it cannot run again with more. */
bool cv_free_more(cv_chain *chain, int position);
