// Device memory, and copies through a small ring of pinned buffers: pinning a whole input would
// cost more than copying it.
#include <algorithm>

#include "kernels/device/context.cuh"

constexpr size_t SLOT_BYTES = size_t{8} << 20;
constexpr size_t SHARED_SLOT_BYTES = STAGING_SLOTS * SLOT_BYTES / SHARED_SLOTS;

static void *allocate(cv_backend *backend, size_t bytes) {
    void *memory = nullptr;
    bool done = cuda_ok(backend, cudaMallocAsync(&memory, bytes, gpu_of(backend)->stream));
    if (!done)
        cudaGetLastError(); // clears the error, so that the stage can try again with less
    return done ? memory : nullptr;
}

static void release(cv_backend *backend, void *memory) {
    cuda_ok(backend, cudaFreeAsync(memory, gpu_of(backend)->stream));
}

static int64_t free_bytes(cv_backend *backend) {
    return gpu_of(backend)->free_at_start - backend->allocated_bytes;
}

static char *slot_memory(const gpu_backend *gpu, int slot) {
    return gpu->staging + slot * SLOT_BYTES;
}

static size_t chunk_bytes(size_t offset, size_t bytes) {
    return bytes - offset < SLOT_BYTES ? bytes - offset : SLOT_BYTES;
}

static void start_copy(cv_backend *backend, cudaStream_t stream, void *to, const void *from,
                       size_t bytes, int slot) {
    cuda_ok(backend, cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream));
    cuda_ok(backend, cudaEventRecord(gpu_of(backend)->slot_done[slot], stream));
}

static void upload_on(cv_backend *backend, cudaStream_t stream, void *to, const void *host,
                      size_t bytes) {
    gpu_backend *gpu = gpu_of(backend);
    for (size_t offset = 0; offset < bytes; offset += SLOT_BYTES) {
        int slot = gpu->next_slot = (gpu->next_slot + 1) % STAGING_SLOTS;
        size_t chunk = chunk_bytes(offset, bytes);
        if (!cuda_ok(backend, cudaEventSynchronize(gpu->slot_done[slot])))
            return;
        cv_parallel_copy(slot_memory(gpu, slot), static_cast<const char *>(host) + offset, chunk);
        start_copy(backend, stream, static_cast<char *>(to) + offset, slot_memory(gpu, slot), chunk,
                   slot);
        backend->bytes_to_device += static_cast<int64_t>(chunk);
    }
}

static void upload(cv_backend *backend, void *to, const void *host, size_t bytes) {
    upload_on(backend, gpu_of(backend)->stream, to, host, bytes);
}

static void upload_overlapped(cv_backend *backend, void *to, const void *host, size_t bytes) {
    upload_on(backend, gpu_of(backend)->upload_streams[0], to, host, bytes);
}

static cudaError_t send_through(gpu_backend *gpu, unsigned slot, void *to, const void *host,
                                size_t bytes) {
    cudaEvent_t &done = gpu->shared_slots[slot].done;
    char *pinned = gpu->staging + slot * SHARED_SLOT_BYTES;
    cudaError_t status =
        done ? cudaEventSynchronize(done) : cudaEventCreateWithFlags(&done, cudaEventDisableTiming);
    if (status != cudaSuccess)
        return status;
    memcpy(pinned, host, bytes);
    cudaStream_t stream = gpu->upload_streams[slot % UPLOAD_STREAMS];
    status = cudaMemcpyAsync(to, pinned, bytes, cudaMemcpyHostToDevice, stream);
    return status == cudaSuccess ? cudaEventRecord(done, stream) : status;
}

// The threads take the slots in turn, so by the time that one comes round it has long been sent.
static void upload_concurrently(cv_backend *backend, void *to, const void *host, size_t bytes,
                                cv_error *error) {
    gpu_backend *gpu = gpu_of(backend);
    for (size_t offset = 0; offset < bytes && !error->status; offset += SHARED_SLOT_BYTES) {
        unsigned slot =
            __atomic_fetch_add(&gpu->next_shared_slot, 1, __ATOMIC_RELAXED) % SHARED_SLOTS;
        pthread_mutex_lock(&gpu->shared_slots[slot].lock);
        cudaError_t status = send_through(gpu, slot, static_cast<char *>(to) + offset,
                                          static_cast<const char *>(host) + offset,
                                          std::min(bytes - offset, SHARED_SLOT_BYTES));
        pthread_mutex_unlock(&gpu->shared_slots[slot].lock);
        if (status != cudaSuccess)
            fail_in_cuda(error, status);
    }
    __atomic_fetch_add(&backend->bytes_to_device, static_cast<int64_t>(bytes), __ATOMIC_RELAXED);
}

