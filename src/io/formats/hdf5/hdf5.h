/* HDF5 files of no particular format, as h5py, R and MATLAB write them. */
#pragma once

#include "io/store_input/read.h"

/* Also for the matrices that other tools add to a file of another format. */
extern const cv_store_steps cv_plain_hdf5_steps;
