// The screen's operations on the GPU, which scan.cu lists in the table.
#pragma once

#include "kernels/device/context.cuh"
#include "methods/shared/screen/operations.h"

namespace screen {

void fit_scaling(cv_backend *backend, const cv_matrix *matrix, cv_scaling scaling);
void pack(cv_backend *backend, const cv_matrix *matrix, cv_scaling scaling,
          const cv_packed *packed);
void copy_queries(cv_backend *backend, const cv_packed *all, const cv_packed *chosen);
void nearest(cv_backend *backend, const cv_packed *queries, const cv_packed *references,
             int32_t *labels, float *scores, cv_row_set doubtful);
void open_lists(cv_backend *backend, const cv_packed *queries, const cv_packed *references,
                const float *scores, cv_lists lists);
void tighten(cv_backend *backend, const cv_packed *queries, const cv_packed *references,
             int64_t rank, cv_lists lists);
void refine(cv_backend *backend, const cv_search *search, cv_scaling scaling,
            const cv_packed *queries, const cv_packed *references, cv_lists lists,
            cv_row_set failed);

} // namespace screen
