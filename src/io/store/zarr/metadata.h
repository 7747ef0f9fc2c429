/* Gathers the JSON documents that describe the groups and arrays of a Zarr store. */
#pragma once

#include "base/json.h"
#include "io/source/source.h"

/* A new object with the metadata of each group and array, under its path; the root's is "". Those
 * of version 2 get version 3's "node_type" and "attributes". NULL after a failure. */
json_t *cv_zarr_read_metadata(const cv_source *source);
