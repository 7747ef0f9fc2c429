/* For verify: the coordinates of eigenvalues that are as good as equal may be rotated. */
#pragma once

#include "methods/stage/rerun.h"

bool cv_diffmap_is_equivalent(const cv_rerun *rerun, const cv_array *fresh);
