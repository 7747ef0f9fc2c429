/* A data frame in AnnData's obsm or varm whose columns are all numbers, read as a dense matrix. */
#pragma once

#include "io/store_input/rows.h"

bool cv_hdf5_is_data_frame(const cv_hdf5 *file, const char *path);
cv_matrix_reader cv_hdf5_read_data_frame;
