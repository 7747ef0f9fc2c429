// Finding a GPU and starting it, or saying what is missing.
#include <stdio.h>
#include <stdlib.h>

#include "kernels/device/libraries.cuh"

namespace {

struct owned_backend {
    gpu_backend gpu;
    vendor_libraries libraries;
    int library_count; // how many libraries this run loads at the start
};

void close_backend(cv_backend *backend) {
    gpu_backend *gpu = gpu_of(backend);
    if (gpu->stream) {
        cudaStreamSynchronize(gpu->stream);
        close_libraries(gpu->libraries);
        cudaStreamDestroy(gpu->stream);
    }
    for (cudaStream_t stream : gpu->upload_streams)
        if (stream) {
            cudaStreamSynchronize(stream);
            cudaStreamDestroy(stream);
        }
    for (cudaEvent_t event : gpu->joined)
        if (event)
            cudaEventDestroy(event);
    for (cudaEvent_t event : gpu->slot_done)
        if (event)
            cudaEventDestroy(event);
    for (const shared_slot &slot : gpu->shared_slots)
        if (slot.done)
            cudaEventDestroy(slot.done);
    if (gpu->staging)
        cudaFreeHost(gpu->staging);
    free(gpu);
}

void *load_libraries(void *argument) {
    auto *owned = static_cast<owned_backend *>(argument);
    for (int id = 0; id < owned->library_count; id++)
        load_library(&owned->libraries, static_cast<library_id>(id));
    return nullptr;
}

// CUDA calls a missing driver an insufficient one, so the version is looked at first.
bool find_driver(cv_cuda_report *report) {
    report->runtime_version = CUDART_VERSION;
    cudaDriverGetVersion(&report->driver_version);
    if (report->driver_version == 0)
        cv_cuda_refuse(report, "driver_unavailable",
                       "use a machine with an NVIDIA GPU and its driver (in a container, pass the "
                       "GPU in)",
                       "no NVIDIA driver is installed (libcuda.so.1 was not found)");
    else if (report->driver_version / 1000 < CUDART_VERSION / 1000)
        cv_cuda_refuse(report, "driver_unavailable",
                       "update the driver, or build cudaverse with the older CUDA toolkit",
                       "the NVIDIA driver supports CUDA %d.%d but this build needs CUDA %d",
                       report->driver_version / 1000, report->driver_version % 1000 / 10,
                       CUDART_VERSION / 1000);
    return !report->reason;
}

bool find_gpu(gpu_backend *gpu, cv_cuda_report *report) {
    int count = 0;
    cudaError_t status = cudaGetDeviceCount(&count);
    if (status != cudaSuccess)
        return cv_cuda_refuse(report, "driver_unavailable",
                              "check nvidia-smi and CUDA_VISIBLE_DEVICES, and that the job asked "
                              "for a GPU",
                              "the NVIDIA driver offers no GPU (%s)", cudaGetErrorString(status));
    report->gpu_count = static_cast<int>(cv_min(count, CV_MAX_GPUS));
    for (int ordinal = 0; ordinal < report->gpu_count; ordinal++) {
        cudaDeviceProp properties{};
        cudaGetDeviceProperties(&properties, ordinal);
        cv_gpu &listed = report->gpus[ordinal];
        listed = {"", properties.major, properties.minor,
                  static_cast<int64_t>(properties.totalGlobalMem), -1};
        snprintf(listed.name, sizeof listed.name, "%s", properties.name);
        if (ordinal == gpu->ordinal) {
            gpu->multiprocessors = properties.multiProcessorCount;
            gpu->major = properties.major;
            gpu->most_shared_bytes = properties.sharedMemPerBlockOptin;
        }
    }
    if (gpu->ordinal >= report->gpu_count)
        return cv_cuda_refuse(report, "driver_unavailable", "choose one of those with --device",
                              "there is no cuda:%d; the GPUs are cuda:0 to cuda:%d", gpu->ordinal,
                              report->gpu_count - 1);
    return true;
}

bool start_gpu(gpu_backend *gpu, cv_cuda_report *report) {
    cv_gpu &chosen = report->gpus[gpu->ordinal];
    cudaFuncAttributes attributes;
    cudaError_t status = cudaSetDevice(gpu->ordinal);
    if (status == cudaSuccess && cudaFuncGetAttributes(&attributes, probe) != cudaSuccess)
        return cv_cuda_refuse(report, "kernel_unavailable",
                              "use a GPU of compute capability 7.5 or later, and build with it in "
                              "-Dgpu_archs",
                              "this build has no kernels for the %s (compute capability %d.%d)",
                              chosen.name, chosen.major, chosen.minor);
    cv_backend *backend = &gpu->backend;
    size_t free_bytes = 0;
    size_t total_bytes = 0;
    cudaMemPool_t pool;
    uint64_t keep_everything = UINT64_MAX;
    if (!(cuda_ok(backend, status) &&
          cuda_ok(backend, cudaStreamCreateWithFlags(&gpu->stream, cudaStreamNonBlocking)) &&
          cuda_ok(backend, cudaDeviceGetDefaultMemPool(&pool, gpu->ordinal)) &&
          cuda_ok(backend, cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold,
                                                   &keep_everything)) &&
          open_staging(gpu) && cuda_ok(backend, cudaMemGetInfo(&free_bytes, &total_bytes))))
        return cv_cuda_refuse(
            report, "backend_error", "check with nvidia-smi that it is healthy and not taken",
            "the %s did not start (%s)", chosen.name, cudaGetErrorString(cudaGetLastError()));
    chosen.free_bytes = gpu->free_at_start = static_cast<int64_t>(free_bytes);
    return true;
}

