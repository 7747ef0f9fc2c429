/* The forms that -o can name, and where the provenance goes. */
#pragma once

#include "cli/flags.h"

flag_setter add_output; /* output_list */

cv_status settle_outputs(cli_request *request, cv_error *error);

bool has_output(const cli_request *request, output_form form);

static inline bool has_text_output(const cli_request *request) {
    return has_output(request, FORM_TEXT) || has_output(request, FORM_STDOUT);
}

/* Where an output's provenance goes by default; the caller frees the path. */
char *provenance_beside(const char *output);
