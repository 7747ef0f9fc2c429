/* Makes compact rows of ordinary ones, on the host. */
#pragma once

#include "device/compact_row.h"

/* Writes the rows of a sparse matrix or view one after another, and notes where each one is.
 * Returns the bytes written. */
int64_t cv_narrow_rows(const cv_matrix *matrix, char *bytes, cv_compact_row *rows);
