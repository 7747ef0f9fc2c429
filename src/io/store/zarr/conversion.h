/* Converts the elements of a Zarr array to the type that a reader asks for. */
#pragma once

#include "io/store/driver.h"

/* As H5Tconvert, but into other memory, and UTF-32 becomes UTF-8 from malloc. False after a
 * failure, or if there is no such conversion. */
bool cv_zarr_convert(hid_t stored_type, const char *stored, int64_t count, hid_t type,
                     char *elements, cv_error *error);
