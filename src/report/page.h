/* A result as one page of HTML that needs no other file. docs/report.md describes it. */
#pragma once

#include <stdio.h>

#include "base/status.h"

/* Takes a warning as printf does. */
typedef void cv_report_warning(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* `page` must know its position, as a memory stream does. `warn` hears what the page leaves out. */
cv_status cv_write_report(const char *result_path, FILE *page, cv_report_warning *warn,
                          cv_error *error);
