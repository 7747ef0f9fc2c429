/* The starting centres of k-means++ (Arthur and Vassilvitskii, 2007). */
#pragma once

#include "methods/shared/lloyd/lloyd.h"

void cv_draw_spread_centers(cv_backend *backend, cv_lloyd *lloyd, uint64_t key);
