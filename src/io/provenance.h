/* Finds the provenance in whichever of our outputs it is given. */
#pragma once

#include "base/status.h"

/* `path` is a result, an .h5ad, a folder or a provenance file. The caller frees the JSON text. */
cv_status cv_read_provenance(const char *path, char **json, cv_error *error);
