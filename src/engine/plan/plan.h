/* Checks a request as a whole, and settles what it leaves open. */
#pragma once

#include "engine/plan/request.h"

/* Looks at no file, and fails with CV_USAGE. A second call does nothing. */
cv_status cv_plan(cv_request *request, cv_error *error);

/* Warns of a chain that is valid but probably not what was meant. */
void cv_warn_of_mistakes(const cv_request *request);

/* Whether some stage of the chain saves its input as this layer. */
bool cv_chain_saves(const cv_request *request, cv_layer layer);

/* Whether the calls from `first` up to `position` drop the results of an earlier stage. */
bool cv_is_dropped_before(const cv_request *request, const cv_stage *stage, int first,
                          int position);

/* A call that puts new rows in the place of the current matrix's would lose the results along the
 * old ones. One that starts from another matrix is meant to leave them behind. */
static inline bool cv_loses_results(const cv_call *call) {
    return cv_replaces_rows(call) && !cv_key_used_by(call);
}
