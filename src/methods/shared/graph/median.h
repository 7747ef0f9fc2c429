/* The median of the positive values in a list that need never be held whole. */
#pragma once

#include "device/operations.h"

/* A source passes all its values to cv_add_to_median, in any parts. It is called once per pass. */
typedef struct cv_median_pass cv_median_pass;
typedef void cv_value_source(void *source, const cv_median_pass *pass);
void cv_add_to_median(const cv_median_pass *pass, const double *values, int64_t count);

/* 1 if no value is positive. */
double cv_positive_median(cv_backend *backend, cv_value_source *add_all, void *source);
