/* Lists the objects of an HDF5 input. */
#pragma once

#include "io/store/objects.h"

/* The names in a group, sorted, or the fields of a dataset of records, in their order. */
cv_status cv_hdf5_members(const cv_hdf5 *file, const char *path, cv_names *members);

/* The absolute paths of the objects that `wanted` accepts, in order of name. The fields of records
 * at the top of the file are among the candidates; symbolic links are not. */
cv_status cv_hdf5_list(const cv_hdf5 *file, bool (*wanted)(const cv_hdf5 *, const char *),
                       cv_names *paths);
