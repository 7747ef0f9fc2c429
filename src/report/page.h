/* A result as one page of HTML that needs no other file. docs/report.md describes it. */
#pragma once

#include <stdio.h>

#include "base/status.h"

/* `page` must know its position, as a memory stream does. */
cv_status write_report(const char *result_path, FILE *page, cv_error *error);
