/* The HDF5 types of numbers, booleans and text. */
#pragma once

#include "io/store/driver.h"

/* Whether the type is that of a number or a boolean. */
bool cv_hdf5_is_number(hid_t type);

/* Whether it is IEEE half precision, in either byte order. */
bool cv_hdf5_is_half(hid_t type);

/* New types, or negative ones after a failure: for bytes that are 0 or 1, as h5py stores booleans,
 * and for text of `size` bytes, which may be H5T_VARIABLE. */
hid_t cv_hdf5_boolean_type(void);
hid_t cv_hdf5_text_type(size_t size, H5T_cset_t characters);
