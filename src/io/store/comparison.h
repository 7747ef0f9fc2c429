/* How a dataset that was computed again compares with the stored one. */
#pragma once

#include "io/store/dataset.h"

typedef struct {
    char *path;
    bool fits; /* a dataset of that type and shape is stored; if not, the rest is 0 */
    bool is_real;
    int64_t different; /* values, by their bits */
    double largest_error;
    double largest_value; /* of the stored finite magnitudes */
} cv_comparison;

/* Adds `bytes` of values to the comparison, each of `size` bytes. */
void cv_compare_values(const char *stored, const char *fresh, size_t bytes, size_t size,
                       cv_comparison *comparison);

/* Compares the datasets at comparison->path, which have one layout but different checksums. Where
 * their values cannot be compared, as with records or damage, one of them counts as different. */
cv_status cv_compare_datasets(cv_tree *stored, cv_tree *fresh, cv_comparison *comparison);
