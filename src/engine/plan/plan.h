/* Checks a request as a whole, and settles what it leaves open. */
#pragma once

#include "engine/plan/request.h"

/* Looks at no file, and fails with CV_USAGE. A second call does nothing. */
cv_status cv_plan(cv_request *request, cv_error *error);

/* Warns of a chain that is valid but probably not what was meant. */
void cv_warn_of_mistakes(const cv_request *request);

/* Whether some stage of the chain saves its input as this layer. */
bool cv_chain_saves(const cv_request *request, cv_layer layer);
