/* Tests a condition on the annotations of the rows or the columns. */
#pragma once

#include "methods/stage/step.h"

/* Refuses a text that is no condition, whatever the data, with CV_USAGE. */
void cv_check_condition(const char *flag, const char *text, cv_error *error);

/* Whether each entry passes, in the step's arena. NULL after a failure, and for an annotation that
 * is still to come. */
const bool *cv_test_condition(cv_step *step, cv_side_of_matrix side, const char *flag,
                              const char *text);
