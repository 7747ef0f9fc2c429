// cuBLAS, cuSOLVER and cuSPARSE, opened at run time so that the executable starts without them.
#pragma once

#include <cublas_v2.h>
#include <cusolverDn.h>
#include <cusparse.h>

#include "kernels/device/context.cuh"

enum library_id {
    CUBLAS,
    CUSOLVER,
    CUSPARSE,
};

#define VENDOR_FUNCTIONS(X)                                                                        \
    X(CUBLAS, cublasGetProperty)                                                                   \
    X(CUBLAS, cublasCreate_v2)                                                                     \
    X(CUBLAS, cublasDestroy_v2)                                                                    \
    X(CUBLAS, cublasSetStream_v2)                                                                  \
    X(CUBLAS, cublasDgemm_v2)                                                                      \
    X(CUBLAS, cublasDsyrk_v2)                                                                      \
    X(CUBLAS, cublasSsyrk_v2)                                                                      \
    X(CUBLAS, cublasSgemm_v2)                                                                      \
    X(CUSOLVER, cusolverGetProperty)                                                               \
    X(CUSOLVER, cusolverDnCreate)                                                                  \
    X(CUSOLVER, cusolverDnDestroy)                                                                 \
    X(CUSOLVER, cusolverDnSetStream)                                                               \
    X(CUSOLVER, cusolverDnDsyevd_bufferSize)                                                       \
    X(CUSOLVER, cusolverDnDsyevd)                                                                  \
    X(CUSOLVER, cusolverDnDgeqrf_bufferSize)                                                       \
    X(CUSOLVER, cusolverDnDgeqrf)                                                                  \
    X(CUSOLVER, cusolverDnDorgqr_bufferSize)                                                       \
    X(CUSOLVER, cusolverDnDorgqr)                                                                  \
    X(CUSOLVER, cusolverDnXgesvd_bufferSize)                                                       \
    X(CUSOLVER, cusolverDnXgesvd)                                                                  \
    X(CUSOLVER, cusolverDnXgesvdp_bufferSize)                                                      \
    X(CUSOLVER, cusolverDnXgesvdp)                                                                 \
    X(CUSPARSE, cusparseGetProperty)                                                               \
    X(CUSPARSE, cusparseCreate)                                                                    \
    X(CUSPARSE, cusparseDestroy)                                                                   \
    X(CUSPARSE, cusparseSetStream)                                                                 \
    X(CUSPARSE, cusparseCsr2cscEx2_bufferSize)                                                     \
    X(CUSPARSE, cusparseCsr2cscEx2)

struct vendor_libraries {
#define DECLARE_FUNCTION(library, name) decltype(&::name) name;
    VENDOR_FUNCTIONS(DECLARE_FUNCTION)
#undef DECLARE_FUNCTION
    cv_library found[CV_CUDA_LIBRARIES];
    cv_error errors[CV_CUDA_LIBRARIES];
    cublasHandle_t blas;
    cusolverDnHandle_t solver;
    cusparseHandle_t sparse;
};

// Maps the library. Needs no GPU, so it may run while the context is being created.
void load_library(vendor_libraries *libraries, library_id id);

// The libraries, with this one's handle ready; NULL once the back end has failed.
vendor_libraries *use_library(cv_backend *backend, library_id id);

void close_libraries(vendor_libraries *libraries);

// Records a failure in the back end; true while there is none.
bool library_ok(cv_backend *backend, cublasStatus_t status);
bool library_ok(cv_backend *backend, cusolverStatus_t status);
bool library_ok(cv_backend *backend, cusparseStatus_t status);
