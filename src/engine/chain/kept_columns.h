/* Records which columns a stage kept, so that predict can choose the same ones of another file. */
#pragma once

#include "engine/chain/state.h"

/* Does nothing unless the step that has just run selected columns. */
void cv_save_kept_columns(cv_chain *chain, const cv_step *step);
