/* The flags of a stage, made from its description. */
#pragma once

#include "cli/flags.h"

/* Appends the stage to the request, and binds the list to it. */
cv_status add_stage_with_flags(cv_request *request, const cv_stage *stage, flag_list *list,
                               cv_error *error);
