/* Sets the process up, and ends it. */
#pragma once

#include "base/status.h"

void prepare_process(void);

/* Reports the outcome and exits at once, along with any other ranks. Any thread may call it. */
_Noreturn void end_process(cv_error *error);

/* For small allocations: ends the process if `memory` is NULL, and else returns it. */
void *require_memory(void *memory);
