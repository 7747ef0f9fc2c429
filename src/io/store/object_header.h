/* Version 1 object headers have no checksum, and HDF5 1.10 trusts the sizes in their attribute
 * messages: a damaged one makes it read far outside the header. So we look first. */
#pragma once

#include "io/store/driver.h"

/* False only if the object at `path` has an attribute whose parts overrun its message. */
bool cv_hdf5_has_sound_attributes(const cv_hdf5 *file, const char *path);
