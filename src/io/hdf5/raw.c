#include "io/hdf5/raw.h"

#include <libdeflate.h>
#include <lzf.h>
#include <stdlib.h>
#include <string.h>

#include "io/hdf5/filters.h"

enum {
    PIECE = 1 << 20, /* of contiguous data: few system calls, yet still in L2 when it is checked */
    TURN = 4 << 20,  /* a thread takes this much at once, so that few huge pages are shared */
    MIN_TURNS = 64,
    COMPRESSION_SLACK = 4096,
};

/* The dataset as a grid of chunks. Contiguous data is one column, cut into pieces. */
typedef struct {
    const cv_dataset *dataset;
    const cv_raw_sink *sink;
    int64_t shape[2];
    int64_t chunk_shape[2];
    int64_t chunk_bytes;
    int64_t chunks_across;
    int64_t chunk_count;
    cv_chunk *chunks;
    cv_filters filters;
} grid;

typedef struct {
    char *bytes;
    int64_t capacity;
} buffer;

typedef struct {
    cv_source source;
    struct libdeflate_decompressor *inflater;
    buffer compressed;
    buffer shuffled;
    buffer plain;
} worker;

static bool allocate_grid(grid *plan) {
    const cv_source *source = plan->dataset->file->source;
    if (plan->chunk_shape[0] < 1 || plan->chunk_shape[1] < 1 ||
        __builtin_mul_overflow(plan->chunk_shape[0], plan->chunk_shape[1], &plan->chunk_bytes) ||
        plan->chunk_bytes > UINT32_MAX)
        return false;
    plan->chunk_bytes *= (int64_t)plan->sink->element_size;
    plan->chunks_across = (plan->shape[1] - 1) / plan->chunk_shape[1] + 1;
    plan->chunk_count = ((plan->shape[0] - 1) / plan->chunk_shape[0] + 1) * plan->chunks_across;
    if (plan->chunk_count <= source->bytes)
        plan->chunks = cv_host_alloc(plan->chunk_count, sizeof *plan->chunks, source->error);
    return plan->chunks != NULL;
}

static bool plan_contiguous(grid *plan) {
    const cv_dataset *dataset = plan->dataset;
    const int64_t size = (int64_t)plan->sink->element_size;
    const haddr_t start = H5Dget_offset(dataset->id);
    plan->shape[0] = dataset->count;
    plan->chunk_shape[0] = cv_min(PIECE / size, dataset->count);
    plan->shape[1] = plan->chunk_shape[1] = 1;
    if (start > (haddr_t)dataset->file->source->bytes || !allocate_grid(plan))
        return false;
    for (int64_t i = 0; i < plan->chunk_count; i++)
        plan->chunks[i] =
            (cv_chunk){.offset = (int64_t)start + i * plan->chunk_bytes, .size = plan->chunk_bytes};
    return true;
}

static int64_t chunk_top(const grid *plan, int64_t index) {
    return index / plan->chunks_across * plan->chunk_shape[0];
}

static int64_t chunk_left(const grid *plan, int64_t index) {
    return index % plan->chunks_across * plan->chunk_shape[1];
}

static bool plan_chunked(grid *plan) {
    const cv_dataset *dataset = plan->dataset;
    hsize_t chunk_shape[2] = {1, 1};
    if (H5Pget_chunk(dataset->creation, 2, chunk_shape) != dataset->rank ||
        !cv_filters_recognise(dataset->creation, plan->sink->element_size, &plan->filters))
        return false;
    for (int axis = 0; axis < 2; axis++) {
        plan->shape[axis] = dataset->shape[axis];
        plan->chunk_shape[axis] = (int64_t)chunk_shape[axis];
    }
    if (!allocate_grid(plan))
        return false;
    const int64_t file_bytes = dataset->file->source->bytes;
    const size_t spare_size = cv_min(2 * plan->chunk_bytes + COMPRESSION_SLACK, file_bytes);
    void *spare = malloc(spare_size);
    bool found = spare != NULL;
    for (int64_t i = 0; found && i < plan->chunk_count; i++) {
        const hsize_t corner[2] = {chunk_top(plan, i), chunk_left(plan, i)};
        cv_chunk *chunk = &plan->chunks[i];
        found =
            cv_hdf5_locate_chunk(dataset->file, dataset->id, corner, spare, spare_size, chunk) &&
            chunk->size <= file_bytes;
    }
    free(spare);
    return found;
}

static char *reserve(const worker *self, buffer *space, int64_t size) {
    if (size > space->capacity) {
        free(space->bytes);
        space->bytes = cv_host_alloc(size, 1, self->source.error);
        space->capacity = size;
    }
    return space->bytes;
}

