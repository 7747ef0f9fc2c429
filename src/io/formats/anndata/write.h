/* Writes a dataset as an AnnData file. */
#pragma once

#include "base/dataset.h"
#include "io/atomic/destination.h"

#define CV_H5AD_PROVENANCE "/uns/cudaverse/provenance"

cv_status cv_write_h5ad(const cv_dataset *dataset, cv_destination destination, cv_error *error);
