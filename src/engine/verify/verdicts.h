/* Gives each stage of a recomputation a verdict, from how its datasets compare. */
#pragma once

#include "engine/chain/state.h"
#include "engine/verify/state.h"

/* Adds "stages" and "others" to the report, and any problems. */
void cv_judge(cv_verification *check, const cv_chain *chain, const cv_compared *datasets,
              int64_t count);
