/* Files with a name on each line, and perhaps more about it after tabs, as 10x writes them. */
#pragma once

#include "io/source/source.h"

enum {
    CV_MAX_NAME_FIELDS = 3
};

/* Reads the first `count` fields of every line that is not blank. A field that the first line
 * lacks gets no names. The caller frees them, also after a failure. */
cv_status cv_read_name_fields(const cv_source *source, int count, cv_names *fields);
