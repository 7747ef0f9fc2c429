/* Joins every query with every reference within the radius. */
#pragma once

#include "methods/dedup/operations.h"

/* Returns how many queries were searched in float64 alone. */
int64_t cv_link_rows(cv_backend *backend, const cv_linking *linking);