static bool expand(const grid *plan, worker *self, const cv_chunk *chunk, char *to) {
    char *from = reserve(self, &self->compressed, chunk->size);
    if (!from || cv_source_read(&self->source, chunk->offset, chunk->size, from))
        return false;
    if (plan->filters.lzf)
        return lzf_decompress(from, chunk->size, to, plan->chunk_bytes) == plan->chunk_bytes;
    if (!self->inflater)
        self->inflater = libdeflate_alloc_decompressor();
    if (!self->inflater)
        return !cv_fail(self->source.error, CV_NO_MEMORY,
                        "no host memory is left; use a machine or a job with more");
    return libdeflate_zlib_decompress(self->inflater, from, chunk->size, to, plan->chunk_bytes,
                                      NULL) == LIBDEFLATE_SUCCESS;
}

/* Yields the chunk's first `wanted` bytes: at `place`, if that is given and there is a way. */
static const char *decode(const grid *plan, worker *self, const cv_chunk *chunk, int64_t wanted,
                          char *place) {
    const size_t element_size = plan->sink->element_size;
    const uint32_t applied = ~chunk->skipped_filters;
    const bool shuffled = applied & plan->filters.shuffle;
    const bool compressed = applied & (plan->filters.gzip | plan->filters.lzf);
    const int64_t size = shuffled || compressed ? plan->chunk_bytes : wanted;
    char *plain = place && size == wanted ? place : reserve(self, &self->plain, size);
    char *landing = shuffled ? reserve(self, &self->shuffled, size) : plain;
    if (!plain || !landing)
        return NULL;
    if (compressed ? !expand(plan, self, chunk, landing)
                   : chunk->size != plan->chunk_bytes ||
                         cv_source_read(&self->source, chunk->offset, size, landing))
        return NULL;
    if (shuffled)
        cv_unshuffle(landing, size / (int64_t)element_size, element_size, plain);
    return plain;
}

static void read_chunk(const grid *plan, worker *self, int64_t index) {
    const cv_raw_sink *sink = plan->sink;
    const int64_t size = (int64_t)sink->element_size;
    const int64_t top = chunk_top(plan, index);
    const int64_t left = chunk_left(plan, index);
    const int64_t height = cv_min(plan->chunk_shape[0], plan->shape[0] - top);
    const int64_t width = cv_min(plan->chunk_shape[1], plan->shape[1] - left);
    const int64_t corner = top * plan->shape[1] + left;
    const bool one_run = height == 1 || plan->chunk_shape[1] == plan->shape[1];
    char *place = sink->copy ? (char *)sink->copy + corner * size : NULL;

    const char *elements =
        decode(plan, self, &plan->chunks[index],
               ((height - 1) * plan->chunk_shape[1] + width) * size, one_run ? place : NULL);
    if (!elements) {
        cv_refuse(&self->source,
                  "%s is damaged in the chunk at byte %" PRId64 "; copy or download the file again",
                  plan->dataset->path, plan->chunks[index].offset);
        return;
    }
    const int64_t length = one_run ? height * width : width;
    for (int64_t row = 0; row < (one_run ? 1 : height); row++) {
        const char *run = elements + row * plan->chunk_shape[1] * size;
        if (place && elements != place)
            memcpy(place + row * plan->shape[1] * size, run, length * size);
        if (sink->visit)
            sink->visit(sink->context, run, corner + row * plan->shape[1], length);
    }
}

static int64_t chunks_per_turn(const grid *plan) {
    return cv_max(1, cv_min(TURN / plan->chunk_bytes, plan->chunk_count / MIN_TURNS));
}

static void read_grid(const grid *plan) {
    const cv_source *source = plan->dataset->file->source;
#pragma omp parallel if (plan->chunk_count > 1 && plan->chunk_count * plan->chunk_bytes > PIECE)
    {
        cv_error failure = {0};
        worker self = {.source = *source};
        self.source.error = &failure;
#pragma omp for schedule(dynamic, chunks_per_turn(plan)) nowait
        for (int64_t i = 0; i < plan->chunk_count; i++)
            if (!failure.status)
                read_chunk(plan, &self, i);
        libdeflate_free_decompressor(self.inflater);
        free(self.compressed.bytes);
        free(self.shuffled.bytes);
        free(self.plain.bytes);
        cv_merge_error(source->error, &failure);
    }
}

bool cv_dataset_read_raw(const cv_dataset *dataset, const cv_raw_sink *sink) {
    grid plan = {.dataset = dataset, .sink = sink};
    H5D_layout_t layout = H5Pget_layout(dataset->creation);
    bool planned = dataset->count > 0 && ((layout == H5D_CONTIGUOUS && plan_contiguous(&plan)) ||
                                          (layout == H5D_CHUNKED && plan_chunked(&plan)));
    if (planned)
        read_grid(&plan);
    free(plan.chunks);
    return planned;
}
