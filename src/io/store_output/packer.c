/* Chunks are compressed in batches. While the other threads start on one, the calling thread stores
 * the batch before it, and the disk works on the one before that. */
#include "io/store_output/packer.h"

#include <errno.h>
#include <omp.h>
#include <stdlib.h>

enum {
    /* A megabyte of float64 is the most that HDF5's default cache keeps, and anndata's backed mode
     * inflates a whole chunk to get one row. Values and indices get the same boundaries. */
    CHUNK_ELEMENTS = 1 << 17,
    BATCH_ELEMENTS = 128 * CHUNK_ELEMENTS,
    LEAST_BATCH = 4, /* as a share of the largest: what comes in smaller pieces is collected */
};

typedef struct {
    char *bytes; /* each chunk has the most room that it could need, and touches little of it */
    int64_t *sizes;
    int64_t count;
} batch;

struct cv_packer {
    cv_chunk_sink *sink;
    int threads;
    int64_t most_chunks; /* in a batch */
    int64_t room;        /* for one compressed chunk */
    char *work;
    char *collected;
    int64_t collected_bytes;
    int64_t least_bytes; /* that are worth a batch, in whole chunks */
    batch waiting;
    batch spare;
    int64_t stored; /* chunks */
};

cv_chunking cv_plan_chunks(hid_t type, hid_t space) {
    cv_chunking plan = {.shape = {1}, .chunk_shape = {1}, .element_size = H5Tget_size(type)};
    plan.rank = H5Sget_simple_extent_dims(space, plan.shape, NULL);
    int64_t row_length = 1;
    for (int axis = 1; axis < plan.rank; axis++) {
        plan.chunk_shape[axis] = cv_max((int64_t)plan.shape[axis], 1);
        row_length *= (int64_t)plan.chunk_shape[axis];
    }
    const int64_t rows = (int64_t)plan.shape[0];
    const int64_t height = cv_max(cv_min(CHUNK_ELEMENTS / row_length, rows), 1);
    plan.chunk_shape[0] = height;
    plan.count = H5Sget_simple_extent_npoints(space) > 0 ? cv_divide_up(rows, height) : 0;
    plan.chunk_bytes = height * row_length * (int64_t)plan.element_size;
    /* A row of expression repeats a few float64 values, which shuffling would tear apart. Sorted
     * barcodes shrink nine times as much with it. */
    const H5T_class_t class = H5Tget_class(type);
    plan.shuffles =
        plan.element_size > 1 &&
        (class == H5T_INTEGER || (class == H5T_STRING && H5Tis_variable_str(type) == 0) ||
         (class == H5T_FLOAT && (plan.element_size < 8 || plan.rank > 1)));
    return plan;
}

static bool allocate_batch(const cv_packer *packer, batch *chunks) {
    chunks->bytes = malloc(packer->most_chunks * packer->room);
    chunks->sizes = malloc(packer->most_chunks * sizeof *chunks->sizes);
    return chunks->bytes && chunks->sizes;
}

cv_packer *cv_packer_start(cv_chunk_sink *sink) {
    if (!sink)
        return NULL;
    cv_tree *file = sink->file;
    cv_packer *packer = calloc(1, sizeof *packer);
    if (!packer) {
        file->write_error = ENOMEM;
        sink->free(sink);
        return NULL;
    }
    const cv_chunking *plan = &sink->plan;
    const int64_t fitting = BATCH_ELEMENTS / (plan->chunk_bytes / (int64_t)plan->element_size);
    packer->sink = sink;
    packer->most_chunks = cv_max(cv_min(fitting, plan->count), 1);
    packer->threads = plan->count > 1 ? omp_get_max_threads() : 1;
    packer->room = cv_packed_room(plan->chunk_bytes);
    packer->least_bytes = cv_divide_up(packer->most_chunks, LEAST_BATCH) * plan->chunk_bytes;
    packer->collected = malloc(packer->least_bytes);
    packer->work = malloc(packer->threads * sink->work_bytes + 1);
    if (packer->collected && packer->work && allocate_batch(packer, &packer->waiting) &&
        allocate_batch(packer, &packer->spare))
        return packer;
    file->write_error = ENOMEM;
    cv_packer_free(packer);
    return NULL;
}

static bool store_waiting(cv_packer *packer) {
    cv_chunk_sink *sink = packer->sink;
    const batch *chunks = &packer->waiting;
    for (int64_t i = 0; i < chunks->count; i++) {
        if (!chunks->sizes[i])
            sink->file->write_error = ENOMEM;
        if (sink->file->write_error ||
            !sink->put(sink, packer->stored++, chunks->bytes + i * packer->room, chunks->sizes[i]))
            return false;
    }
    return true;
}

/* Compresses what was collected, which is whole chunks, and then `count` chunks at `more`. */
static bool pack(cv_packer *packer, const char *more, int64_t count) {
    const cv_chunk_sink *sink = packer->sink;
    const int64_t size = sink->plan.chunk_bytes;
    const int64_t collected = packer->collected_bytes / size;
    batch fresh = packer->spare;
    fresh.count = collected + count;
    bool is_stored = false;
#pragma omp parallel num_threads(packer->threads)
    {
        const int thread = omp_get_thread_num();
        if (thread == 0)
            is_stored = store_waiting(packer);
#pragma omp for schedule(dynamic)
        for (int64_t i = 0; i < fresh.count; i++)
            fresh.sizes[i] = sink->compress(
                &sink->plan,
                i < collected ? packer->collected + i * size : more + (i - collected) * size, size,
                packer->work + thread * sink->work_bytes, fresh.bytes + i * packer->room);
    }
    packer->spare = packer->waiting;
    packer->waiting = fresh;
    packer->collected_bytes = 0;
    return is_stored;
}

static void collect(cv_packer *packer, const char *bytes, int64_t size) {
    cv_parallel_copy(packer->collected + packer->collected_bytes, bytes, size);
    packer->collected_bytes += size;
}

/* The bytes that the last collected chunk lacks. */
static int64_t lacking(const cv_packer *packer) {
    const int64_t size = packer->sink->plan.chunk_bytes;
    return (size - packer->collected_bytes % size) % size;
}

bool cv_packer_add(cv_packer *packer, const char *bytes, int64_t size) {
    const int64_t chunk_bytes = packer->sink->plan.chunk_bytes;
    const char *end = bytes + size;
    while (packer->collected_bytes + (end - bytes) >= packer->least_bytes) {
        const int64_t topping = lacking(packer);
        collect(packer, bytes, topping);
        bytes += topping;
        const int64_t count = cv_min((end - bytes) / chunk_bytes,
                                     packer->most_chunks - packer->collected_bytes / chunk_bytes);
        if (!pack(packer, bytes, count))
            return false;
        bytes += count * chunk_bytes;
    }
    collect(packer, bytes, end - bytes);
    return true;
}

bool cv_packer_finish(cv_packer *packer) {
    const int64_t padding = lacking(packer);
    memset(packer->collected + packer->collected_bytes, 0, padding);
    packer->collected_bytes += padding;
    return pack(packer, NULL, 0) && store_waiting(packer);
}

void cv_packer_free(cv_packer *packer) {
    if (!packer)
        return;
    packer->sink->free(packer->sink);
    free(packer->work);
    free(packer->collected);
    free(packer->waiting.bytes);
    free(packer->waiting.sizes);
    free(packer->spare.bytes);
    free(packer->spare.sizes);
    free(packer);
}
