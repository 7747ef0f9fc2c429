/* Writes a Zarr store of version 3, with consolidated metadata.
 *
 * A store that is being written has an outline: a scratch HDF5 file with its groups, attributes,
 * types and shapes, in which the writers look things up, link and remove as in any other output.
 * Vectors and matrices of numbers go straight to their chunk files and take no room in it. All
 * else, such as text, waits there until the outline is turned into Zarr at the end. */
#pragma once

#include <jansson.h>

#include "io/store_output/packer.h"

/* types.c */

/* Whether a member of a group can have this name. It becomes the name of a folder. */
bool cv_zarr_takes_name(const char *name, size_t length);
bool cv_zarr_takes_path(const char *path);

/* A new type: that in which Zarr keeps such an array. Negative if it has none. */
hid_t cv_zarr_stored_type(hid_t type, int rank);

/* Zarr's name for a type of number, complex or boolean; NULL for any other. */
const char *cv_zarr_type_name(hid_t type);

/* An object's attributes as JSON. One that JSON cannot hold is null. */
json_t *cv_zarr_attributes_of(const cv_tree *outline, const char *path);

/* shards.c. `folder` is the store's; the cause of a failure goes to the outline. */

cv_chunk_sink *cv_zarr_sink(cv_tree *outline, const char *folder, const char *path,
                            const cv_chunking *plan);

/* The metadata of an array that such a sink wrote. Takes over the type and the fill value. */
json_t *cv_zarr_describe_array(const cv_chunking *plan, json_t *data_type, json_t *fill);

/* Gives `path` the chunks of `target`, if that has any yet. */
bool cv_zarr_copy_chunks(cv_tree *outline, const char *folder, const char *path,
                         const char *target);

/* outline.c. The outline must have a source, which gets a failure to read it. */

bool cv_zarr_write_outline(cv_tree *outline, const char *folder);
