/* A result as one page of HTML that needs no other file. docs/report.md describes it. */
#pragma once

#include <stdio.h>

#include "base/status.h"

/* `page` must know its position, as a memory stream does. `warn` hears what the page leaves out. */
cv_status cv_write_report(const char *result_path, FILE *page, void (*warn)(const char *text),
                          cv_error *error);