void fill_table(gpu_backend *gpu) {
    gpu->operations.close = close_backend;
    for (auto fill : {memory_operations, matrix_operations, compact_operations,
                      projection_operations, transpose_operations, algebra_operations,
                      moment_operations, selection_operations, sorting_operations})
        fill(&gpu->operations);
    gpu->backend.operations = &gpu->operations;
    gpu->backend.is_cuda = true;
    gpu->backend.device = "cuda";
    gpu->backend.name = "native";
}

} // namespace

gpu_backend *gpu_of(cv_backend *backend) {
    static thread_local int current = 0;
    auto *gpu = reinterpret_cast<gpu_backend *>(backend);
    if (current != gpu->ordinal && cudaSetDevice(gpu->ordinal) == cudaSuccess)
        current = gpu->ordinal;
    return gpu;
}

void fail_in_cuda(cv_error *error, cudaError_t status) {
    cv_fail(error, CV_NO_CUDA, "CUDA failed (%s); run `cudaverse diagnostics`, or use --device cpu",
            cudaGetErrorString(status));
}

bool cuda_ok(cv_backend *backend, cudaError_t status) {
    if (status == cudaErrorMemoryAllocation)
        cv_fail(&backend->error, CV_NO_MEMORY,
                "the GPU ran out of memory with %.3g GB in use by this run; use a GPU with more "
                "free memory, or --device cpu",
                static_cast<double>(backend->allocated_bytes) / 1e9);
    else if (status != cudaSuccess)
        fail_in_cuda(&backend->error, status);
    return cv_ok(backend);
}

void cv_cuda_preload(const char *folder) {
    cudaFuncAttributes attributes;
    for (const kernel_file *file = kernel_files; file; file = file->next)
        if (strcmp(file->folder, folder) == 0)
            cudaFuncGetAttributes(&attributes, file->probe);
}

int cv_cuda_count(void) {
    int count = 0;
    return cudaGetDeviceCount(&count) == cudaSuccess ? static_cast<int>(cv_min(count, CV_MAX_GPUS))
                                                     : 0;
}

cv_backend *cv_cuda_start(int ordinal, unsigned needs, cv_cuda_report *report) {
    if (!find_driver(report))
        return nullptr;
    auto *owned = static_cast<owned_backend *>(calloc(1, sizeof(owned_backend)));
    if (!owned)
        return cv_cuda_refuse(report, "backend_error", "use a job with more", "out of host memory");
    gpu_backend *gpu = &owned->gpu;
    gpu->ordinal = ordinal;
    gpu->libraries = &owned->libraries;
    fill_table(gpu);

    owned->library_count = needs == CV_NEEDS_EVERYTHING ? CV_CUDA_LIBRARIES
                           : needs & CV_NEEDS_ALGEBRA   ? CUSOLVER + 1
                                                        : 0;
    pthread_t loader;
    bool loading = pthread_create(&loader, nullptr, load_libraries, owned) == 0;
    bool started = find_gpu(gpu, report) && start_gpu(gpu, report);
    if (loading)
        pthread_join(loader, nullptr);
    for (int id = 0; started && id < owned->library_count; id++)
        if (!use_library(&gpu->backend, static_cast<library_id>(id)))
            started = cv_cuda_refuse(report, "native_runtime_incomplete",
                                     "install the CUDA toolkit's libraries, or put their folder in "
                                     "LD_LIBRARY_PATH",
                                     "%s", gpu->backend.error.message);
    memcpy(report->libraries, owned->libraries.found, sizeof report->libraries);
    if (started)
        return &gpu->backend;
    close_backend(&gpu->backend);
    return nullptr;
}
