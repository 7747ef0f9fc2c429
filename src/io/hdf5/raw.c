#include "io/hdf5/raw.h"

#include <omp.h>
#include <stdlib.h>
#include <unistd.h>

#include "io/byte_order.h"
#include "io/hdf5/grid.h"

enum {
    TURN = 4 << 20, /* a thread takes this much at once, so that few huge pages are shared */
    MIN_TURNS = 64,
    NAP_MICROSECONDS = 100,
    VISIT_PIECE = 1 << 16,
};

typedef struct {
    cv_grid grid;
    const cv_element_sink *sink;
    bool swaps;           /* the file has the other byte order */
    _Atomic int64_t next; /* the first chunk that no thread has taken */
    atomic_bool failed;
} reading;

hid_t cv_hdf5_in_native_order(hid_t type) {
    hid_t native = H5Tget_class(type) == H5T_ENUM ? H5Tget_super(type) : H5Tcopy(type);
    H5Tset_order(native, H5Tget_order(H5T_NATIVE_INT));
    return native;
}

/* Whether the stored elements are what the sink wants, but for their byte order. */
static bool needs_no_conversion(hid_t stored, hid_t wanted, bool *swaps) {
    if (H5Tget_class(stored) == H5T_STRING)
        return true;
    hid_t native = cv_hdf5_in_native_order(stored);
    const H5T_order_t order = H5Tget_order(stored);
    const bool same = H5Tequal(native, wanted) > 0 && order != H5T_ORDER_VAX;
    *swaps = order != H5Tget_order(native);
    cv_hdf5_release(native);
    return same;
}

/* Yields the elements of a chunk's first `cells`, in our byte order: at `place` if it can. */
static char *fetch(const reading *job, cv_decoder *decoder, const cv_chunk *chunk, int64_t cells,
                   char *place) {
    const cv_grid *grid = &job->grid;
    const int64_t kept = grid->cell_elements * grid->element_bytes;
    const int64_t wanted = cells * grid->cell_bytes;
    char *bytes = chunk->size ? cv_decode_chunk(decoder, &grid->pipeline, chunk, wanted,
                                                kept == grid->cell_bytes ? place : NULL)
                              : cv_decoder_buffer(decoder, 0, wanted);
    if (!bytes)
        return NULL;
    for (int64_t i = 0; !chunk->size && i < cells; i++)
        memcpy(bytes + i * grid->cell_bytes, grid->fill, grid->cell_bytes);
    for (int64_t i = 0; kept < grid->cell_bytes && i < cells; i++)
        memmove(bytes + i * kept, bytes + i * grid->cell_bytes + grid->field_offset, kept);
    if (job->swaps)
        cv_swap_bytes(bytes, cells * grid->cell_elements, grid->element_bytes);
    return bytes;
}

static bool read_chunk(const reading *job, cv_decoder *decoder, int64_t index) {
    const cv_grid *grid = &job->grid;
    const cv_element_sink *sink = job->sink;
    const int64_t size = grid->cell_elements * grid->element_bytes;
    const int64_t top = cv_chunk_top(grid, index);
    const int64_t left = cv_chunk_left(grid, index);
    const int64_t height = cv_min(grid->chunk_shape[0], grid->shape[0] - top);
    const int64_t width = cv_min(grid->chunk_shape[1], grid->shape[1] - left);
    const int64_t corner = top * grid->shape[1] + left;
    const bool one_run = height == 1 || grid->chunk_shape[1] == grid->shape[1];
    char *place = sink->copy ? (char *)sink->copy + corner * size : NULL;

    const char *elements =
        fetch(job, decoder, &grid->chunks[index], (height - 1) * grid->chunk_shape[1] + width,
              one_run ? place : NULL);
    if (!elements)
        return !cv_refuse(&decoder->source,
                          "%s is damaged in the chunk at byte %" PRId64
                          "; copy or download the file again",
                          grid->dataset->path, grid->chunks[index].offset);
    const int64_t length = one_run ? height * width : width;
    for (int64_t row = 0; row < (one_run ? 1 : height); row++) {
        const char *run = elements + row * grid->chunk_shape[1] * size;
        if (place && elements != place)
            memcpy(place + row * grid->shape[1] * size, run, length * size);
        if (sink->visit)
            sink->visit(sink->context, run, (corner + row * grid->shape[1]) * grid->cell_elements,
                        length * grid->cell_elements);
    }
    return true;
}

static void take_turns(reading *job, cv_decoder *decoder) {
    const cv_grid *grid = &job->grid;
    const int64_t turn =
        cv_max(1, cv_min(TURN / grid->pipeline.chunk_bytes, grid->chunk_count / MIN_TURNS));
    for (int64_t first; (first = atomic_fetch_add(&job->next, turn)) < grid->chunk_count;) {
        const int64_t end = cv_min(first + turn, grid->chunk_count);
        while (grid->located < end && !job->failed)
            usleep(NAP_MICROSECONDS);
        for (int64_t i = first; i < end; i++)
            if (job->failed || !read_chunk(job, decoder, i)) {
                job->failed = true;
                return;
            }
    }
}

/* The calling thread owns the library: it locates the chunks, and then joins the others. */
static void read_grid(reading *job) {
    const cv_dataset *dataset = job->grid.dataset;
    const cv_source *source = dataset->file->source;
    const int64_t chunks = job->grid.chunk_count;
    cv_error first_failure = {0};
#pragma omp parallel if (chunks > 1 && job->grid.pipeline.chunk_bytes > CV_PIECE_BYTES / chunks)
    {
        cv_error failure = {0};
        cv_decoder decoder = {.source = *source};
        decoder.source.error = &failure;
        if (omp_get_thread_num() == 0 && !cv_grid_locate(&job->grid))
            job->failed = true;
        take_turns(job, &decoder);
        cv_decoder_free(&decoder);
        cv_merge_error(&first_failure, &failure);
    }
    cv_merge_error(source->error, &first_failure);
    if (job->failed)
        cv_hdf5_refuse_damaged(dataset->file, dataset->path);
}

static void read_through_library(const cv_dataset *dataset, const cv_element_sink *sink) {
    const size_t size = H5Tget_size(sink->type);
    char *elements =
        sink->copy ? sink->copy : cv_host_alloc(dataset->count, size, dataset->file->source->error);
    if (elements && !cv_dataset_read(dataset, sink->type, elements) && sink->visit) {
#pragma omp parallel for if (dataset->count > VISIT_PIECE)
        for (int64_t first = 0; first < dataset->count; first += VISIT_PIECE)
            sink->visit(sink->context, elements + first * size, first,
                        cv_min(VISIT_PIECE, dataset->count - first));
    }
    if (!sink->copy)
        free(elements);
}

cv_status cv_dataset_read_elements(const cv_dataset *dataset, const cv_element_sink *sink) {
    const cv_error *error = dataset->file->source->error;
    reading job = {.sink = sink};
    if (cv_grid_plan(dataset, &job.grid) &&
        needs_no_conversion(dataset->type, sink->type, &job.swaps))
        read_grid(&job);
    else if (!error->status)
        read_through_library(dataset, sink);
    cv_grid_free(&job.grid);
    return error->status;
}
