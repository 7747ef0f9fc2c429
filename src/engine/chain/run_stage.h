/* One stage of a chain: readies its inputs, runs it, and moves what it made into the dataset. */
#pragma once

#include "engine/chain/state.h"

cv_status cv_run_stage(cv_chain *chain, int position, cv_error *error);