// Each stream waits for what the other has been given so far.
static void join_uploads(cv_backend *backend) {
    gpu_backend *gpu = gpu_of(backend);
    if (!gpu->upload_streams[0]) {
        for (cudaStream_t &stream : gpu->upload_streams)
            cuda_ok(backend, cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
        for (cudaEvent_t &event : gpu->joined)
            cuda_ok(backend, cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    }
    const cudaStream_t streams[2] = {gpu->stream, gpu->upload_streams[0]};
    for (int side = 0; side < 2 && cv_ok(backend); side++)
        cuda_ok(backend, cudaEventRecord(gpu->joined[side], streams[side]));
    for (int side = 0; side < 2 && cv_ok(backend); side++)
        cuda_ok(backend, cudaStreamWaitEvent(streams[side], gpu->joined[1 - side]));
}

// The device fills the slots ahead while the host empties the oldest.
static void download(cv_backend *backend, void *host, const void *from, size_t bytes) {
    gpu_backend *gpu = gpu_of(backend);
    size_t asked = 0;
    for (size_t offset = 0; offset < bytes; offset += SLOT_BYTES) {
        for (; asked < bytes && asked < offset + STAGING_SLOTS * SLOT_BYTES; asked += SLOT_BYTES) {
            int slot = static_cast<int>(asked / SLOT_BYTES % STAGING_SLOTS);
            start_copy(backend, gpu->stream, slot_memory(gpu, slot),
                       static_cast<const char *>(from) + asked, chunk_bytes(asked, bytes), slot);
        }
        int slot = static_cast<int>(offset / SLOT_BYTES % STAGING_SLOTS);
        size_t chunk = chunk_bytes(offset, bytes);
        if (!cuda_ok(backend, cudaEventSynchronize(gpu->slot_done[slot])))
            return;
        cv_parallel_copy(static_cast<char *>(host) + offset, slot_memory(gpu, slot), chunk);
        backend->bytes_to_host += static_cast<int64_t>(chunk);
    }
}

// Huge pages are pinned far faster than cudaMallocHost's, and whole ones hold no other memory. If
// pinning is refused, copies are only slower.
static void *allocate_pinned(cv_backend *backend, size_t bytes) {
    const int64_t room = cv_round_up(static_cast<int64_t>(bytes), 4 << 20);
    void *memory = cv_host_alloc(room, 1, &backend->error);
    gpu_of(backend);
    if (memory && cudaHostRegister(memory, room, cudaHostRegisterDefault) != cudaSuccess)
        cudaGetLastError();
    return memory;
}

static void release_pinned(void *pinned) {
    if (pinned && cudaHostUnregister(pinned) != cudaSuccess)
        cudaGetLastError();
    free(pinned);
}

static void start_download(cv_backend *backend, void *pinned, const void *from, size_t bytes) {
    cuda_ok(backend,
            cudaMemcpyAsync(pinned, from, bytes, cudaMemcpyDeviceToHost, gpu_of(backend)->stream));
    backend->bytes_to_host += static_cast<int64_t>(bytes);
}

static void copy(cv_backend *backend, void *to, const void *from, size_t bytes) {
    cuda_ok(backend,
            cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, gpu_of(backend)->stream));
}

static void fill(cv_backend *backend, void *to, int byte, size_t bytes) {
    cuda_ok(backend, cudaMemsetAsync(to, byte, bytes, gpu_of(backend)->stream));
}

static void finish(cv_backend *backend) {
    for (cudaStream_t stream : gpu_of(backend)->upload_streams)
        if (stream)
            cuda_ok(backend, cudaStreamSynchronize(stream));
    cuda_ok(backend, cudaStreamSynchronize(gpu_of(backend)->stream));
}

bool open_staging(gpu_backend *gpu) {
    for (cudaEvent_t &event : gpu->slot_done)
        cuda_ok(&gpu->backend, cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    return cuda_ok(&gpu->backend, cudaMallocHost(&gpu->staging, STAGING_SLOTS * SLOT_BYTES));
}

void memory_operations(cv_operations *operations) {
    operations->allocate = allocate;
    operations->release = release;
    operations->free_bytes = free_bytes;
    operations->upload = upload;
    operations->upload_overlapped = upload_overlapped;
    operations->join_uploads = join_uploads;
    operations->upload_concurrently = upload_concurrently;
    operations->download = download;
    operations->allocate_pinned = allocate_pinned;
    operations->release_pinned = release_pinned;
    operations->start_download = start_download;
    operations->copy = copy;
    operations->fill = fill;
    operations->finish = finish;
}
