/* Refuses an unknown annotation, category or key of --use before the long work. */
#pragma once

#include "engine/chain/state.h"

/* Before any input is read, as far as INPUT's header can tell. */
cv_status cv_check_names_early(cv_chain *chain, cv_error *error);

/* Once the inputs are read, and before the first stage. */
cv_status cv_check_names(const cv_chain *chain, cv_error *error);
