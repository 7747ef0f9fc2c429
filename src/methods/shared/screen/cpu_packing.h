/* Packing rows for the screen, which works in float32 on the CPU. */
#pragma once

#include "device/cpu/cpu.h"
#include "methods/shared/screen/operations.h"

void cv_cpu_fit_scaling(cv_backend *backend, const cv_matrix *matrix, cv_scaling scaling);
void cv_cpu_pack(cv_backend *backend, const cv_matrix *matrix, cv_scaling scaling,
                 const cv_packed *packed);
void cv_cpu_copy_queries(cv_backend *backend, const cv_packed *all, const cv_packed *chosen);
