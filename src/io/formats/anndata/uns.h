/* What scanpy keeps in uns beside a result. Write it last, since its keys can give way. */
#pragma once

#include "io/formats/anndata/keys.h"

/* What the description of the array adds. */
void cv_h5ad_put_additions(cv_h5ad *out, const cv_array *array);

/* uns/GROUP/params, for every stage that asks for it. */
void cv_h5ad_put_parameters(cv_h5ad *out);
