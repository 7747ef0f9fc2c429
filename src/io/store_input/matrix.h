/* A matrix in a store, in any form: a 2-D dataset of numbers, a sparse group or a data frame. */
#pragma once

#include "io/store_input/data_frame.h"
#include "io/store_input/sparse.h"

bool cv_hdf5_is_matrix(const cv_hdf5 *file, const char *path);
cv_matrix_reader cv_hdf5_read_matrix;
