/* An AnnData file as the subject of a report. What the page draws is read at once, since only its
 * checksum tells that no other program has changed it. */
#pragma once

#include "io/formats/anndata/record_read.h"

/* Fills a zeroed dataset, whose arena has the error of the file. */
cv_status cv_read_drawn_results(cv_tree *file, cv_record *record, cv_dataset *dataset);

/* By the path that a result file would give it, with a leading slash. NULL if there is none. */
const cv_array *cv_drawn_result(const cv_dataset *dataset, const char *path);
