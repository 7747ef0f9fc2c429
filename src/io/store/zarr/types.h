/* Zarr's data types and fill values, as the HDF5 types that describe the same bytes. */
#pragma once

#include "base/json.h"
#include "io/store/driver.h"

/* A new type, or a negative one if we lack it. `big_endian` is for version 3, whose types leave
 * the byte order to a codec. A text of fixed size that is marked as UTF-8 stands for NumPy's
 * UTF-32. */
hid_t cv_zarr_type(const json_t *data_type, bool big_endian);

/* A new type with UTF-8 of any length in place of UTF-32, as anndata would have it in HDF5. */
hid_t cv_zarr_outline_type(hid_t stored);

/* Writes the stored form of a fill value to a zeroed element. False if it has none. */
bool cv_zarr_fill_value(hid_t type, const json_t *value, char *element);
