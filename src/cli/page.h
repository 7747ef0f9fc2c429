/* Writing a report: by the command of that name, or as an output of a chain. */
#pragma once

#include "engine/plan/request.h"
#include "io/atomic/staged_file.h"
#include "report/page.h"

bool names_page(const char *path);

/* The path of the output that a chain's page is drawn from, or NULL if none will do. */
const char *result_behind_page(const cv_request *request);

/* Draws the result into a file that has been created, and publishes that. It sets the
 * options' `warn` itself. */
void publish_page(const char *result_path, cv_report_options options, cv_staged_file *file,
                  cv_error *error);
