/* The sort behind the sparse transpose, for readers whose entries come in any order. */
#pragma once

#include "base/matrix.h"

/* Like cv_matrix_transpose, for `stored` entries whose rows are listed in `entry_rows` instead of
 * `row_offsets`. Each row of the result keeps its entries in their original order. */
cv_status cv_entries_transpose(const cv_matrix *entries, const int32_t *entry_rows,
                               cv_matrix *transposed, cv_error *error);
