/* Opens an input as a tree of groups and datasets, whether it is an HDF5 file or a Zarr store. */
#pragma once

#include "io/store/driver.h"

bool cv_is_tree(const cv_source *source);

/* Sets the calling thread's reading mark until cv_tree_close. Close it even after a failure. */
cv_status cv_tree_open(const cv_source *source, cv_tree *file);

/* Accepts a tree that is zeroed, failed to open or is closed. */
bool cv_tree_close(cv_tree *file);
