/* A result as one page of HTML that needs no other file. docs/report.md describes it. */
#pragma once

#include <stdio.h>

#include "report/options.h"

/* `page` must know its position, as a memory stream does. */
cv_status cv_write_report(const char *result_path, const cv_report_options *options, FILE *page,
                          cv_error *error);
