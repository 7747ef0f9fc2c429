/* A search of the rows among themselves, as scanpy's pp.neighbors leaves it: distances and
 * connectivities in obsp, and its settings in uns. */
#pragma once

#include "io/formats/anndata/keys.h"

/* Whether `index`, which may be NULL, lists each row's neighbours among the same rows. */
bool cv_h5ad_is_self_search(cv_h5ad *out, const cv_array *index);

void cv_h5ad_put_search(cv_h5ad *out, const cv_array *index);
