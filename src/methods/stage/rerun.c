#include "methods/stage/rerun.h"

cv_array_pair cv_find_pair(const cv_rerun *rerun, const char *name) {
    const cv_array *stored = cv_find_array(rerun->stored, rerun->group, name);
    const cv_array *fresh = cv_find_array(rerun->fresh, rerun->group, name);
    const bool fits = stored && fresh && stored->data && !stored->row_offsets &&
                      stored->type == fresh->type && stored->rank == fresh->rank &&
                      memcmp(stored->shape, fresh->shape, fresh->rank * sizeof(int64_t)) == 0;
    return fits ? (cv_array_pair){stored, fresh} : (cv_array_pair){0};
}

double cv_largest_of(const cv_array *array) {
    double largest = 0;
    for (int64_t i = 0; i < cv_array_length(array); i++)
        largest = fmax(largest, fabs(((const double *)array->data)[i]));
    return largest;
}
