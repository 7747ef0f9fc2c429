#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "kernels/device/libraries.cuh"

namespace {

struct library_source {
    const char *name;
    const char *stem;
    int major;
    const char *variable;
};

const library_source sources[CV_CUDA_LIBRARIES] = {
    {"cuBLAS", "cublas", CUBLAS_VER_MAJOR, "CUDAVERSE_CUBLAS_PATH"},
    {"cuSOLVER", "cusolver", CUSOLVER_VER_MAJOR, "CUDAVERSE_CUSOLVER_PATH"},
    {"cuSPARSE", "cusparse", CUSPARSE_VER_MAJOR, "CUDAVERSE_CUSPARSE_PATH"},
};

// Opens the file that the environment variable names, if it is set. Otherwise it tries the loader's
// search path, and then the toolkit that built this program.
void *open_library(const library_source &source) {
    if (const char *chosen = getenv(source.variable))
        return dlopen(chosen, RTLD_LAZY);
    char path[4096];
    snprintf(path, sizeof path, "%s/lib%s.so.%d", CV_TOOLKIT_LIBRARIES, source.stem, source.major);
    void *library = dlopen(strrchr(path, '/') + 1, RTLD_LAZY);
    return library ? library : dlopen(path, RTLD_LAZY);
}

template <typename Status>
int version_from(Status (*property)(libraryPropertyType, int *)) {
    int version = 0;
    for (libraryPropertyType part : {MAJOR_VERSION, MINOR_VERSION, PATCH_LEVEL}) {
        int number = 0;
        property(part, &number);
        version = version * 100 + number;
    }
    return version;
}

bool status_ok(cv_backend *backend, library_id id, int status, int out_of_memory) {
    if (status == out_of_memory)
        cuda_ok(backend, cudaErrorMemoryAllocation);
    else if (status != 0)
        cv_fail(&backend->error, CV_NO_CUDA,
                "%s failed with status %d; run `cudaverse diagnostics`, or use --device cpu",
                sources[id].name, status);
    return cv_ok(backend);
}

} // namespace

void load_library(vendor_libraries *libraries, library_id id) {
    const library_source &source = sources[id];
    if (libraries->found[id].name)
        return;
    libraries->found[id].name = source.name;
    void *library = open_library(source);
    bool complete = library != nullptr;
#define LOAD_FUNCTION(owner, name)                                                                 \
    if (complete && (owner) == id)                                                                 \
        complete = (libraries->name = reinterpret_cast<decltype(&::name)>(dlsym(library, #name)));
    VENDOR_FUNCTIONS(LOAD_FUNCTION)
#undef LOAD_FUNCTION
    if (!complete) {
        cv_fail(&libraries->errors[id], CV_NO_CUDA,
                "%s %d could not be opened by its name or through %s (%s)", source.name,
                source.major, source.variable, dlerror());
        return;
    }
    libraries->found[id].loaded = true;
    libraries->found[id].version = id == CUBLAS     ? version_from(libraries->cublasGetProperty)
                                   : id == CUSOLVER ? version_from(libraries->cusolverGetProperty)
                                                    : version_from(libraries->cusparseGetProperty);
}

vendor_libraries *use_library(cv_backend *backend, library_id id) {
    gpu_backend *gpu = gpu_of(backend);
    vendor_libraries *with = gpu->libraries;
    load_library(with, id);
    if (!with->found[id].loaded)
        cv_fail(&backend->error, CV_NO_CUDA, "%s", with->errors[id].message);
    if (!cv_ok(backend))
        return nullptr;
    if (id == CUBLAS && !with->blas && library_ok(backend, with->cublasCreate_v2(&with->blas)))
        library_ok(backend, with->cublasSetStream_v2(with->blas, gpu->stream));
    if (id == CUSOLVER && !with->solver &&
        library_ok(backend, with->cusolverDnCreate(&with->solver)))
        library_ok(backend, with->cusolverDnSetStream(with->solver, gpu->stream));
    if (id == CUSPARSE && !with->sparse && library_ok(backend, with->cusparseCreate(&with->sparse)))
        library_ok(backend, with->cusparseSetStream(with->sparse, gpu->stream));
    return cv_ok(backend) ? with : nullptr;
}

void close_libraries(vendor_libraries *libraries) {
    if (libraries->sparse)
        libraries->cusparseDestroy(libraries->sparse);
    if (libraries->solver)
        libraries->cusolverDnDestroy(libraries->solver);
    if (libraries->blas)
        libraries->cublasDestroy_v2(libraries->blas);
}

bool library_ok(cv_backend *backend, cublasStatus_t status) {
    return status_ok(backend, CUBLAS, status, CUBLAS_STATUS_ALLOC_FAILED);
}

bool library_ok(cv_backend *backend, cusolverStatus_t status) {
    return status_ok(backend, CUSOLVER, status, CUSOLVER_STATUS_ALLOC_FAILED);
}

bool library_ok(cv_backend *backend, cusparseStatus_t status) {
    return status_ok(backend, CUSPARSE, status, CUSPARSE_STATUS_ALLOC_FAILED);
}
