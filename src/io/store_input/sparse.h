/* Compressed sparse groups, as AnnData, Cell Ranger, MATLAB or a script with SciPy writes them. */
#pragma once

#include "io/store_input/rows.h"

bool cv_hdf5_is_sparse(const cv_hdf5 *file, const char *path);
cv_matrix_reader cv_hdf5_read_sparse;

/* Whether the group is laid out as Cell Ranger's are, which go by column without saying so. */
bool cv_hdf5_is_10x_matrix(const cv_hdf5 *file, const char *path);
