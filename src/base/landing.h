/* Host memory for values that are yet to come. Its page faults cost more than the copy into it, so
 * another thread takes them meanwhile. */
#pragma once

#include <stddef.h>

#include "base/status.h"

typedef struct cv_landing cv_landing;

/* NULL with a failure. */
cv_landing *cv_prepare_landing(size_t bytes, cv_error *error);

/* Ends the preparation, and returns the memory, which the caller frees. NULL gives NULL. */
void *cv_claim_landing(cv_landing *landing);
