/* The checksums that the provenance holds for each object of a result file. */
#pragma once

#include <jansson.h>
#ifdef CV_HAVE_XXH_DISPATCH
#include <xxh_x86dispatch.h>
#else
#include <xxhash.h>
#endif

#include "io/store/driver.h"

typedef struct {
    char text[17];
} cv_checksum_text;

cv_checksum_text cv_spell_checksum(uint64_t checksum);

cv_status cv_put_checksum(json_t *checksums, const char *path, uint64_t checksum, cv_error *error);

/* For "/" and every name in the file but the provenance, a checksum of all that is not its values:
 * the kind of object, its type, its shape and its attributes. */
cv_status cv_put_layout_checksums(const cv_hdf5 *file, json_t *checksums, cv_error *error);
