/* What knn's files share. */
#pragma once

#include "methods/stage/rerun.h"

bool cv_knn_is_equivalent(const cv_rerun *rerun, const cv_array *array);
