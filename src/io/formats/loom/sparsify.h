/* Loom stores counts dense. This turns a dataset of mostly zeros into CSR a band of rows at a time,
 * so that it is never in memory whole. */
#pragma once

#include "io/store_input/matrix.h"

/* Reads any other matrix as cv_hdf5_read_matrix does. */
cv_matrix_reader cv_loom_read_sparsified;
