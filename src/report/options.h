/* What the caller of a report chooses and provides. */
#pragma once

#include "base/blocks.h"

typedef struct {
    void (*warn)(const char *text); /* hears what the page leaves out */
    const char *genes;              /* to draw beside the markers, with commas; may be NULL */
    /* Visits these columns, such as "5,17", of the expression behind the result. May be NULL. */
    cv_status (*read_expression)(const void *context, const char *columns, cv_block_visitor *visit,
                                 void *visitor, cv_error *error);
    const void *context;
} cv_report_options;
