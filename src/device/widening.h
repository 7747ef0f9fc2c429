/* Plans the widening of compact rows into ordinary blocks. Where the steps before it allow, a
 * selection of columns is made on the way. That saves each pass a copy of every block, and those
 * steps most of their work. */
#pragma once

#include "device/lazy.h"

/* Notes that the matrix's last step keeps these ascending columns, of which -1 is one of zeros.
 * Does nothing unless the source is compact and the earlier steps allow it. */
void cv_select_while_widening(cv_backend *backend, const cv_matrix *matrix, const int32_t *columns);

/* The last selection that widening carries out, along with all before it. NULL if none. */
const cv_lazy *cv_widened_step(const cv_matrix *matrix);

/* Lists rows in scratch. Only their addresses and lengths cross to the device. */
cv_compact_rows cv_list_compact_rows(cv_backend *backend, const cv_matrix *matrix, int64_t first,
                                     int64_t count, const int32_t *column_map);
